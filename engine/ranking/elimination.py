"""Recursive elimination under the panel's own classifier."""

import numpy as np
from sklearn.feature_selection import RFE

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.outcomes.classes.logistic import logistic_estimator

ONE_AT_A_TIME = 50


def eliminate(standardised: Floats, labels: Ints) -> Ints:
    """Columns best first. The weaker half goes at each round until few are left, and then one at a time."""
    kept, dropped = np.arange(standardised.shape[1]), []
    while len(kept) > ONE_AT_A_TIME:
        weights = np.square(logistic_estimator().fit(standardised[:, kept], labels).coef_).sum(axis=0)
        kept, weaker = np.split(kept[np.argsort(-weights, kind="stable")], [max(len(kept) // 2, ONE_AT_A_TIME)])
        dropped.append(weaker)
    if len(kept) > 1:
        kept = kept[
            np.argsort(RFE(logistic_estimator(), n_features_to_select=1).fit(standardised[:, kept], labels).ranking_)
        ]
    return np.concatenate([kept, *reversed(dropped)])
