"""The out-of-fold tables behind the Panel page's charts."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from markerloom.engine.arrays import Floats, Ints, Texts
from markerloom.engine.features import feature_values
from markerloom.engine.fitting import Fit
from markerloom.engine.logistic import logistic_estimator
from markerloom.engine.task import Task
from markerloom.engine.validation.cross_validation import FoldResult
from markerloom.engine.validation.folds import Fold
from markerloom.engine.validation.metrics import confusion, macro_auc

SIZES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40, 50)
CALIBRATION_BINS = 5
PANEL_CLASSIFIER = "Logistic regression"
CLASSIFIERS: dict[str, Callable[[int], BaseEstimator]] = {
    PANEL_CLASSIFIER: lambda samples: logistic_estimator(),
    "SVM": lambda samples: SVC(class_weight="balanced"),
    "Nearest neighbours": lambda samples: KNeighborsClassifier(min(5, samples)),
    "Naive Bayes": lambda samples: GaussianNB(),
    "Decision tree": lambda samples: DecisionTreeClassifier(min_samples_leaf=3, random_state=0),
}


def size_scores(task: Task, fold: Fold, fit: Fit, classifiers: Iterable[str] = CLASSIFIERS) -> pd.DataFrame:
    """One fold's AUC for growing panels under each classifier."""
    sizes = sorted({size for size in SIZES if size <= len(fit.selection.features)} | {len(fit.panel.features)})
    scaler = StandardScaler()
    train = scaler.fit_transform(fit.selection.values[:, : sizes[-1]].astype(np.float64))
    test = scaler.transform(feature_values(task.frame(fold.test), fit.selection.features[: sizes[-1]]))
    rows = [
        (name, size, macro_auc(task.labels[fold.test], _class_scores(model, test[:, :size])))
        for name in classifiers
        for size in sizes
        for model in [CLASSIFIERS[name](len(train)).fit(train[:, :size], fit.training.labels)]
    ]
    return pd.DataFrame(rows, columns=["classifier", "size", "auc"])


def mean_size_scores(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Only sizes that every fold reached are kept, so that all points rest on the same samples."""
    grouped = pd.concat(tables).groupby(["classifier", "size"], sort=False)["auc"]
    return grouped.mean()[grouped.size() == len(tables)].reset_index()


def _class_scores(model: BaseEstimator, values: Floats) -> Floats:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(values)
    margins = model.decision_function(values)
    return margins if margins.ndim == 2 else np.column_stack([-margins, margins])


def fold_table(results: Sequence[FoldResult]) -> pd.DataFrame:
    rows = [(r.fold.repeat + 1, len(r.labels), r.auc, r.graph_auc, ", ".join(r.panel)) for r in results]
    return pd.DataFrame(rows, columns=["repeat", "held_out", "auc", "graph_auc", "panel"])


def score_tables(classes: Texts, parts: Sequence[tuple[Ints, Floats]]) -> dict[str, pd.DataFrame]:
    """From the labels and probabilities of each fold, or of one test set."""
    labels, probabilities = np.concatenate([part[0] for part in parts]), np.vstack([part[1] for part in parts])
    return {
        "roc": _roc_table(classes, parts),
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
            tables.append(pd.DataFrame({"class": name, **points}))
    return pd.concat(tables)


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
