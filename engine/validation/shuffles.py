"""The permutation test: the whole validation again, on shuffled outcomes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from markerloom.engine.core.arrays import Ints
from markerloom.engine.core.parallel import Pool
from markerloom.engine.design.folds import Fold, validation_folds
from markerloom.engine.design.strata import Strata, relabelled
from markerloom.engine.design.task import Task
from markerloom.engine.methods.base import Recipe
from markerloom.engine.validation.cross_validation import FoldResult, tested_score, validate_fold
from markerloom.engine.validation.findings import Validation, WithinStrata

ALPHA = 0.05
# The fewest that can give a p of 0.05, and the fewest that can give it although one shuffle scores as well.
FEWEST_SHUFFLES, MOST_SHUFFLES = 19, 39
# As a share of the way from chance to a perfect score.
_FAR_ABOVE_CHANCE = 0.1
# A test that is lost goes on this far, so that the chart has something to show.
_SHOWN = 5


@dataclass(frozen=True)
class ShuffleTest:
    """The score or the gain within the strata, on the true outcomes and on shuffles of them."""

    strata: Strata
    observed: float
    shuffled: list[float]

    @property
    def matched(self) -> int:
        # Equal scores can differ in their last bits.
        return sum(score >= self.observed - 1e-9 for score in self.shuffled)

    @property
    def p_value(self) -> float:
        return (self.matched + 1) / (len(self.shuffled) + 1)


def default_shuffles(score: Validation | WithinStrata, chance: float) -> int:
    """Return the number for this score.

    Far above chance, the shorter test is the stricter one, so its p still holds.
    """
    is_far = score.gain is None and score.score_interval[0] > chance + _FAR_ABOVE_CHANCE * (1 - chance)
    return FEWEST_SHUFFLES if is_far else MOST_SHUFFLES


def can_pass(strata: Strata) -> bool:
    """Whether the strata leave samples to compare, in enough ways to reach the level of the test."""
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
    """Run the test. Unless `shuffles` is given, it stops once it cannot be passed, and never in the panel's favour."""
    test = ShuffleTest(strata, score.score if score.gain is None else score.gain, [])
    planned = shuffles or default_shuffles(score, task.outcome.chance)
    if not can_pass(strata):
        return test

    def calls() -> Iterator[partial[tuple[bool, FoldResult]]]:
        for donors in islice(strata.shuffles(recipe.seed), planned):
            folds = validation_folds(relabelled(task, donors), fold_count, seed=recipe.seed)
            for fold in folds:
                yield partial(_shuffled_fold, task, donors, fold, recipe, fold is folds[-1])

    results = []
    with workers.run(calls()) as outcomes:
        for is_last, result in outcomes:
            finished_fit(len(test.shuffled))
            results.append(result)
            if is_last:
                test.shuffled.append(tested_score(strata, results))
                results.clear()
                if shuffles is None and test.matched + 1 > ALPHA * (planned + 1) and len(test.shuffled) >= _SHOWN:
                    break
    return test


def _shuffled_fold(task: Task, donors: Ints, fold: Fold, recipe: Recipe, is_last: bool) -> tuple[bool, FoldResult]:
    """Validate one fold of a shuffle. The outcomes are moved here, as workers already hold the task."""
    quick = replace(recipe, calibrate=task.outcome.calibration_moves_score or bool(task.adjusted_for), profile=False)
    return is_last, validate_fold(relabelled(task, donors), fold, quick)
