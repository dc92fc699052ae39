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


def f_statistics(values: Floats, outcome: Outcome) -> Floats:
    """Return each column's F for a regression on the targets, which for classes is a one-way ANOVA.

    It is huge, and not infinite, for a column that they explain fully.
    """
    (samples, degrees), ratios = outcome.basis.shape, []
    for block in np.array_split(values, 1 + values.size // _CELLS_AT_ONCE, axis=1):
        centred = block - block.mean(axis=0, dtype=np.float64)
        explained = np.square(outcome.basis.T @ centred).sum(axis=0)
        ratios.append(explained / np.maximum(np.einsum("sg,sg->g", centred, centred) - explained, 1e-12))
    return np.concatenate(ratios) * (samples - degrees - 1) / degrees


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
