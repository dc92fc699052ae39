"""Scores of predictions, and the agreement between panels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from markerloom.engine.arrays import Floats, Ints


def macro_auc(labels: Ints, probabilities: Floats) -> float:
    """The mean one-against-rest AUC over the classes present; NaN if only one is."""
    members = labels[:, None] == np.arange(probabilities.shape[1])
    inside = members.sum(axis=0)
    pairs = inside * (len(labels) - inside)
    wins = (rankdata(probabilities, axis=0) * members).sum(axis=0) - inside * (inside + 1) / 2
    return float((wins[pairs > 0] / pairs[pairs > 0]).mean()) if pairs.any() else np.nan


def confusion(labels: Ints, calls: Ints, classes: int) -> Ints:
    """Counts with the true class in rows."""
    return np.bincount(labels * classes + calls, minlength=classes**2).reshape(classes, classes)


def call_scores(counts: Ints, positive: int | None = None) -> dict[str, float]:
    """Scores of a confusion matrix. Precision, recall and F1 are means over the classes.

    Sensitivity and specificity are those of the `positive` class. With none, specificity is a mean too.
    """
    right, true, called, total = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    recall, specificity = right / true, 1 - (called - right) / (total - true)
    scores = {
        "balanced_accuracy": recall.mean(),
        "accuracy": right.sum() / total,
        "macro_f1": (2 * right / (true + called)).mean(),
        "precision": (right / np.maximum(called, 1)).mean(),
        "recall": recall.mean(),
        "specificity": specificity.mean(),
        "g_mean": recall.prod() ** (1 / len(recall)),
        "majority_rate": true.max() / total,
    }
    if positive is not None:
        scores |= {"sensitivity": recall[positive], "specificity": specificity[positive]}
    return {name: float(score) for name, score in scores.items()}


def selection_frequency(panels: Sequence[Sequence[str]]) -> dict[str, float]:
    return {name: count / len(panels) for name, count in Counter(name for p in panels for name in p).items()}


def nogueira_stability(panels: Sequence[Sequence[str]], features: int) -> float:
    """1 where all panels are the same, and 0 where they agree as much as random ones (Nogueira et al. 2018)."""
    frequency = np.array(list(selection_frequency(panels).values()))
    variance = len(panels) / (len(panels) - 1) * (frequency * (1 - frequency)).sum()
    by_chance = frequency.sum() * (1 - frequency.sum() / features)
    return float(1 - variance / by_chance) if by_chance > 1e-9 else 1.0
