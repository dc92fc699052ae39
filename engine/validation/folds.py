"""Folds that are stratified by class and never split a patient."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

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
    members = pd.DataFrame({"patient": patients[labelled], "label": labels[labelled]}).drop_duplicates()
    members["class_size"] = members.groupby("label")["patient"].transform("size")
    folds = max(2, min(folds, members["class_size"].min()))
    # A patient with several classes is dealt out with the rarest of them.
    strata = members.sort_values(["class_size", "label"]).drop_duplicates("patient").sort_values("patient")
    rng = np.random.default_rng(seed)
    drawn = []
    for repeat in range(repeats):
        dealt = strata["patient"].to_numpy()[np.lexsort((rng.random(len(strata)), strata["label"]))]
        for index in range(folds):
            held_out = np.isin(patients, dealt[index::folds])
            drawn.append(Fold(repeat, np.flatnonzero(~held_out), labelled[held_out[labelled]]))
    return drawn
