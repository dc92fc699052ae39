"""Other tools' selectors. Each takes standardised values and labels, and gives one panel for each size."""

import warnings
from types import SimpleNamespace

import numpy as np
from abess import LogisticRegression as AbessBinary
from abess import MultinomialRegression as AbessMulticlass
from group_lasso import GroupLasso
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC, l1_min_c
from skrebate import ReliefF

from markerloom.engine.methods import classical
from markerloom.engine.outcomes.classes.outcome import Classes

# ReliefF and the group lasso take minutes a fit on all genes, so they get the best by F-test.
SLOW_PEERS_GENES = 300


def top(scores, sizes):
    return [np.argsort(-np.nan_to_num(scores), kind="stable")[:size] for size in sizes]


def f_test(x, y, sizes):
    return top(f_classif(x, y)[0], sizes)


def lasso(x, y, sizes):
    """An L1 logistic regression, loosened until it holds enough genes."""
    panels, c = [], l1_min_c(x, y, loss="log")
    weights = np.zeros(x.shape[1])
    for size in sizes:
        while np.count_nonzero(weights) < size and c < 1e4:
            c *= 1.5
            model = LogisticRegression(
                alpha=1 / c, l1_ratio=1, solver="liblinear", class_weight="balanced", random_state=0
            )
            weights = np.abs([part.coef_[0] for part in OneVsRestClassifier(model).fit(x, y).estimators_]).max(axis=0)
        panels += top(weights, [size])
    return panels


def forest(x, y, sizes):
    return top(
        RandomForestClassifier(300, class_weight="balanced", random_state=0).fit(x, y).feature_importances_, sizes
    )


def mrmr(x, y, sizes):
    """Our mRMR, which picks what the mrmr-selection package does (see speed.py) in a fraction of its time."""
    training = SimpleNamespace(
        standardised=x, values=x, groups=Classes.of(y), outcome=Classes.of(y), feature=lambda index: index
    )
    order = classical.mrmr(training, SimpleNamespace(size=None, ranking_length=max(sizes)), None).features
    return [np.array(order[:size]) for size in sizes]


def rfe(x, y, sizes):
    """A linear SVM that drops the weaker half of its genes at each round."""
    kept, panels = np.arange(x.shape[1]), []
    for size in sorted(sizes, reverse=True):
        while len(kept) > size:
            weights = np.square(LinearSVC(C=0.1, class_weight="balanced", random_state=0).fit(x[:, kept], y).coef_)
            kept = kept[top(weights.sum(axis=0), [max(size, len(kept) // 2)])[0]]
        panels.insert(0, kept)
    return panels


def abess(x, y, sizes):
    model = AbessBinary if y.max() == 1 else AbessMulticlass
    varying = np.flatnonzero(np.ptp(x, axis=0) > 0)
    fits = (model(support_size=[size]).fit(x[:, varying], y).coef_.reshape(len(varying), -1) for size in sizes)
    return [varying[top(np.abs(weights).sum(axis=1), [size])[0]] for weights, size in zip(fits, sizes, strict=True)]


def relieff(x, y, sizes):
    (pool,) = f_test(x, y, [SLOW_PEERS_GENES])
    return [
        pool[panel]
        for panel in top(ReliefF(n_neighbors=10).fit(x[:, pool].astype(float), y).feature_importances_, sizes)
    ]


def group_lasso(x, y, sizes):
    """Groups are k-means clusters of the genes."""
    (pool,) = f_test(x, y, [SLOW_PEERS_GENES])
    groups = KMeans(30, n_init=1, random_state=0).fit_predict(x[:, pool].T)
    with warnings.catch_warnings(action="ignore"):
        model = GroupLasso(groups, group_reg=0.05, l1_reg=0.05, supress_warning=True, random_state=0)
        weights = model.fit(x[:, pool], Classes.of(y).targets).coef_
    return [pool[panel] for panel in top(np.abs(weights).sum(axis=1), sizes)]


PEERS = {f"peer:{peer.__name__}": peer for peer in (f_test, lasso, forest, mrmr, rfe, abess, relieff, group_lasso)}
