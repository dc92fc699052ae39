"""A 95% interval for a cross-validated AUC."""

import numpy as np
from scipy.special import stdtrit

from markerloom.engine.arrays import Floats, Ints

_Z = 1.96


def auc_variance(auc: Floats | float, class_sizes: Ints | Floats) -> Floats:
    """The sampling variance of a macro AUC on one test set of this size (Newcombe's form of Hanley and McNeil)."""
    auc = np.asarray(auc)
    total = class_sizes.sum()
    shape = auc * (1 - auc) * (1 + (total / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc)))
    deviations = 1 / np.sqrt(class_sizes * (total - class_sizes))
    # The classes' AUCs are treated as fully correlated, as they are with two classes.
    return shape * deviations.mean() ** 2


def refitting_factor(folds: int) -> float:
    """Nadeau and Bengio's allowance for training parts that overlap."""
    return 1 + folds / (folds - 1)


def auc_interval(fold_aucs: Floats, folds: int, class_sizes: Ints) -> tuple[float, float]:
    """Every true AUC under which the observed mean would be unremarkable.

    As in Wilson's interval, the variance is that of the candidate and not of the estimate, so the interval keeps
    its width at an observed AUC of 1. It widens where the folds disagree more than sampling explains.
    """
    observed = float(np.nanmean(fold_aucs))
    expected = folds * float(auc_variance(observed, class_sizes))
    excess = max(1.0, float(np.nanvar(fold_aucs, ddof=1)) / expected) if expected > 0 else 1.0
    return auc_interval_of_test_set(observed, class_sizes, refitting_factor(folds) * excess)


def auc_interval_of_test_set(observed: float, class_sizes: Ints | Floats, inflation: float = 1) -> tuple[float, float]:
    candidates = np.linspace(0, 1, 10_001)
    plausible = candidates[(candidates - observed) ** 2 <= _Z**2 * inflation * auc_variance(candidates, class_sizes)]
    return float(plausible.min(initial=observed)), float(plausible.max(initial=observed))


def difference_interval(differences: Floats, folds: int) -> tuple[float, float]:
    """For the mean difference between two methods on the same folds, by Nadeau and Bengio's corrected t."""
    differences = differences[~np.isnan(differences)]
    error = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + 1 / (folds - 1)))
    margin = stdtrit(len(differences) - 1, 0.975) * error
    return float(differences.mean() - margin), float(differences.mean() + margin)
