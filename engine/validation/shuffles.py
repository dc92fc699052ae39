"""The permutation test: the whole validation again, on shuffled labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from markerloom.engine.arrays import Ints
from markerloom.engine.methods.base import Recipe
from markerloom.engine.parallel import Pool
from markerloom.engine.runs.summary import Validation, WithinStrata
from markerloom.engine.task import Task
from markerloom.engine.validation.cross_validation import FoldResult, auc_within, validate_fold
from markerloom.engine.validation.folds import Fold, draw_folds
from markerloom.engine.validation.strata import Strata, relabelled

ALPHA = 0.05
# The fewest that can give a p of 0.05, and the fewest that can give it although one shuffle scores as well.
FEWEST_SHUFFLES, MOST_SHUFFLES = 19, 39
_FAR_ABOVE_CHANCE = 0.55
# A test that is lost goes on this far, so that the chart has something to show.
_SHOWN = 5


@dataclass(frozen=True)
class ShuffleTest:
    """The AUC within the strata, on the true labels and on shuffles of them."""

    strata: Strata
    observed: float
    shuffled: list[float]

    @property
    def matched(self) -> int:
        # Equal scores can differ in their last bits.
        return sum(auc >= self.observed - 1e-9 for auc in self.shuffled)

    @property
    def p_value(self) -> float:
        return (self.matched + 1) / (len(self.shuffled) + 1)


def default_shuffles(interval: tuple[float, float]) -> int:
    """For a score with this interval. Far above chance, the shorter test is the stricter one, so its p still holds."""
    return FEWEST_SHUFFLES if interval[0] > _FAR_ABOVE_CHANCE else MOST_SHUFFLES


def can_pass(strata: Strata) -> bool:
    """Whether every class has samples to be compared with, in enough ways to reach the level of the test."""
    return strata.least_p() <= ALPHA and bool(strata.compared().all())


def shuffle_test(
    task: Task,
    recipe: Recipe,
    strata: Strata,
    score: Validation | WithinStrata,
    fold_count: int,
    shuffles: int | None,
    workers: Pool,
    finished_fit: Callable[[int], None] = lambda shuffle: None,
) -> ShuffleTest:
    """Unless `shuffles` is given, stops once the test cannot be passed. It never stops early in the panel's favour."""
    test, planned = ShuffleTest(strata, score.auc, []), shuffles or default_shuffles(score.auc_interval)
    if not can_pass(strata):
        return test

    def calls() -> Iterator[partial[tuple[bool, FoldResult]]]:
        for donors in islice(strata.shuffles(recipe.seed), planned):
            folds = draw_folds(relabelled(task, donors), fold_count, seed=recipe.seed)
            for fold in folds:
                yield partial(_shuffled_fold, task, donors, fold, recipe, fold is folds[-1])

    results = []
    with workers.run(calls()) as outcomes:
        for is_last, result in outcomes:
            finished_fit(len(test.shuffled))
            results.append(result)
            if is_last:
                test.shuffled.append(auc_within(strata, results))
                results.clear()
                if shuffles is None and test.matched + 1 > ALPHA * (planned + 1) and len(test.shuffled) >= _SHOWN:
                    break
    return test


def _shuffled_fold(task: Task, donors: Ints, fold: Fold, recipe: Recipe, is_last: bool) -> tuple[bool, FoldResult]:
    """The labels are moved here, so that workers need only the task that they already hold."""
    # With two classes calibration cannot change the AUC, so the shuffles are spared it.
    quick = replace(recipe, calibrate=len(task.classes) > 2, profile=False)
    return is_last, validate_fold(relabelled(task, donors), fold, quick)
