"""The default method: add the gene that tells most beyond those already in the panel.

How far it trusts the data adapts to how far the best gene stands above what noise alone would give.
"""

from functools import cache

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.methods.base import Chart, Evidence, Recipe, Selection
from markerloom.engine.methods.inner_folds import inner_scores
from markerloom.engine.methods.registry import Settings
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.outcomes.final_model import FinalModel
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.discriminant import rank_by_discriminant
from markerloom.engine.ranking.teacher import Teacher, fit_model, rank_by_teacher

GREEDY_STEPS = 50
SIZES = np.array([1, 2, 3, 4, 5, 7, 10, 15, 20, 30])
NEGLIGIBLE_AUC = 0.003
# Noisy inner folds cannot tell one gene from ten, so a smaller panel than this also needs an ample forecast.
SAFE_SIZE, AMPLE_AUC = 5, 0.9


def select(training: TrainingData, recipe: Recipe, settings: Settings) -> Selection:
    forced, outcome = training.positions(recipe.include), training.outcome

    @cache
    def curves() -> Floats:
        def models(rows: Ints) -> list[tuple[Ints, FinalModel]]:
            values, taught = training.values[rows], outcome[rows]
            order, _, teacher = rank_genes(values, taught, forced, int(SIZES[-1]))
            return [(order[:size], fit_model(values[:, order[:size]], taught, teacher)) for size in SIZES]

        return inner_scores(training, models, recipe.seed)

    def evidence() -> Evidence:
        points = pd.DataFrame({"Genes": SIZES, f"{outcome.words.title} on inner folds": curves().mean(axis=0)})
        reading = (
            "The dashed line marks the smallest size that these folds cannot tell from the best. "
            f"It is under {SAFE_SIZE} only where so few genes leave little to add."
        )
        return Evidence(charts=[Chart("panel", "Choosing the size", reading, points, chosen=size)])

    order, gains, teacher = rank_genes(training.values, outcome, forced, max(GREEDY_STEPS, recipe.size or 0))
    size = recipe.size or max(smallest_good_size(curves()), SAFE_SIZE if teacher else fewest_by_forecast(gains))
    shown = Evidence if recipe.size else evidence
    return Selection.of_genes(training, recipe, order, gains, size=size, evidence=shown, teacher=teacher)


def rank_genes(values: Floats, outcome: Outcome, forced: Ints, steps: int) -> tuple[Ints, Floats, Teacher | None]:
    """Return genes best first, what each adds, and for a numeric target the teacher that they follow."""
    if outcome.class_labels is None:
        return rank_by_teacher(values, outcome.targets, forced, steps)
    return *rank_by_discriminant(values, outcome, forced, steps), None


def smallest_good_size(scores: Floats) -> int:
    """The first size whose shortfall from the best, over the folds, is within its standard error."""
    shortfalls = scores[:, [scores.mean(axis=0).argmax()]] - scores
    tolerance = np.maximum(shortfalls.std(axis=0) / np.sqrt(len(scores)), NEGLIGIBLE_AUC)
    return int(SIZES[np.argmax(shortfalls.mean(axis=0) <= tolerance)])


def fewest_by_forecast(gains: Floats) -> int:
    return 1 + int((0.5 + gains[: SAFE_SIZE - 1].cumsum() < AMPLE_AUC).sum())
