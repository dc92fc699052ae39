"""How far a panel's scores can be believed, judged on samples that did not choose it."""

import numpy as np

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.methods.auto import rank_genes
from markerloom.engine.methods.inner_folds import inner_folds
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.teacher import fit_model


def held_out_scores(training: TrainingData, candidates: Floats, size: int, seed: int) -> tuple[Ints, Floats] | None:
    """Return the rows that inner folds held out, and their scores by those folds' own panels of this size.

    A panel separates the samples that chose it even when they hold no signal, so each inner fold selects afresh
    from all `candidates`. It does so by `auto`, which stands in for methods too slow to repeat.
    """
    rows, scores = [], []
    for fold in inner_folds(training, seed):
        values, taught = candidates[fold.train], training.outcome[fold.train]
        order, _, teacher = rank_genes(values, taught, np.zeros(0, int), size)
        model = fit_model(values[:, order[:size]], taught, teacher)
        scores.append(model.scores(candidates[np.ix_(fold.test, order[:size])]))
        rows.append(fold.test)
    return (np.concatenate(rows), np.vstack(scores)) if rows else None
