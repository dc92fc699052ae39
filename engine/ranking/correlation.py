"""Ranking genes by their correlation with the outcome."""

import numpy as np

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.outcomes.base import Outcome

_CELLS_AT_ONCE = 1 << 20


def class_means(values: Floats, labels: Ints) -> Floats:
    """Classes by features."""
    members = labels[:, None] == np.arange(labels.max() + 1)
    return (members / members.sum(axis=0)).T.astype(values.dtype) @ values


def target_correlations(standardised: Floats, outcome: Outcome) -> Floats:
    """Return correlations shaped (genes, targets)."""
    return standardised.T @ outcome.targets / len(outcome)


def f_statistics(values: Floats, labels: Ints) -> Floats:
    """Each column's one-way ANOVA. It is huge, and not infinite, for one that does not vary within the classes."""
    sizes, ratios = np.bincount(labels), []
    for block in np.array_split(values, 1 + values.size // _CELLS_AT_ONCE, axis=1):
        centred = block - block.mean(axis=0, dtype=np.float64)
        between = sizes @ class_means(centred, labels) ** 2
        ratios.append(between / np.maximum(np.einsum("sg,sg->g", centred, centred) - between, 1e-12))
    return np.concatenate(ratios) * (len(labels) - len(sizes)) / (len(sizes) - 1)


def take_turns(scores: Floats, count: int | None = None) -> Ints:
    """The `count` best genes, from scores by class: each class's best, then each one's second, and so on.

    One list for all classes would fill up with markers of the easiest class.
    """
    by_class, genes = np.ascontiguousarray(scores.T), np.arange(len(scores))
    if count is not None and count < len(genes):
        genes = np.flatnonzero((by_class >= np.partition(by_class, -count)[:, [-count]]).any(axis=0))
        by_class = by_class[:, genes]
    ranks = np.empty(by_class.shape, int)
    np.put_along_axis(ranks, np.argsort(-by_class, kind="stable"), np.arange(len(genes)), axis=1)
    return genes[np.lexsort((-by_class.max(axis=0), ranks.min(axis=0)))[:count]]
