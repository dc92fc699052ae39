"""Recursive elimination under a ridge model of the outcome."""

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.linear_model import Ridge

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.outcomes.classes.logistic import logistic_estimator

ONE_AT_A_TIME = 50


def eliminate(standardised: Floats, outcome: Outcome) -> Ints:
    """Return columns best first. The weaker half goes at each round until few are left, and then one at a time."""
    model, y = logistic_estimator(), outcome.class_labels
    if y is None:
        model, y = Ridge(alpha=len(outcome)), outcome.targets.astype(float)
    kept, dropped = np.arange(standardised.shape[1]), []
    while len(kept) > ONE_AT_A_TIME:
        weights = np.square(np.atleast_2d(model.fit(standardised[:, kept], y).coef_)).sum(axis=0)
        kept, weaker = np.split(kept[np.argsort(-weights, kind="stable")], [max(len(kept) // 2, ONE_AT_A_TIME)])
        dropped.append(weaker)
    if len(kept) > 1:
        kept = kept[np.argsort(RFE(model, n_features_to_select=1).fit(standardised[:, kept], y).ranking_)]
    return np.concatenate([kept, *reversed(dropped)])
