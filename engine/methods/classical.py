"""The classical selectors, as baselines that go through the same validation."""

import numpy as np
from sklearn.linear_model import enet_path

from markerloom.engine.core.arrays import Floats
from markerloom.engine.methods.base import Recipe, Selection
from markerloom.engine.methods.registry import ElasticNetSettings, ForestSettings, Settings
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.correlation import f_statistics, take_turns, target_correlations
from markerloom.engine.ranking.elimination import eliminate
from markerloom.engine.ranking.forest import forest_importance

PATH_GENES = 2000
PATH_STEPS = 60
MRMR_STEPS = 50


def _by_score(training: TrainingData, recipe: Recipe, scores: Floats) -> Selection:
    order = np.argsort(-scores, kind="stable")
    return Selection.of_genes(training, recipe, order, scores[order])


def f_test(training: TrainingData, recipe: Recipe, settings: Settings) -> Selection:
    return _by_score(training, recipe, f_statistics(training.values, training.outcome))


def random_forest(training: TrainingData, recipe: Recipe, settings: ForestSettings) -> Selection:
    return _by_score(
        training, recipe, forest_importance(training.values, training.outcome, settings.trees, recipe.seed)
    )


def lasso(training: TrainingData, recipe: Recipe, settings: Settings) -> Selection:
    return elastic_net(training, recipe, ElasticNetSettings(l1_ratio=1))


def elastic_net(training: TrainingData, recipe: Recipe, settings: ElasticNetSettings) -> Selection:
    """Genes by how much of the penalty path they spend in the model."""
    correlations = np.abs(target_correlations(training.standardised, training.outcome))
    pool = take_turns(correlations, PATH_GENES)
    targets = training.outcome.targets.astype(float)
    targets = targets[:, -1] if targets.shape[1] <= 2 else targets
    penalties, path, _ = enet_path(
        training.standardised[:, pool].astype(float),
        targets,
        l1_ratio=settings.l1_ratio,
        eps=0.05,
        alphas=PATH_STEPS,
        tol=1e-3,
        max_iter=5000,
    )
    sizes = np.abs(path).reshape(-1, *path.shape[-2:]).sum(axis=0)
    steps_in = (sizes > 0).sum(axis=1)
    order = np.lexsort((-sizes.sum(axis=1), -steps_in))
    return Selection.of_genes(training, recipe, pool[order], np.r_[0, penalties[::-1]][steps_in[order]])


def recursive_elimination(training: TrainingData, recipe: Recipe, settings: Settings) -> Selection:
    order = eliminate(training.standardised, training.outcome)
    return Selection.of_genes(training, recipe, order, 1 - np.arange(len(order)) / len(order))


def mrmr(training: TrainingData, recipe: Recipe, settings: Settings) -> Selection:
    """Rank genes by minimum redundancy and maximum relevance.

    Each step takes the gene with the highest F over its mean |correlation| with those already taken.
    """
    x, relevance = training.standardised, f_statistics(training.values, training.outcome)
    scores, redundancy = relevance.copy(), np.zeros(len(relevance))
    chosen: list[int] = []
    for step in range(min(max(MRMR_STEPS, recipe.size or 0), len(relevance))):
        quotients = relevance * step / redundancy if step else relevance.copy()
        quotients[chosen] = -1
        chosen.append(best := int(quotients.argmax()))
        scores[best] = quotients[best]
        redundancy += np.maximum(np.abs(x[:, best] @ x) / len(x), 0.001)
    rest = np.argsort(-relevance, kind="stable")
    order = np.r_[chosen, rest[~np.isin(rest, chosen)]]
    return Selection.of_genes(training, recipe, order, scores[order])
