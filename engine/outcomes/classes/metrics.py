"""The AUC, and the scores of calls."""

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints


def macro_auc(labels: Ints, probabilities: Floats) -> float:
    """The mean one-against-rest AUC over the classes present; NaN if only one is."""
    # Imported here, as it is slow to load and the dashboard scores nothing.
    from scipy.stats import rankdata

    members = labels[:, None] == np.arange(probabilities.shape[1])
    inside = members.sum(axis=0)
    pairs = inside * (len(labels) - inside)
    wins = (rankdata(probabilities, axis=0) * members).sum(axis=0) - inside * (inside + 1) / 2
    return float((wins[pairs > 0] / pairs[pairs > 0]).mean()) if pairs.any() else np.nan


def auc_variance(auc: Floats | float, class_sizes: Ints | Floats) -> Floats:
    """The sampling variance of a macro AUC on one test set of this size (Newcombe's form of Hanley and McNeil)."""
    auc = np.asarray(auc)
    class_sizes = class_sizes[class_sizes > 0]
    total = class_sizes.sum()
    shape = auc * (1 - auc) * (1 + (total / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc)))
    deviations = 1 / np.sqrt(class_sizes * (total - class_sizes))
    # The classes' AUCs are treated as fully correlated, as they are with two classes.
    return shape * deviations.mean() ** 2


def stratified_auc(levels: Ints, labels: Ints, scores: Floats) -> float:
    """Return the mean one-against-rest AUC, counting only pairs within a level; a half if there are none.

    Levels are weighted as in van Elteren's test.
    """
    members = pd.DataFrame(labels[:, None] == np.arange(scores.shape[1]))
    inside, sizes = members.groupby(levels).sum(), members.groupby(levels).count()
    wins = (pd.DataFrame(scores).groupby(levels).rank() * members).groupby(levels).sum() - inside * (inside + 1) / 2
    pairs = (inside * (sizes - inside) / (sizes + 1)).sum()
    return float(((wins / (sizes + 1)).sum() / pairs)[pairs > 0].mean()) if pairs.any() else 0.5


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
