"""Folds inside a training part, for a method's own choices."""

from collections.abc import Callable, Sequence

import numpy as np

from markerloom.engine.arrays import Floats, Ints
from markerloom.engine.logistic import Logistic
from markerloom.engine.training import Training
from markerloom.engine.validation.folds import Fold, deal_folds
from markerloom.engine.validation.metrics import macro_auc

INNER_FOLDS = 5


def inner_folds(training: Training, seed: int) -> list[Fold]:
    """Only those whose training part has every class."""
    folds = deal_folds(training.labels, training.patients, INNER_FOLDS, seed=seed)
    return [fold for fold in folds if len(np.unique(training.labels[fold.train])) == len(training.classes)]


def inner_aucs(training: Training, choose: Callable[[Ints], Sequence[Ints]], seed: int) -> Floats:
    """Folds by options. `choose` selects each option's genes afresh from the rows that it is given."""
    x, labels = training.values, training.labels
    aucs = [
        [
            macro_auc(labels[fold.test], model.probabilities(x[np.ix_(fold.test, genes)]))
            for genes in choose(fold.train)
            for model in [Logistic.fit(x[np.ix_(fold.train, genes)], labels[fold.train])]
        ]
        for fold in inner_folds(training, seed)
    ]
    scored = [row for row in aucs if not np.isnan(row).any()]
    # With too few patients to score anything, all options tie.
    return np.array(scored or [[0.5] * len(choose(np.arange(len(labels))))])
