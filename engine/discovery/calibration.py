"""How far a panel's scores can be believed, judged on samples that did not choose it."""

import numpy as np

from markerloom.engine.core.arrays import Floats
from markerloom.engine.methods.auto import rank_genes
from markerloom.engine.methods.inner_folds import inner_folds
from markerloom.engine.outcomes.final_model import FinalModel
from markerloom.engine.preparation.training_data import TrainingData


def calibrated(model: FinalModel, training: TrainingData, candidates: Floats, seed: int) -> FinalModel:
    """Return the model as the outcome calibrates it on inner folds.

    A panel separates the samples that chose it even when they hold no signal, so each inner fold selects afresh
    from all `candidates`. It does so by `auto`, which stands in for methods too slow to repeat.
    """
    outcome, size, held_out = training.outcome, len(model.centres), []
    for fold in inner_folds(training, seed):
        values, taught = candidates[fold.train], outcome[fold.train]
        chosen = rank_genes(values, taught, np.zeros(0, int), size)[0][:size]
        scores = taught.fit(values[:, chosen]).scores(candidates[np.ix_(fold.test, chosen)])
        held_out.append((outcome[fold.test], scores))
    return outcome.calibrated(model, outcome.pooled(held_out) if held_out else None)
