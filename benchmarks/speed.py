"""Speed beside the peers, and peak memory. Usage: python benchmarks/speed.py [NAME...]"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from abess import LogisticRegression as Abess
from dashboard import dashboard
from gpu import gpu
from graph_networks import CPU, fold_graphs
from graph_peers import BatchedTopK, DiffPool
from mrmr import mrmr_classif
from scaling import growth, large_fits, large_network, large_runs
from tasks import DATA, load_cohort, load_task
from timing import medians, report_command, report_ratio, report_run, timed

from markerloom.engine import PanelClassifier, read_cohort
from markerloom.engine.core.edges import Edges
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.knowledge.genes import gene_descriptions
from markerloom.engine.networks.sample_networks import Reference, SampleNetworks
from markerloom.engine.nn.device import repeatable
from markerloom.engine.nn.early_stopping import train_epoch
from markerloom.engine.nn.hierarchical import HierarchicalNetwork
from markerloom.engine.nn.objective import Objective
from markerloom.engine.nn.pooling import PoolingClassifier


def supernode():
    cohort = read_cohort("demo")
    y = cohort.samples["bcrabl_vs_neg_bcell"].dropna()
    x = cohort.expression.loc[y.index]
    report_ratio(
        "One supernode fit on the demo",
        lambda: PanelClassifier("supernode", 10, cohort.genes).fit(x, y),
        "mrmr-selection",
        lambda: mrmr_classif(x, y, K=10, show_progress=False),
    )


def demo_run():
    report_run("The demo's validated supernode run", "demo", "--method", "supernode", "--size", 10)


def auto():
    files = DATA / "cohorts" / "prostate_singh"
    cohort = load_cohort("prostate_singh")
    x, y = cohort.expression, cohort.samples["class"]
    varying, codes = x.loc[:, x.nunique() > 1], pd.factorize(y)[0]

    def ours():
        PanelClassifier("auto", 10, cohort.genes).fit(x, y)

    def peer():
        return mrmr_classif(x, y, K=10, show_progress=False)

    report_ratio(
        "One auto fit on prostate_singh", ours, "abess", lambda: Abess(support_size=[10]).fit(varying, codes), 21
    )
    report_ratio("One auto fit on prostate_singh", ours, "mrmr-selection", peer, rounds=1)
    arguments = files / "expression.tsv.gz", "--samples", files / "samples.tsv", "--size", 10, "--repeats", 1
    whole_run = partial(report_run, "A whole auto run on it, with 19 shuffles", *arguments, "--permutations", 19)
    mine, theirs = medians(whole_run, partial(timed, peer), rounds=3)
    print(f"The median run: {mine:.1f} s; one mrmr-selection fit: {theirs:.1f} s; ratio {theirs / mine:.1f}")
    assert PanelClassifier("mrmr", 10, genes={}).fit(x, y).panel_ == peer()


def supernode_training():
    x, labels = torch.randn(64, 100), torch.arange(64) % 2
    ends = Edges.undirected(np.random.default_rng(0).integers(100, size=(2, 300)), np.ones(300))
    with repeatable(0, CPU):
        adjacency = torch.as_tensor(ends.dense(np.arange(100)))
        ours = PoolingClassifier(adjacency, torch.randn(100, 2))

        def steps(network):
            optimiser = torch.optim.Adam(network.parameters(), fused=True)
            for _ in range(50):
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(network(x)[0], labels).backward()
                optimiser.step()

        report_ratio(
            "50 steps of supernode's pooling",
            partial(steps, ours),
            "a batch of graphs",
            partial(steps, BatchedTopK(ours, adjacency)),
            rounds=15,
        )


def sample_networks():
    rng = np.random.default_rng(0)
    reference, samples = (rng.normal(size=(count, 10_000)).astype("f4") for count in (60, 500))
    ends = Edges.undirected(rng.integers(10_000, size=(2, 100_200)), np.ones(100_200)).ends[:, :100_000]

    def closed_form():
        changes = np.empty((ends.shape[1], len(samples)), "f4")
        with repeatable(0, CPU):
            for block, change in SampleNetworks(Reference.of(reference), ends, 0.05, "calibrated", CPU).changes(
                samples
            ):
                changes[block] = change.numpy()
        return changes.T

    def correlations(values):
        unit = np.ascontiguousarray((values - values.mean(axis=0)).T)
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
        return np.einsum("es,es->e", unit[ends[0]], unit[ends[1]])

    def recomputed():
        before = correlations(reference)
        return np.array([correlations(np.vstack([reference, sample])) - before for sample in samples])

    np.testing.assert_allclose(closed_form(), recomputed(), atol=1e-5)
    report_ratio("SSN, 500 samples by 100,000 edges", closed_form, "recomputed in NumPy", recomputed)


def hgnn_epoch():
    task = load_task("luad_subtype", with_reference=True)
    with repeatable(0, CPU):
        training, start, graphs, _ = fold_graphs(task, draw_folds(task, 5)[0])

        def epoch(network):
            optimiser = torch.optim.Adam(network.parameters(), fused=True)
            return partial(train_epoch, network, optimiser, graphs, Objective.of(training.outcome, CPU))

        for truncation in ("vertical", "horizontal"):
            ours = epoch(HierarchicalNetwork(start, truncation, "global", mask=False))
            report_ratio(f"An hgnn epoch, {truncation}, no mask", ours, "dense DiffPool", epoch(DiffPool(start)))


def brca_runs():
    files = DATA / "cohorts" / "tcga_brca"
    for method in ("sfr-gsn", "hgnn"):
        options = f"--label stage --stages early-late --reference tissue=normal --method {method} --size 10"
        options += " --repeats 1 --permutations 0"
        arguments = files / "expression.tsv.gz", "--samples", files / "samples.tsv", *options.split()
        report_run(f"{method} on tcga_brca", *arguments)


def commands():
    files = DATA / "cohorts" / "tcga_brca"
    large = [files / "expression.tsv.gz", "--samples", files / "samples.tsv", "--label", "subtype"]
    for name, cohort in {"the demo": ["demo"], "tcga_brca": large}.items():
        report_run(f"run on {name}, default settings", *cohort)
        report_command(f"compare on {name}", "compare", *cohort, "--methods", "auto,f-test,lasso", "--size", 10)
        with tempfile.TemporaryDirectory() as run:
            quick = [*cohort, "--repeats", "1", "--permutations", "0", "--out", run]
            subprocess.run([sys.executable, "-m", "markerloom.app", "run", *quick], check=True, capture_output=True)
            report_command(f"predict on {name}", "predict", f"{run}/panel.json", cohort[0])
            for command in ("report", "export"):
                report_command(f"{command} on {name}", command, run)


def reading():
    with tempfile.TemporaryDirectory() as folder:
        values = np.random.default_rng(0).normal(8, 2, (20_000, 1000)).round(4)
        table = pd.DataFrame(values, list(gene_descriptions())[:20_000], [f"S{index}" for index in range(1000)])
        table.to_csv(path := f"{folder}/expression.tsv", sep="\t")
        pd.DataFrame({"class": ["a", "b"] * 500}, table.columns).to_csv(samples := f"{folder}/samples.csv")
        report_ratio(
            "Reading 20,000 by 1,000",
            lambda: read_cohort(path, samples),
            "pandas.read_csv",
            lambda: pd.read_csv(path, sep="\t", index_col=0),
            rounds=9,
        )


def salmon():
    """500 samples of 200,000 transcripts. Ten distinct files are linked under all the names, to spare the disk."""
    rng, names = np.random.default_rng(0), [f"ENST{number:011}.1" for number in range(200_000)]
    with tempfile.TemporaryDirectory() as folder:
        genes = pd.Series(rng.choice(list(gene_descriptions())[:40_000], len(names)), names)
        genes.to_csv(table := Path(folder, "tx2gene.tsv"), sep="\t", header=False)
        files = [Path(folder, "quants", f"S{number:03}", "quant.sf") for number in range(500)]
        for number, file in enumerate(files):
            file.parent.mkdir(parents=True)
            if number >= 10:
                file.hardlink_to(files[number % 10])
                continue
            length, reads = rng.integers(200, 9000, len(names)), rng.lognormal(2, 2.5, len(names))
            reads *= rng.random(len(names)) < 0.55
            columns = {"Name": names, "Length": length, "EffectiveLength": [f"{each - 151.317:.3f}" for each in length]}
            columns |= {"TPM": [f"{each / 40:.6f}" for each in reads], "NumReads": [f"{each:.3f}" for each in reads]}
            pd.DataFrame(columns).to_csv(file, sep="\t", index=False)

        def loop():
            reads = {file.parent.name: pd.read_csv(file, sep="\t", index_col=0)["NumReads"] for file in files}
            return pd.DataFrame(reads).groupby(genes).sum()

        report_ratio(
            "500 salmon samples", lambda: read_cohort(Path(folder, "quants"), platform=table), "pandas", loop, 3
        )


BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in [
        *(
            reading,
            salmon,
            auto,
            supernode_training,
            supernode,
            sample_networks,
            hgnn_epoch,
            demo_run,
            brca_runs,
            commands,
        ),
        *(growth, large_fits, large_runs, large_network, dashboard, gpu),
    ]
}

if __name__ == "__main__":
    if len(names := sys.argv[1:] or list(BENCHMARKS)) == 1:
        BENCHMARKS[names[0]]()
    else:
        # A process for each, so that none inherits another's memory.
        sys.exit(any([subprocess.call([sys.executable, __file__, name]) for name in names]))  # noqa: C419
