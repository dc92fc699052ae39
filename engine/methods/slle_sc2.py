"""Supervised locally linear embedding, then a rank-correlation filter."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.stats import rankdata
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.methods.base import DEFAULT_SIZE, Chart, Evidence, Recipe, Selection
from markerloom.engine.methods.inner_folds import inner_scores
from markerloom.engine.methods.registry import SlleSettings
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.outcomes.final_model import FinalModel
from markerloom.engine.preparation.training_data import TrainingData

GRAM_RIDGE = 0.001
THRESHOLDS = np.linspace(0, 1, 11)


def select(training: TrainingData, recipe: Recipe, settings: SlleSettings) -> Selection:
    x, outcome, size = training.standardised, training.outcome, recipe.size or DEFAULT_SIZE

    def panels(rows: Ints) -> list[tuple[Ints, FinalModel]]:
        taught = outcome[rows]
        ranked = np.argsort(-gene_scores(x[rows], taught, embed(x[rows], taught, settings)), kind="stable")
        options = [decorrelate(x[rows], ranked, threshold, size)[:size] for threshold in THRESHOLDS]
        return [(genes, taught.fit(training.values[np.ix_(rows, genes)])) for genes in options]

    @cache
    def sweep() -> Floats:
        return inner_scores(training, panels, recipe.seed).mean(axis=0)

    coordinates = embed(x, outcome, settings)
    scores = gene_scores(x, outcome, coordinates)
    threshold = THRESHOLDS[sweep().argmax()] if settings.sweep else settings.threshold
    order = decorrelate(x, np.argsort(-scores, kind="stable"), threshold, max(size, 50))

    def evidence() -> Evidence:
        return Evidence(charts=list(_charts(training, coordinates, sweep(), threshold)))

    return Selection.of_genes(training, recipe, order, scores[order], evidence=evidence)


def embed(x: Floats, outcome: Outcome, settings: SlleSettings) -> Floats:
    """Coordinates of unit length and zero mean that keep each sample's relation to its nearest neighbours."""
    samples = len(x)
    squared = euclidean_distances(x, squared=True).astype(np.float64)
    distances = np.sqrt(squared)
    distances += settings.alpha * distances.max() * _differences(outcome)
    np.fill_diagonal(distances, np.inf)
    near = np.argsort(distances, axis=1, kind="stable")[:, : min(settings.neighbours, samples - 1)]

    # Each local Gram matrix follows from squared distances, so the genes are passed over only once.
    to_near = np.take_along_axis(squared, near, axis=1)
    grams = (to_near[:, :, None] + to_near[:, None] - squared[near[:, :, None], near[:, None]]) / 2
    grams += (GRAM_RIDGE * to_near.sum(axis=1) + 1e-12)[:, None, None] * np.eye(near.shape[1])
    weights = np.linalg.solve(grams, np.ones(near.shape[1]))
    residual = np.eye(samples)
    np.put_along_axis(residual, near, -weights / weights.sum(axis=1, keepdims=True), axis=1)

    # Disconnected classes share the constant vector's eigenvalue, so it is pushed to the top and not just skipped.
    cost = residual.T @ residual
    dimensions = min(settings.dimensions, samples - 1)
    return eigh(cost + np.trace(cost) / samples, subset_by_index=[0, dimensions - 1])[1]


def _differences(outcome: Outcome) -> Floats:
    """Return how far apart each two samples' outcomes are, from 0 to 1."""
    if (labels := outcome.class_labels) is not None:
        return labels[:, None] != labels
    distances = euclidean_distances(outcome.targets)
    return distances / max(distances.max(), 1e-12)


def outcome_shares(coordinates: Floats, outcome: Outcome) -> Floats:
    """Return the share of each coordinate's variance that the outcome explains."""
    return np.square(outcome.basis.T @ coordinates).sum(axis=0)


def gene_scores(x: Floats, outcome: Outcome, coordinates: Floats) -> Floats:
    correlations = normalize(x - x.mean(axis=0), axis=0).T @ coordinates.astype(x.dtype)
    return correlations**2 @ outcome_shares(coordinates, outcome)


def unit_ranks(x: Floats) -> Floats:
    """Genes by samples, such that the product of two rows is their Spearman correlation."""
    return normalize(rankdata(x.T, axis=1).astype(np.float32) - (len(x) + 1) / 2)


def decorrelate(x: Floats, ranked: Ints, threshold: float, wanted: int) -> Ints:
    """Walk down the ranking and keep genes unlike those kept. The others follow, so that any size can be filled."""
    kept: list[int] = []
    profiles = np.empty((0, len(x)), np.float32)
    for block in np.array_split(ranked, 1 + len(ranked) // 500):
        ranks = unit_ranks(x[:, block])
        free = (np.abs(ranks @ profiles.T) < threshold).all(axis=1)
        while free.any() and len(kept) < wanted:
            best = free.argmax()
            kept.append(block[best])
            profiles = np.vstack([profiles, ranks[best]])
            free &= np.abs(ranks @ ranks[best]) < threshold
            free[best] = False
        if len(kept) == wanted or threshold == 0:
            break
    return np.r_[kept, ranked[~np.isin(ranked, kept)]]


def _charts(training: TrainingData, coordinates: Floats, sweep: Floats, threshold: float) -> Iterator[Chart]:
    telling = np.argsort(-outcome_shares(coordinates, training.outcome))
    first, second = coordinates[:, np.resize(telling, 2)].T
    yield Chart(
        "panel",
        "Supervised embedding",
        "Each dot is a sample. The outcomes were pushed apart on purpose, so their separation proves nothing.",
        pd.DataFrame({"Coordinate 1": first, "Coordinate 2": second, "Class": training.groups.of_samples}),
        kind="scatter",
    )
    variances = np.linalg.eigvalsh(training.standardised @ training.standardised.T)[::-1]
    shares = 100 * (variances.cumsum() / variances.sum())[:50]
    yield Chart(
        "panel",
        "Variance explained",
        "The sooner the curve nears 100, the more the genes repeat each other.",
        pd.DataFrame({"Principal components": np.arange(1, len(shares) + 1), "Variance explained (%)": shares}),
    )
    yield Chart(
        "panel",
        "Correlation threshold",
        "A gene is dropped if it follows a better one this closely; the dashed line is the threshold used.",
        pd.DataFrame({"Spearman threshold": THRESHOLDS, f"{training.outcome.words.title} on inner folds": sweep}),
        chosen=threshold,
    )
