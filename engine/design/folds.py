"""Folds that are stratified by the outcome and never split a patient."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from markerloom.engine.core.arrays import Ints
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
