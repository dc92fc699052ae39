"""Cohorts with a known answer, for tests and benchmarks."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.knowledge.layers import PHYSICAL, Layer, Layers

MODULE_SIZE = 20
PAIR_CORRELATION = 0.9


@dataclass(frozen=True)
class Simulation:
    """A cohort with the columns `class` and `tissue`, its prior network, and what was planted in it."""

    cohort: Cohort
    layers: Layers
    markers: list[str]
    modules: list[list[str]]
    rewired: list[tuple[str, str]]


def simulate_cohort(
    *,
    samples: int = 120,
    genes: int = 1000,
    classes: int = 2,
    marker_modules: int = 3,
    markers_per_module: int = 4,
    effect: float = 1.2,
    module_correlation: float = 0.3,
    rewired_pairs: int = 0,
    reference: int = 0,
    seed: int = 0,
) -> Simulation:
    """Draw a cohort of log-scale expression.

    Half of the genes lie in co-expressed modules, which the prior network joins densely. In `marker_modules` of
    them, a few genes are shifted by `effect` standard deviations in one class. A rewired pair is strongly
    correlated in the reference and the first class and has the opposite correlation in another, while each of
    its genes keeps its distribution. Reference samples have the tissue "normal" and no class.

    What is planted depends on the seed but not on the number of samples.
    """
    design, noise = np.random.default_rng(seed).spawn(2)
    names = np.array([f"SIM{index:05d}" for index in design.permutation(genes)], dtype=object)
    modules = np.arange(max(marker_modules, genes // (2 * MODULE_SIZE)) * MODULE_SIZE).reshape(-1, MODULE_SIZE)
    pairs = modules.size + np.arange(2 * rewired_pairs).reshape(-1, 2)
    if modules.size + pairs.size > genes:
        raise ValueError(f"The modules and pairs need {modules.size + pairs.size} genes, but there are {genes}.")
    labels = np.r_[np.arange(samples) % classes, np.full(reference, -1)]

    values = noise.standard_normal((len(labels), genes), dtype=np.float32)
    for module in modules:
        values[:, module] = _mix(values[:, module], noise.standard_normal((len(labels), 1)), module_correlation**0.5)
    markers = modules[:marker_modules, :markers_per_module]
    for index, module in enumerate(markers):
        values[np.ix_(labels == (index + 1) % classes, module)] += effect * design.choice([-1, 1])
    for index, (first, second) in enumerate(pairs):
        correlation = np.where(labels == 1 + index % (classes - 1), -PAIR_CORRELATION, PAIR_CORRELATION)
        values[:, second] = _mix(values[:, second], values[:, first], correlation)
    values = values * design.uniform(0.4, 1.2, genes).astype("f4") + design.uniform(5, 10, genes).astype("f4")

    ids = pd.Index([f"S{index:05d}" for index in range(len(labels))], name="sample")
    annotations = {
        "class": [f"class {label + 1}" if label >= 0 else None for label in labels],
        "tissue": np.where(labels >= 0, "tumour", "normal"),
    }
    order = np.argsort(names)
    expression = pd.DataFrame(values[:, order], ids, pd.Index(names[order], dtype="str", name="feature"))
    cohort = Cohort(expression, expression.columns.to_series(), pd.DataFrame(annotations, ids), name="Simulated")
    ends = names[_prior_network(modules, pairs, genes, design)]
    layers = {PHYSICAL: Layer.from_table(pd.DataFrame(ends, columns=["gene_a", "gene_b"]))}
    rewired = [(min(pair), max(pair)) for pair in names[pairs]]
    return Simulation(cohort, layers, list(names[markers.ravel()]), names[modules].tolist(), rewired)


def _mix(own: Floats, shared: Floats, correlation: Floats | float) -> Floats:
    return correlation * shared + np.sqrt(1 - np.square(correlation)) * own


def _prior_network(modules: Ints, pairs: Ints, genes: int, rng: np.random.Generator) -> Ints:
    """Dense modules, the rewired pairs, and background edges that favour a few hubs."""
    within = modules[:, list(combinations(range(MODULE_SIZE), 2))].reshape(-1, 2)
    popularity = rng.pareto(2, genes) + 0.2
    background = rng.choice(genes, (genes, 2), p=popularity / popularity.sum())
    return np.vstack([within[rng.random(len(within)) < 0.35], pairs, background])
