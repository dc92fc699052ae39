"""Is the panel real? Its score beside shuffled labels and random genes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import t as student

from markerloom.engine.methods.base import Recipe
from markerloom.engine.parallel import Pool
from markerloom.engine.runs.summary import Finding, Verdict
from markerloom.engine.task import Task
from markerloom.engine.validation.cross_validation import validate_fold
from markerloom.engine.validation.folds import Fold, draw_folds
from markerloom.engine.validation.interval import auc_variance

ALPHA = 0.05
MOST_SHUFFLES = 39
FEWEST_SHUFFLES = 5
CLEAR_TAIL = 0.002


def shuffle_labels(task: Task, rng: np.random.Generator) -> Task:
    """A patient's samples of one class move together, and a sample's place in the reference moves with its label."""
    rows = task.labelled
    blocks = np.column_stack([task.patients[rows], task.labels[rows]])
    _, first, block = np.unique(blocks, axis=0, return_index=True, return_inverse=True)
    donors = rows[rng.permutation(first)[block]]
    labels, reference = task.labels.copy(), task.reference.copy()
    labels[rows], reference[rows] = task.labels[donors], task.reference[donors]
    return replace(task, labels=labels, reference=reference)


def shuffled_aucs(
    task: Task,
    recipe: Recipe,
    observed: float,
    fold_count: int,
    shuffles: int | None,
    workers: Pool,
    finished_fit: Callable[[int], None] = lambda shuffle: None,
) -> list[float]:
    """Rerun the whole validation on shuffled labels: `shuffles` times, or else until the answer is clear."""

    def calls() -> Iterator[partial[tuple[int, bool, float]]]:
        for index in range(shuffles or MOST_SHUFFLES):
            folds = draw_folds(_shuffle(task, recipe, index), fold_count, seed=recipe.seed)
            for fold in folds:
                yield partial(_shuffled_fold, task, fold, recipe, index, fold is folds[-1])

    aucs: list[float] = []
    fold_aucs = []
    with workers.run(calls()) as results:
        for index, is_last, auc in results:
            finished_fit(index)
            fold_aucs.append(auc)
            if is_last:
                aucs.append(float(np.nanmean(fold_aucs)))
                fold_aucs.clear()
                if shuffles is None and _is_clear(task, observed, aucs):
                    break
    return aucs


def _shuffled_fold(task: Task, fold: Fold, recipe: Recipe, shuffle: int, is_last: bool) -> tuple[int, bool, float]:
    """The shuffle is drawn again here, so that workers need only the task that they already hold."""
    # With two classes calibration cannot change the AUC, so the shuffles are spared it.
    quick = replace(recipe, calibrate=len(task.classes) > 2)
    return shuffle, is_last, validate_fold(_shuffle(task, recipe, shuffle), fold, quick).auc


def _shuffle(task: Task, recipe: Recipe, index: int) -> Task:
    return shuffle_labels(task, np.random.default_rng([recipe.seed, index]))


def _is_clear(task: Task, observed: float, aucs: Sequence[float]) -> bool:
    cannot_pass = sum(auc >= observed for auc in aucs) + 1 > ALPHA * (MOST_SHUFFLES + 1)
    return cannot_pass or _is_far_above(task, observed, aucs)


def _is_far_above(task: Task, observed: float, aucs: Sequence[float]) -> bool:
    """Whether one more shuffle would almost surely fall short, by a prediction interval from those so far."""
    if len(aucs) < FEWEST_SHUFFLES or max(aucs) >= observed:
        return False
    # A few shuffles can agree by luck, so their spread is never taken as less than sampling alone gives.
    spread = np.maximum(np.std(aucs, ddof=1), np.sqrt(auc_variance(0.5, task.patients_by_class())))
    distance = (observed - max(float(np.mean(aucs)), 0.5)) / (spread * np.sqrt(1 + 1 / len(aucs)))
    return bool(student.sf(distance, len(aucs) - 1) < CLEAR_TAIL)


def judge(
    task: Task, observed: float, shuffled: list[float], random: list[float], clinical: float | None = None
) -> Verdict:
    matched = sum(auc >= observed for auc in shuffled)
    p_value = (matched + 1) / (len(shuffled) + 1)
    beaten = float(np.mean(np.array(random) < observed))
    finding: Finding
    score = f"AUC {observed:.2f}"
    if p_value > ALPHA and not _is_far_above(task, observed, shuffled):
        if matched:
            finding = "chance"
            sentence = (
                f"The panel is no better than chance: {matched} of {len(shuffled)} runs on shuffled labels "
                f"scored at least its {score}."
            )
        else:
            finding = "unclear"
            sentence = f"Too few shuffles to tell: {score} beat all {len(shuffled)}, but it takes 19 to be sure."
    elif clinical is not None and clinical >= observed:
        finding = "clinical"
        sentence = (
            f"The signal is real, but the clinical columns alone do as well: {score}, against {clinical:.2f} for them "
            f"and {np.mean(shuffled):.2f} on shuffled labels."
        )
    elif beaten < 1 - ALPHA:
        finding = "generic"
        sentence = (
            f"The signal is real, but these genes are not special: {score} beats shuffled labels "
            f"({np.mean(shuffled):.2f}), yet {1 - beaten:.0%} of random panels do as well."
        )
    else:
        finding = "real"
        sentence = (
            f"The panel is better than chance: {score}, against {np.mean(shuffled):.2f} on shuffled labels "
            f"and {np.mean(random):.2f} for random genes"
            + ("." if clinical is None else f"; the clinical columns alone reach {clinical:.2f}.")
        )
    return Verdict(
        finding=finding,
        sentence=sentence,
        p_value=p_value,
        shuffled_aucs=shuffled,
        random_aucs=random,
        clinical_auc=clinical,
    )
