"""Gene-pair markers from each class's mean network of sample-specific changes."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.preprocessing import scale

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.core.edges import Edges
from markerloom.engine.core.errors import InputError
from markerloom.engine.knowledge.layers import OWN_LAYER, PHYSICAL
from markerloom.engine.methods.base import Chart, Evidence, Recipe, Selection
from markerloom.engine.methods.inner_folds import inner_folds
from markerloom.engine.methods.registry import SfrGsnSettings
from markerloom.engine.networks.coexpression import coexpression
from markerloom.engine.networks.patients import class_networks, collect_patient_networks
from markerloom.engine.networks.sample_networks import Reference, SampleNetworks, informative_genes
from markerloom.engine.nn.device import choose_device, repeatable, with_cpu_fallback
from markerloom.engine.preparation.features import PairFeature, PairReference
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.elimination import eliminate

TREES = 200
LOWEST_CPM = 2
LONGEST_CURVE = 20
WORTHWHILE = 0.5


@with_cpu_fallback
def select(training: TrainingData, recipe: Recipe, settings: SfrGsnSettings) -> Selection:
    genes, ends = _background(training, recipe)
    values, members, device = training.values[:, genes], training.in_reference, choose_device(recipe.device)
    networks = SampleNetworks(Reference.of(training.reference[:, genes]), ends, settings.alpha, settings.test, device)
    with repeatable(recipe.seed, device):
        weights = class_networks(networks.significant_changes(values, members), training.groups.labels)
    kept = max(settings.kept, recipe.size or 0)
    leaders = np.argsort(-np.abs(weights), axis=0, kind="stable")[: max(settings.pooled, recipe.size or 0)]
    pool = np.unique(leaders)
    pairs = {edge: _pair(training, genes, networks, edge) for edge in pool.tolist()}
    changes = np.column_stack(
        [pair.measure(values[:, ends[:, edge]].astype(float), members) for edge, pair in pairs.items()]
    )

    forest = RandomForestClassifier(TREES, class_weight="balanced", random_state=recipe.seed)
    importance = forest.fit(changes, training.groups.labels).feature_importances_
    by_importance = np.argsort(-importance, kind="stable")
    screened = by_importance[:kept]
    order = np.r_[screened[eliminate(scale(changes[:, screened]), training.groups.labels)], by_importance[kept:]]

    @cache
    def curve() -> Floats:
        return _inner_f1(changes[:, order[:LONGEST_CURVE]], training, recipe.seed)

    def evidence() -> Evidence:
        patients = collect_patient_networks(training, genes[ends], networks.significant_changes(values, members))
        markers = {name: [pairs[edge] for edge in leaders[:, c]] for c, name in enumerate(training.groups.names)}
        return Evidence(charts=_charts(curve(), settings.cost), class_markers=markers, patients=patients)

    return Selection(
        features=[pairs[edge] for edge in pool[order]],
        values=changes[:, order],
        scores=importance[order],
        size=recipe.size or worthwhile_size(curve(), settings.cost),
        candidates=ends.shape[1],
        evidence=evidence,
    )


def worthwhile_size(f1_points: Floats, cost: float) -> int:
    """Stop before the first pair whose gain in F1 points, over its cost, is under a half."""
    return 1 + int(np.argmax(np.r_[np.diff(f1_points) / cost < WORTHWHILE, True]))


def _background(training: TrainingData, recipe: Recipe) -> tuple[Ints, Ints]:
    """The genes on usable edges, and those edges as positions among them."""
    usable = informative_genes(training.reference)
    if recipe.scale == "counts":
        usable &= (training.values > np.log2(LOWEST_CPM + 1)).mean(axis=0) >= 0.5
    genes = np.flatnonzero(usable)
    if len(genes) < 2:
        raise InputError("sfr-gsn needs at least two genes that are expressed and vary in the reference.")
    layers = [
        layer.among(training.names[genes])
        for name, layer in recipe.layers.items()
        if name.startswith(OWN_LAYER) or PHYSICAL.casefold() in name.casefold()
    ]
    edges = Edges.union(layers) if any(layers) else coexpression(scale(training.reference[:, genes].astype(float)))
    if not len(edges):
        raise InputError("sfr-gsn found no linked genes. Give a probe map with --platform or a network with --network.")
    linked, ends = np.unique(edges.ends, return_inverse=True)
    return genes[linked], ends.reshape(2, -1)


def _pair(training: TrainingData, genes: Ints, networks: SampleNetworks, edge: int) -> PairFeature:
    ends, reference = networks.ends[:, edge], networks.reference
    frozen = PairReference(
        size=reference.size,
        means=reference.means[ends].tolist(),
        roots=reference.roots[ends].tolist(),
        correlation=networks.correlations[edge],
        cutoff=networks.cutoffs[edge],
    )
    return PairFeature(genes=(training.gene(genes[ends[0]]), training.gene(genes[ends[1]])), reference=frozen)


def _inner_f1(values: Floats, training: TrainingData, seed: int) -> Floats:
    """Macro F1, in points, of the first 1, 2, 3... pairs on inner folds."""
    labels, calls = training.groups.labels, np.zeros(values.shape, int)
    for fold in inner_folds(training, seed):
        for size in range(1, values.shape[1] + 1):
            model = training.outcome[fold.train].fit(values[fold.train, :size])
            calls[fold.test, size - 1] = model.scores(values[fold.test, :size]).argmax(axis=1)
    return np.array([100 * f1_score(labels, column, average="macro") for column in calls.T])


def _charts(f1_points: Floats, cost: float) -> list[Chart]:
    sizes, chosen = np.arange(1, len(f1_points) + 1), worthwhile_size(f1_points, cost)
    return [
        Chart(
            "panel",
            "Cost and benefit",
            "What each further pair adds. The rule stops, at the dashed line, before the first bar under 0.5.",
            pd.DataFrame({"Pairs": sizes[1:], "F1 points gained, over the cost": np.diff(f1_points) / cost}),
            kind="bar",
            chosen=chosen + 0.5,
        ),
        Chart(
            "panel",
            "F1 on inner folds",
            "This guides the size only: the same samples chose the pairs, so it overstates the score.",
            pd.DataFrame({"Pairs": sizes, "Macro F1 points": f1_points}),
            chosen=chosen,
        ),
    ]
