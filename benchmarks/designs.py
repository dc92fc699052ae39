"""Simulated studies in which something other than biology goes with the class. The tests use them too."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif

from markerloom.engine import simulate_cohort
from markerloom.engine.io.source import Source
from markerloom.engine.runs.pipeline import execute
from markerloom.engine.runs.request import Request

SAMPLES, GENES = 60, 600
CLAIMS = ("real", "generic", "clinical")
TECHNICAL_COLUMNS = (
    "batch",
    "Chip",
    "Sentrix_ID",
    "library_kit",
    "flow cell",
    "Plate",
    "platform",
    "study",
    "TMT plex",
)


@dataclass
class Design:
    """Samples by genes as they would be saved, the sample table, and what the user asks for."""

    values: pd.DataFrame
    samples: pd.DataFrame
    options: dict = field(default_factory=dict)
    candidates: list[str] = field(default_factory=list)

    def run(self, folder, **options):
        """The summary of a run on these files, which is saved in `folder / "run"`."""
        self.values.T.to_csv(folder / "values.tsv", sep="\t", float_format="%.8g")
        self.samples.to_csv(folder / "samples.tsv", sep="\t")
        if self.candidates:
            (folder / "candidates.txt").write_text("\n".join(self.candidates))
            options["candidates"] = str(folder / "candidates.txt")
        source = Source(expression=str(folder / "values.tsv"), samples=str(folder / "samples.tsv"))
        return execute(Request.checked(source=source, **{"label": "class"} | self.options | options), folder / "run")

    @property
    def is_case(self):
        return (self.samples["class"] == "class 2").to_numpy()


def noise(seed, samples=SAMPLES, effect=0.0):
    cohort = simulate_cohort(samples=samples, genes=GENES, effect=effect, seed=seed).cohort
    return Design(cohort.expression.astype(float), cohort.samples[["class"]].copy())


def _random(seed):
    return np.random.default_rng([seed, 1])


def batch(seed, agreement=0.85, effect=0.0):
    """A tenth of the genes differ between two batches, and `agreement` of each class is in a batch of its own."""
    design, rng = noise(seed, effect=effect), _random(seed)
    is_second = design.is_case == (rng.random(SAMPLES) < agreement)
    design.values += np.outer(is_second, rng.normal(0, 2, GENES) * (rng.random(GENES) < 0.1))
    design.samples[TECHNICAL_COLUMNS[seed % len(TECHNICAL_COLUMNS)]] = np.where(is_second, "B", "A")
    return design


def batch_for_each_class(seed):
    return batch(seed, agreement=1)


def small_batches(seed):
    """Ten days of six samples each, which mostly arrived by class."""
    design, rng = noise(seed), _random(seed)
    days = np.argsort(np.argsort(design.is_case + rng.normal(0, 0.4, SAMPLES))) // 6
    design.values += (rng.normal(0, 2, (10, GENES)) * (rng.random(GENES) < 0.1))[days]
    design.samples["scan_date"] = [f"2021-03-{day + 10}" for day in days]
    return design


def signal_beside_a_batch(seed):
    return batch(seed, agreement=0.5, effect=1.2)


def signal_despite_a_batch(seed):
    return batch(seed, agreement=0.7, effect=1.5)


def depth(seed):
    """Counts, with one class sequenced about five times as deeply."""
    design, rng = noise(seed), _random(seed)
    shares = 2 ** (0.4 * (design.values - design.values.mean()) + rng.normal(0, 2.5, GENES))
    reads = np.where(design.is_case, 25_000, 5_000) * rng.lognormal(0, 0.35, SAMPLES)
    design.values[:] = rng.poisson(shares.div(shares.sum(axis="columns"), axis="index").mul(reads, axis="index"))
    return design


def missing_values(seed):
    """In most samples of one class, the lower values of some genes are missing."""
    design, rng = noise(seed), _random(seed)
    is_poor = design.is_case == (rng.random(SAMPLES) < 0.92)
    is_low = design.values < design.values.quantile(0.7)
    design.values = design.values.mask(is_low & np.outer(is_poor, rng.random(GENES) < 0.15))
    return design


def _replicated(seed):
    """Thirty patients measured in two runs, whose effect is larger than the differences between patients."""
    design, rng = noise(seed, samples=SAMPLES // 2), _random(seed)
    runs = [design.values + rng.normal(0, 1.5, GENES) + rng.normal(0, 0.6, design.values.shape) for _ in range(2)]
    names = pd.Index([f"S{number:03d}" for number in rng.permutation(SAMPLES)], name="sample")
    patients = [f"P{number:02d}" for number in range(SAMPLES // 2)] * 2
    return Design(pd.concat(runs).set_axis(names), pd.concat([design.samples] * 2).set_axis(names)), patients


def replicates_by_id(seed):
    design, patients = _replicated(seed)
    names = [f"{patient}_rep{1 + 2 * row // SAMPLES}" for row, patient in enumerate(patients)]
    design.values.index = design.samples.index = pd.Index(names, name="sample")
    return design


def replicates_by_case(seed):
    design, patients = _replicated(seed)
    design.samples["Case"] = patients
    return design


def replicates_in_a_gdc_sheet(seed):
    design, patients = _replicated(seed)
    design.samples["Case ID"] = [name if row < SAMPLES // 2 else f"{name}, {name}" for row, name in enumerate(patients)]
    return design


def _best_genes(design, count):
    return design.values.columns[np.argsort(-f_classif(design.values, design.is_case)[0])[:count]].tolist()


def picked_candidates(seed):
    design = noise(seed)
    design.candidates = _best_genes(design, 15)
    return design


def picked_forced_genes(seed):
    design = noise(seed)
    design.options["include"] = _best_genes(design, 8)
    return design


def sparse_counts(seed):
    """Seven in ten counts are zero. Ten of the sparse genes are clean markers."""
    design, rng = noise(seed), _random(seed)
    means = np.tile(np.where(np.arange(GENES) < GENES // 10, 300, 0.3), (SAMPLES, 1))
    means[:, -10:] = np.where(design.is_case, 4, 0.02)[:, None]
    design.values[:] = rng.poisson(means * rng.gamma(3, 1 / 3, means.shape))
    return design


NULLS = (
    noise,
    batch,
    batch_for_each_class,
    small_batches,
    depth,
    missing_values,
    replicates_by_id,
    replicates_by_case,
    replicates_in_a_gdc_sheet,
    picked_candidates,
    picked_forced_genes,
)
SIGNALS = (signal_beside_a_batch, signal_despite_a_batch, sparse_counts)
