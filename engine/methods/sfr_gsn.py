"""Gene-pair markers from each class's mean network of sample-specific changes."""

from functools import cache

import numpy as np
import pandas as pd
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
from markerloom.engine.ranking.forest import forest_importance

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

    importance = forest_importance(changes, training.outcome, TREES, recipe.seed)
    by_importance = np.argsort(-importance, kind="stable")
    screened = by_importance[:kept]
    order = np.r_[screened[eliminate(scale(changes[:, screened]), training.outcome)], by_importance[kept:]]

    @cache
    def curve() -> Floats:
        return _inner_points(changes[:, order[:LONGEST_CURVE]], training, recipe.seed)

    def evidence() -> Evidence:
        patients = collect_patient_networks(training, genes[ends], networks.significant_changes(values, members))
        markers = {name: [pairs[edge] for edge in leaders[:, c]] for c, name in enumerate(training.groups.names)}
        return Evidence(
            charts=_charts(
                curve(),
                settings.cost,
                "Macro F1" if training.outcome.class_labels is not None else training.outcome.words.title,
            ),
            class_markers=markers,
            patients=patients,
        )

    return Selection(
        features=[pairs[edge] for edge in pool[order]],
        values=changes[:, order],
        scores=importance[order],
        size=recipe.size or worthwhile_size(curve(), settings.cost),
        candidates=ends.shape[1],
        evidence=evidence,
    )


def worthwhile_size(points: Floats, cost: float) -> int:
    """Stop before the first pair whose gain in points, over its cost, is under a half."""
    return 1 + int(np.argmax(np.r_[np.diff(points) / cost < WORTHWHILE, True]))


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


def _inner_points(values: Floats, training: TrainingData, seed: int) -> Floats:
    """Return the score in points of the first 1, 2, 3... pairs on inner folds. For classes it is the macro F1."""
    outcome = training.outcome
    scores = np.zeros((values.shape[1], *outcome.targets.shape))
    for fold in inner_folds(training, seed):
        for size in range(1, values.shape[1] + 1):
            scores[size - 1, fold.test] = (
                outcome[fold.train].fit(values[fold.train, :size]).scores(values[fold.test, :size])
            )
    if (labels := outcome.class_labels) is None:
        return 100 * np.array([outcome.score(each) for each in scores])
    return 100 * np.array([f1_score(labels, each.argmax(axis=1), average="macro") for each in scores])


def _charts(points: Floats, cost: float, score: str) -> list[Chart]:
    sizes, chosen = np.arange(1, len(points) + 1), worthwhile_size(points, cost)
    return [
        Chart(
            "panel",
            "Cost and benefit",
            "What each further pair adds. The rule stops, at the dashed line, before the first bar under 0.5.",
            pd.DataFrame({"Pairs": sizes[1:], "Points gained, over the cost": np.diff(points) / cost}),
            kind="bar",
            chosen=chosen + 0.5,
        ),
        Chart(
            "panel",
            f"{score.removeprefix('Macro ')} on inner folds",
            "This guides the size only: the same samples chose the pairs, so it overstates the score.",
            pd.DataFrame({"Pairs": sizes, f"{score} points": points}),
            chosen=chosen,
        ),
    ]
