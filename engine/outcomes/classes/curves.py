"""The tables behind the charts of classes, and the classifiers that the panel's own is shown beside."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from markerloom.engine.core.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.outcomes.classes.metrics import confusion
from markerloom.engine.outcomes.decision import decision_table

CALIBRATION_BINS = 5
_BAND_DRAWS = 400


def rival_scores(values: Floats, labels: Ints, new: Floats) -> dict[str, Floats]:
    """Return each classifier's scores for the `new` samples, shaped (samples, classes)."""
    rivals = {
        "SVM": SVC(class_weight="balanced"),
        "Nearest neighbours": KNeighborsClassifier(min(5, len(labels))),
        "Naive Bayes": GaussianNB(),
        "Decision tree": DecisionTreeClassifier(min_samples_leaf=3, random_state=0),
    }
    return {name: _class_scores(model.fit(values, labels), new) for name, model in rivals.items()}


def _class_scores(model: BaseEstimator, values: Floats) -> Floats:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(values)
    margins = model.decision_function(values)
    return margins if margins.ndim == 2 else np.column_stack([-margins, margins])


def score_tables(classes: Texts, parts: Sequence[tuple[Ints, Floats]]) -> dict[str, pd.DataFrame]:
    """Return the charts' tables, from the labels and probabilities of each fold or of one test set."""
    labels, probabilities = np.concatenate([part[0] for part in parts]), np.vstack([part[1] for part in parts])
    return {
        "roc": _roc_table(classes, parts),
        "decision": pd.concat(
            decision_table(probabilities[:, label], labels == label, labels != label).assign(**{"class": name})
            for label, name in enumerate(classes)
        ),
        "confusion": _confusion_table(classes, labels, probabilities),
        "calibration": _calibration_table(classes, labels, probabilities),
    }


def _roc_table(classes: Texts, parts: Sequence[tuple[Ints, Floats]]) -> pd.DataFrame:
    """Each class against the rest, averaged over the folds so that the area is the reported AUC."""
    grid = np.linspace(0, 1, 101)
    tables = []
    for label, name in enumerate(classes):
        scored = [(labels == label, p[:, label]) for labels, p in parts if 0 < (labels == label).mean() < 1]
        if curves := [np.interp(grid, *roc_curve(*part)[:2]) for part in scored]:
            points = {"false_positive_rate": np.r_[0, grid], "sensitivity": np.r_[0, np.mean(curves, axis=0)]}
            if len(parts) == 1:
                points["low"], points["high"] = np.pad(_roc_band(*scored[0], grid), [(0, 0), (1, 0)])
            tables.append(pd.DataFrame({"class": name, **points}))
    return pd.concat(tables)


def _roc_band(is_case: Flags, scores: Floats, grid: Floats) -> Floats:
    """Return the 95% limits of the sensitivity at each false positive rate, by Rubin's Bayesian bootstrap.

    Half a sample of each class at either end keeps the band from closing where the ranking is perfect.
    """
    levels, rng = np.unique(-scores, return_inverse=True)[1] + 1, np.random.default_rng(0)
    rates = []
    for members in (~is_case, is_case):
        counts = np.bincount(levels[members], minlength=levels.max() + 2).astype(float)
        counts[[0, -1]] = 0.5
        weights = rng.gamma(counts, size=(_BAND_DRAWS, len(counts))).cumsum(axis=1)
        rates.append(np.pad(weights / weights[:, -1:], [(0, 0), (1, 0)]))
    return np.quantile([np.interp(grid, *curve) for curve in zip(*rates, strict=True)], [0.025, 0.975], axis=0)


def _confusion_table(classes: Texts, labels: Ints, probabilities: Floats) -> pd.DataFrame:
    counts = confusion(labels, probabilities.argmax(axis=1), len(classes))
    cells = pd.MultiIndex.from_product([classes, classes], names=["class", "call"])
    return pd.DataFrame({"share": (counts / counts.sum(axis=1, keepdims=True).clip(1)).ravel()}, cells).reset_index()


def _calibration_table(classes: Texts, labels: Ints, probabilities: Floats) -> pd.DataFrame:
    """Predicted against observed shares, in bins of equal size."""
    rows = [
        (name, probabilities[members, label].mean(), (labels[members] == label).mean())
        for label, name in enumerate(classes)
        for members in np.array_split(np.argsort(probabilities[:, label]), min(CALIBRATION_BINS, len(labels)))
    ]
    return pd.DataFrame(rows, columns=["class", "predicted", "observed"])
