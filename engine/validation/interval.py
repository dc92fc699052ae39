"""95% intervals for cross-validated scores, which allow for refitting."""

import numpy as np
from scipy.special import stdtrit

from markerloom.engine.core.arrays import Floats
from markerloom.engine.design.folds import study_folds
from markerloom.engine.design.strata import Blocks
from markerloom.engine.design.task import Task


def refitting_factor(folds: int) -> float:
    """Nadeau and Bengio's allowance for training parts that overlap."""
    return 1 + folds / (folds - 1)


def score_interval(task: Task, fold_scores: Floats, folds: int) -> tuple[float, float]:
    """Return the interval for the folds' mean score. It widens where they disagree more than sampling explains."""
    outcome = Blocks.of(task).outcome
    observed, sizes = float(np.nanmean(fold_scores)), outcome.sizes()
    if task.studies is not None:
        # Studies differ in size and count equally, so the smallest decides much of the error.
        parts = [task.outcome[fold.test].sizes() for fold in study_folds(task)]
        each = max(np.mean([outcome.variance(observed, part) for part in parts]), np.nanvar(fold_scores, ddof=1))
        inflation = float(each) / folds / max(float(outcome.variance(observed, sizes)), 1e-12)
        return outcome.interval(observed, sizes, max(1, inflation))
    expected = folds * float(outcome.variance(observed, sizes))
    excess = max(1.0, float(np.nanvar(fold_scores, ddof=1)) / expected) if expected > 0 else 1.0
    return outcome.interval(observed, sizes, refitting_factor(folds) * excess)


def difference_interval(differences: Floats, folds: int) -> tuple[float, float]:
    """Return the interval for two methods' mean difference on the same folds, by Nadeau and Bengio's corrected t."""
    differences = differences[~np.isnan(differences)]
    error = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + 1 / (folds - 1)))
    margin = stdtrit(len(differences) - 1, 0.975) * error
    return float(differences.mean() - margin), float(differences.mean() + margin)
