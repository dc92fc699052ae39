"""From 500 to 5,000 samples of 20,000 genes on the bundled network, and a network of ten million edges."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import torch
from timing import measured, report_run, resident

from markerloom.engine import PanelClassifier, read_cohort, simulate_cohort
from markerloom.engine.io.network import read_network
from markerloom.engine.knowledge.genes import gene_descriptions
from markerloom.engine.knowledge.layers import PHYSICAL, bundled_layers
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.networks.patients import class_networks
from markerloom.engine.networks.sample_networks import Reference, SampleNetworks
from markerloom.engine.nn.device import repeatable

GENES, SMALL, LARGE = 20_000, 500, 5000
CPU = torch.device("cpu")


@cache
def gene_names():
    return sorted(list(dict.fromkeys([*bundled_layers()[PHYSICAL].genes, *gene_descriptions()]))[:GENES])


@cache
def cohort(samples):
    """A tenth of the samples are the reference."""
    options = {"genes": GENES, "classes": 3, "module_correlation": 0.75}
    drawn = simulate_cohort(samples=samples - samples // 10, reference=samples // 10, **options).cohort
    return drawn.expression.set_axis(gene_names(), axis="columns"), drawn.samples


def write_text(table, path, delimiter="\t"):
    options = pyarrow.csv.WriteOptions(delimiter=delimiter, quoting_style="none", batch_size=1024)
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, options)


def write_cohort(samples, folder):
    x, annotations = cohort(samples)
    write_text(x.T.round(4).reset_index(names="gene"), expression := Path(folder, f"{samples}.tsv"))
    annotations.to_csv(table := Path(folder, f"{samples}.csv"))
    return expression, table


def fit(method, samples):
    x, annotations = cohort(samples)
    is_normal = (annotations["tissue"] == "normal").to_numpy()
    return partial(PanelClassifier(method, 10, device="cpu").fit, x, annotations["class"], reference=is_normal)


def sample_networks(samples):
    x, annotations = cohort(samples)
    ends, labels = bundled_layers()[PHYSICAL].among(np.array(gene_names())).ends, pd.factorize(annotations["class"])[0]
    values, reference = x.to_numpy()[labels >= 0], x.to_numpy()[labels < 0]

    def work():
        with repeatable(0, CPU):
            networks = SampleNetworks(Reference.of(reference), ends, 0.05, "calibrated", CPU)
            class_networks(networks.significant_changes(values), labels[labels >= 0])

    return work


def report_growth(title, work_for):
    """Each size is run once beforehand, so that loading libraries does not flatter the ratio."""
    works = [work_for(SMALL), work_for(LARGE)]
    small, large = np.median([[measured(work) for work in works] for _ in range(4)][1:], axis=0)
    time_ratio, memory_ratio = large / small
    print(
        f"{title}: {small[0]:.2f} to {large[0]:.2f} s, {time_ratio:.1f} times; "
        f"+{small[1] / 1e6:.0f} to +{large[1] / 1e6:.0f} MB, {memory_ratio:.1f} times",
        flush=True,
    )


def growth():
    with tempfile.TemporaryDirectory() as folder:
        report_growth("Reading", lambda samples: partial(read_cohort, *write_cohort(samples, folder)))
    report_growth("Sample networks", sample_networks)
    for method in ("auto", "sfr-gsn"):
        report_growth(f"One {method} fit", partial(fit, method))


def large_fits():
    for method in METHODS:
        seconds, _ = measured(fit(method, LARGE))
        print(f"One {method} fit on 5,000 samples: {seconds:.1f} s, peak {resident('VmHWM') / 1e9:.1f} GB", flush=True)


def large_runs():
    with tempfile.TemporaryDirectory() as folder:
        expression, samples = write_cohort(LARGE, folder)
        options = [
            "--label",
            "class",
            "--reference",
            "tissue=normal",
            "--size",
            10,
            "--repeats",
            1,
            "--permutations",
            0,
        ]
        for method in ("auto", "sfr-gsn"):
            report_run(f"{method} on 5,000 samples", expression, "--samples", samples, "--method", method, *options)


def large_network():
    rng, names = np.random.default_rng(0), pd.array(gene_names(), "str")
    edges = {end: names.take(rng.integers(GENES, size=10**7)) for end in ("gene_a", "gene_b")}
    with tempfile.TemporaryDirectory() as folder:
        write_text(pd.DataFrame(edges | {"weight": rng.integers(150, 1000, 10**7)}), path := Path(folder, "edges.tsv"))
        del edges
        seconds, added = measured(partial(read_network, path))
        print(f"Reading ten million edges: {seconds:.1f} s, +{added / 1e6:.0f} MB", flush=True)
        options = ["--method", "supernode", "--repeats", 1, "--permutations", 0]
        report_run("supernode on the demo with them", "demo", "--network", path, *options)
