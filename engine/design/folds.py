"""Folds that never split a patient: stratified by the outcome, or one for each study."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from markerloom.engine.core.arrays import Ints
from markerloom.engine.design.task import Task
from markerloom.engine.outcomes.base import UNKNOWN, Outcome


@dataclass(frozen=True)
class Fold:
    """Rows of a task. `train` includes the reference samples of every patient who is not held out."""

    repeat: int
    train: Ints
    test: Ints


class Samples(Protocol):
    """A task, or the training data inside one of its folds."""

    @property
    def outcome(self) -> Outcome: ...

    @property
    def patients(self) -> Ints: ...


def validation_folds(task: Task, folds: int, repeats: int = 1, seed: int = 0) -> list[Fold]:
    """Return the folds that a task is validated on. With several studies, those are the studies."""
    return draw_folds(task, folds, repeats, seed) if task.studies is None else study_folds(task)


def study_folds(task: Task) -> list[Fold]:
    """Hold out each study in turn, in the order of their names, with any samples that its patients have elsewhere."""
    members = [task.studies == name for name in np.unique(np.asarray(task.studies))]
    return [
        Fold(0, np.flatnonzero(~np.isin(task.patients, task.patients[rows])), np.flatnonzero(rows & task.outcome.known))
        for rows in members
    ]


def draw_folds(samples: Samples, folds: int, repeats: int = 1, seed: int = 0) -> list[Fold]:
    """Deal the patients of each stratum out to the folds in turn.

    There are fewer folds than asked where the smallest stratum has too few patients to reach them all.
    """
    strata, patients = samples.outcome.strata, samples.patients
    known, count = np.flatnonzero(strata != UNKNOWN), strata.max() + 1
    patient, stratum = np.divmod(np.unique(patients[known] * count + strata[known]), count)
    stratum_size = np.bincount(stratum)[stratum]
    folds = max(2, min(folds, stratum_size.min()))
    # A patient in several strata is dealt out with the rarest of them.
    rarest_first = np.lexsort((stratum, stratum_size))
    chosen = rarest_first[np.unique(patient[rarest_first], return_index=True)[1]]
    rng = np.random.default_rng(seed)
    drawn = []
    for repeat in range(repeats):
        dealt = patient[chosen][np.lexsort((rng.random(len(chosen)), stratum[chosen]))]
        for index in range(folds):
            held_out = np.isin(patients, dealt[index::folds])
            drawn.append(Fold(repeat, np.flatnonzero(~held_out), known[held_out[known]]))
    return drawn
