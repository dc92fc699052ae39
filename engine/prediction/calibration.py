"""How far a panel's scores can be believed, judged on samples that did not choose it."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from markerloom.engine.arrays import Floats, Ints
from markerloom.engine.logistic import Logistic
from markerloom.engine.methods.auto import rank_genes
from markerloom.engine.panel import Panel
from markerloom.engine.training import Training
from markerloom.engine.validation.inner import inner_folds

# Never zero, so that even a useless panel still ranks samples.
LEAST, MOST = 0.02, 8.0


def sharpness(training: Training, candidates: Floats, size: int, seed: int) -> float:
    """The factor on the class scores that gives the best likelihood on inner folds.

    A panel separates the samples that chose it even when they hold no signal, so each inner fold selects afresh
    from all `candidates`. It does so by `auto`, which stands in for methods too slow to repeat.
    """
    labels, scores, held_out = training.labels, [], []
    for fold in inner_folds(training, seed):
        values = candidates[fold.train]
        chosen = rank_genes(values, labels[fold.train], np.zeros(0, int), size)[0][:size]
        model = Logistic.fit(values[:, chosen], labels[fold.train])
        scores.append(model.scores(candidates[np.ix_(fold.test, chosen)]))
        held_out.append(labels[fold.test])
    return _best_factor(np.vstack(scores), np.concatenate(held_out), np.bincount(labels)) if scores else LEAST


def tempered(panel: Panel, labels: Ints, probabilities: Floats) -> Panel:
    """Made less sure if the folds' panels were too sure of their held-out samples, whose `probabilities` these are.

    That happens where a method selects worse than its stand-in. No score changes, as the final panel is never scored.
    """
    priors = np.array(panel.log_priors)
    factor = _best_factor(np.log(probabilities) - priors, labels, np.exp(priors) * len(labels))
    return panel.model_copy(update={"sharpness": panel.sharpness * min(factor, 1)})


def _best_factor(score: Floats, truth: Ints, counts: Floats) -> float:
    # Platt's softened targets keep the factor finite when the folds make no mistake.
    doubt = (1 / (counts[truth] + 2))[:, None]
    targets = np.where(truth[:, None] == np.arange(len(counts)), 1 - doubt, doubt / (len(counts) - 1))

    def loss(factor: float) -> float:
        return -float((targets * log_softmax(factor * score + np.log(counts), axis=1)).sum())

    return float(minimize_scalar(loss, bounds=(LEAST, MOST), options={"xatol": 1e-3}).x)
