"""Folds inside a training part, for a method's own choices."""

from collections.abc import Callable, Sequence

import numpy as np

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.design.folds import Fold, draw_folds
from markerloom.engine.outcomes.final_model import FinalModel
from markerloom.engine.preparation.training_data import TrainingData

INNER_FOLDS = 5


def inner_folds(training: TrainingData, seed: int) -> list[Fold]:
    """Return those folds on whose training part a model can be fitted."""
    return [fold for fold in draw_folds(training, INNER_FOLDS, seed=seed) if not training.outcome[fold.train].fault()]


def inner_scores(training: TrainingData, fit: Callable[[Ints], Sequence[tuple[Ints, FinalModel]]], seed: int) -> Floats:
    """Return scores shaped (folds, options). `fit` makes each option's genes and model from the rows it is given."""
    x, outcome = training.values, training.outcome
    scores = [
        [outcome[fold.test].score(model.predict(x[np.ix_(fold.test, genes)])) for genes, model in fit(fold.train)]
        for fold in inner_folds(training, seed)
    ]
    scored = [row for row in scores if not np.isnan(row).any()]
    # With too few patients to score anything, all options tie.
    return np.array(scored or [[outcome.chance] * len(fit(np.arange(len(x))))])
