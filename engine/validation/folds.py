"""Folds that are stratified by class and never split a patient."""

from dataclasses import dataclass

import numpy as np

from markerloom.engine.arrays import Ints
from markerloom.engine.task import UNLABELLED, Task


@dataclass(frozen=True)
class Fold:
    """Rows of a task. `train` includes the reference samples of every patient who is not held out."""

    repeat: int
    train: Ints
    test: Ints


def draw_folds(task: Task, folds: int, repeats: int = 1, seed: int = 0) -> list[Fold]:
    return deal_folds(task.labels, task.patients, folds, repeats, seed)


def deal_folds(labels: Ints, patients: Ints, folds: int, repeats: int = 1, seed: int = 0) -> list[Fold]:
    """There are fewer folds than asked where the smallest class has too few patients to reach them all."""
    labelled = np.flatnonzero(labels != UNLABELLED)
    classes = labels.max() + 1
    patient, label = np.divmod(np.unique(patients[labelled] * classes + labels[labelled]), classes)
    class_size = np.bincount(label)[label]
    folds = max(2, min(folds, class_size.min()))
    # A patient with several classes is dealt out with the rarest of them.
    rarest_first = np.lexsort((label, class_size))
    strata = rarest_first[np.unique(patient[rarest_first], return_index=True)[1]]
    rng = np.random.default_rng(seed)
    drawn = []
    for repeat in range(repeats):
        dealt = patient[strata][np.lexsort((rng.random(len(strata)), label[strata]))]
        for index in range(folds):
            held_out = np.isin(patients, dealt[index::folds])
            drawn.append(Fold(repeat, np.flatnonzero(~held_out), labelled[held_out[labelled]]))
    return drawn
