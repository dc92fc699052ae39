"""What validation, the verdict and the methods may ask of an outcome, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.data.design import Design
from markerloom.engine.outcomes.final_model import INVERSE_TEMPERATURES, FinalModel, best_factor
from markerloom.engine.outcomes.words import Words

UNKNOWN = -1
FEWEST_PATIENTS = 3
_FEWEST_IN_A_STRATUM = 5

# The outcomes of some samples, and a model's predictions for them shaped (samples, outputs).
type Scored[Kind] = tuple[Kind, Floats]


@dataclass(frozen=True)
class Groups:
    """A few named groups, in the order of their names, and each sample's position among them or `UNKNOWN`."""

    names: Texts
    labels: Ints

    @property
    def of_samples(self) -> Texts:
        """Each sample's group by name, or None."""
        return np.array([*self.names, None], object)[self.labels]


@dataclass(frozen=True)
class Outcome(ABC):
    """The outcomes of some samples, with everything that depends on their kind.

    A subclass is a frozen dataclass whose fields named in `by_sample` hold one row for each sample. It must write the
    abstract methods, and may refine the others. A shuffle is a reordering of rows, so the targets of many shuffles
    are those of one outcome, indexed many ways.
    """

    kind: ClassVar[str]
    by_sample: ClassVar[tuple[str, ...]]
    words: ClassVar[Words] = Words()
    final_model: ClassVar[type[FinalModel]] = FinalModel
    # The score of a useless panel, and the lowest there is. The highest is 1.
    chance: ClassVar[float] = 0.5
    worst: ClassVar[float] = 0

    @classmethod
    @abstractmethod
    def read(cls, samples: pd.DataFrame, design: Design, notes: list[str]) -> Self | None:
        """Read the outcome from a sample table, or return None if the design asks for another kind.

        What was decided on the way is added to `notes`, as sentences.
        """

    @property
    @abstractmethod
    def codes(self) -> Ints:
        """A number from 0 for each sample, equal for equal outcomes and `UNKNOWN` where there is none."""

    @property
    @abstractmethod
    def targets(self) -> Floats:
        """What selectors correlate genes with: standardised columns shaped (samples, targets)."""

    @abstractmethod
    def fit(self, values: Floats) -> FinalModel:
        """Fit the panel's final model, uncalibrated, on features shaped (samples, features)."""

    @abstractmethod
    def score(self, predictions: Floats) -> float:
        """Return the main score, which must depend only on the order of each output; NaN where it is undefined."""

    @staticmethod
    @abstractmethod
    def variance(score: Floats | float, sizes: Floats) -> Floats:
        """Return the sampling variance of each true score, on one test set with these `sizes`."""

    def __len__(self) -> int:
        return len(getattr(self, self.by_sample[0]))

    def __getitem__(self, rows: Ints | Flags) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in self.by_sample})

    @classmethod
    def pooled(cls, parts: Sequence[Scored[Self]]) -> Scored[Self]:
        """Join the outcomes and predictions of several folds."""
        outcomes, predictions = zip(*parts, strict=True)
        rows = {name: np.concatenate([getattr(each, name) for each in outcomes]) for name in outcomes[0].by_sample}
        return replace(outcomes[0], **rows), np.vstack(predictions)

    @property
    def known(self) -> Flags:
        return self.codes != UNKNOWN

    @cached_property
    def groups(self) -> Groups:
        """Groups that stand for the outcome wherever samples are coloured or compared: here, the target's halves."""
        target, labels = self[self.known].targets[:, -1], np.full(len(self), UNKNOWN)
        median = np.median(target)
        labels[self.known] = target < median if (target < median).any() else target <= median
        return Groups(np.array(["high values", "low values"], object), labels)

    @cached_property
    def basis(self) -> Floats:
        """Orthonormal columns that span the targets, in double precision."""
        vectors, lengths, _ = np.linalg.svd(self.targets - self.targets.mean(axis=0, dtype=float), full_matrices=False)
        return vectors[:, lengths >= 1e-4 * lengths[0]]

    @property
    def class_labels(self) -> Ints | None:
        """Each sample's class, for the methods' forms that need one; None where they must use the `targets`."""
        return None

    @property
    def strata(self) -> Ints:
        """What each fold gets an even share of, numbered from 0, and `UNKNOWN` for samples with no outcome."""
        return self._even_shares(self.groups.labels)

    def _even_shares(self, labels: Ints) -> Ints:
        """Return two-valued labels as strata, or one stratum where a value is too rare to reach every fold."""
        is_rare = np.bincount(labels[self.known], minlength=2).min() < _FEWEST_IN_A_STRATUM
        return np.where(self.known, 0 if is_rare else labels, UNKNOWN)

    def fault(self) -> str:
        """Say why no model can be fitted to these samples, as the end of a sentence; nothing if one can."""
        return "" if len(np.unique(self.codes[self.known])) > 1 else "has only one outcome."

    def shortage(self, patients: Ints) -> str:
        """Say why these patients are too few to validate on, as the end of a sentence; nothing if they are enough."""
        fewest = 3 * FEWEST_PATIENTS
        is_short = len(np.unique(patients[self.known])) < fewest
        return f"fewer than {fewest} patients have an outcome, too few to validate." if is_short else ""

    def sizes(self, levels: Ints | None = None) -> Floats:
        """Return the counts that a score's precision rests on, where samples are compared only within `levels`."""
        return np.array([len(self) - (0 if levels is None else len(np.unique(levels)))])

    def sizes_in_words(self) -> str:
        return f"{len(self)} patients"

    def described(self) -> str:
        """Return the samples' outcomes in a few words."""
        sizes = np.bincount(self.groups.labels[self.known])
        return ", ".join(f"{size} {name}" for name, size in zip(self.groups.names, sizes, strict=True))

    def known_columns(self) -> dict[str, Any]:
        """Return the columns that show each sample's known outcome beside its prediction."""
        return {"class": pd.array(self.groups.of_samples, dtype="str")}

    def for_model(self, model: FinalModel, notes: list[str]) -> Self:
        """Return the outcome of another cohort in the terms that this model was trained in."""
        return self

    def ties(self, counts: Ints) -> int:
        """Count the shuffles that must score as the truth does, itself among them, given levels by `codes`."""
        return 1

    def score_within(self, levels: Ints, predictions: Floats) -> float:
        """Return the score among samples of one level, averaged over the levels by their sizes."""
        members = [levels == level for level in np.unique(levels)]
        scores = np.array([self[rows].score(predictions[rows]) if rows.sum() > 1 else np.nan for rows in members])
        weights = np.where(np.isnan(scores), 0, np.sum(members, axis=1) - 1)
        return float(np.nan_to_num(scores) @ weights / weights.sum()) if weights.any() else self.chance

    def interval(self, score: float, sizes: Floats, inflation: float = 1) -> tuple[float, float]:
        """Return every true score under which this one would be unremarkable, at the 95% level.

        As in Wilson's interval, the variance is that of the candidate and not of the estimate, so the interval keeps
        its width at a perfect score.
        """
        candidates = np.linspace(self.worst, 1, 10_001)
        plausible = candidates[(candidates - score) ** 2 <= 1.96**2 * inflation * self.variance(candidates, sizes)]
        return float(plausible.min(initial=score)), float(plausible.max(initial=score))

    @property
    def calibration_moves_score(self) -> bool:
        """Whether calibrating a model can change its main score. If not, shuffles are spared the work."""
        return False

    def calibrated(self, model: FinalModel, held_out: Scored[Self] | None) -> FinalModel:
        """Return a model of these training samples, calibrated by the scores of like models on inner folds."""
        factor = INVERSE_TEMPERATURES[0]
        if held_out is not None:
            outcome, scores = held_out
            factor = best_factor(lambda factor: outcome.loss(factor * scores))
        return model.model_copy(update={"inverse_temperature": factor})

    def loss(self, scores: Floats) -> float:
        """Return how badly these scores fit: minus their log-likelihood, or a multiple of it."""
        return float(np.square(self.residuals(scores)).sum())

    def residuals(self, scores: Floats) -> Floats:
        """Return what these scores leave unexplained, in the same shape."""
        return self.targets - scores

    def tempered(self, model: FinalModel, predictions: Floats) -> FinalModel:
        """Return the final model, made less sure if the folds' `predictions` of these samples were too sure."""
        return model

    def rivals(self, values: Floats, new: Floats) -> dict[str, Floats]:
        """Return the predictions for `new` samples of other models, by name. Both sets of values are standardised."""
        return {}

    def metrics(self, parts: Sequence[Scored[Self]]) -> dict[str, Any]:
        """Return the scores beside the main one, by the names in `Words.metrics`, from each fold or one test set."""
        return {}

    def tables(self, parts: Sequence[Scored[Self]]) -> dict[str, pd.DataFrame]:
        """Return the tables behind the charts of held-out predictions, from each fold or from one test set."""
        return {}

    def effects(self, values: pd.DataFrame, covariates: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Return tables of how each of the panel's features, and each clinical term, goes with the outcome."""
        return {}

    def removal_effects(self, intact: Floats, reduced: Floats) -> dict[str, Floats]:
        """Return each of `Words.removal_measures`, shaped (cases, samples).

        `intact` holds a model's scores, and `reduced` its scores in each case with some inputs removed.
        """
        changes = np.array([self.score(scores) for scores in reduced]) - self.score(intact)
        shifts = np.abs(reduced - intact)[..., 0] / max(intact.std(), 1e-9)
        return {"score_change": changes[:, None].repeat(len(self), axis=1), "shift": shifts}


def standardised_columns(values: Floats) -> Floats:
    """Return columns of mean 0 and variance 1, as targets are."""
    return ((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)).astype(np.float32)
