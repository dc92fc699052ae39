"""A number for each sample, such as an age or a dose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat

from markerloom.engine.core.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.core.errors import quoted
from markerloom.engine.data.columns import as_numbers, column_of, parsed_numbers
from markerloom.engine.data.design import Design
from markerloom.engine.outcomes.base import FEWEST_PATIENTS, Groups, Outcome, Scored, standardised_columns
from markerloom.engine.outcomes.final_model import Contrast, FinalModel, solve_ridge
from markerloom.engine.outcomes.words import Metrics, Tile, Words

RIDGE = 10
_FEW_CODES, _MOST_CODES = 10, 20


class Regression(FinalModel, frozen=True):
    """Scores are in standard deviations of the outcome. `error` is the root mean square of the held-out errors."""

    mean: float
    scale: PositiveFloat
    error: float = Field(default=0, ge=0)

    def link(self, scores: Floats) -> Floats:
        return self.mean + self.scale * scores

    def with_level_error(self, error: float) -> Self:
        return self.model_copy(update={"error": float(np.hypot(self.error, self.scale * error))})

    def agrees(self, predictions: Floats, others: Floats) -> Flags:
        return super().agrees(predictions / self.scale, others / self.scale)

    def columns(self, predictions: Floats) -> dict[str, Floats]:
        predicted, margin = predictions[:, 0], 1.96 * self.error
        return {"predicted": predicted, "low": predicted - margin, "high": predicted + margin}

    def contrast(self, predictions: Floats) -> Contrast:
        plain = super().contrast(predictions)
        return replace(plain, weights=self.scale * plain.weights, baseline=self.scale * plain.baseline)


class ContinuousWords(Words):
    key, score = "rank_correlation", "rank correlation"
    values = shuffled = "values"
    model, strata = "Ridge regression", "halves of the outcome"
    fitting = "a ridge regression whose slope and error were calibrated on inner folds"
    metrics: Mapping[str, str] = {
        "r_squared": "R squared",
        "rmse": "Root mean square error",
        "mae": "Mean absolute error",
    }
    result, units = "difference from the cohort's mean", "difference"
    columns: Mapping[str, str] = {"predicted": "Estimate", "low": "95% from", "high": "95% to"}

    def headline(self, metrics: Metrics) -> list[Tile]:
        return [
            ("R squared", f"{metrics['r_squared']:.2f}", "the share of variance explained"),
            ("Mean error", f"{metrics['mae']:.3g}", f"{metrics['null_mae']:.3g} by guessing the median"),
        ]

    def about_metrics(self, metrics: Metrics) -> str:
        return "Errors are in the outcome's own units."


@dataclass(frozen=True)
class Continuous(Outcome):
    """`values` is shaped (samples, 1), and missing where unknown."""

    values: Floats

    kind = "continuous"
    by_sample: ClassVar[tuple[str, ...]] = ("values",)
    words = ContinuousWords()
    final_model = Regression
    chance, worst = 0, -1

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        return cls(np.asarray(values, float)[:, None])

    @classmethod
    def read(cls, samples: pd.DataFrame, design: Design, notes: list[str]) -> Self | None:
        written = column_of(samples, design.label, "label")
        if design.stages or design.drop or design.merge or design.positive or not is_continuous(written):
            return None
        return cls.from_column(written, notes)

    @classmethod
    def from_column(cls, written: pd.Series, notes: list[str]) -> Self:
        numbers = parsed_numbers(written)
        notes.append(
            f"Took '{written.name}' for a continuous outcome, as it holds {numbers.nunique()} different numbers."
        )
        if len(others := written[numbers.isna()].dropna()):
            notes.append(
                f"Left out {len(others)} samples whose '{written.name}' is no number: {quoted(others.unique())}."
            )
        return cls.of(numbers)

    @cached_property
    def codes(self) -> Ints:
        return pd.factorize(self.values[:, -1], sort=True)[0]

    @cached_property
    def targets(self) -> Floats:
        return standardised_columns(self.values)

    def described(self) -> str:
        return "{} samples, with quartiles of {:.3g} and {:.3g}".format(
            self.known.sum(), *np.nanquantile(self.values, [0.25, 0.75])
        )

    def known_columns(self) -> dict[str, Any]:
        return {"observed": self.values[:, 0]}

    def fit(self, values: Floats) -> Regression:
        solve = partial(solve_ridge, targets=self.targets, penalties=RIDGE / len(self))
        return Regression.fit(values, solve, kind=self.kind, mean=self.values.mean(), scale=self.values.std() or 1)

    def calibrated(self, model: FinalModel, held_out: Scored[Self] | None) -> FinalModel:
        model = super().calibrated(model, held_out)
        errors = self.values - self.values.mean()
        if held_out is not None:
            errors = held_out[0].values - model.link(model.inverse_temperature * held_out[1])
        return model.model_copy(update={"error": float(np.sqrt(np.square(errors).mean()))})

    def tempered(self, model: FinalModel, predictions: Floats) -> FinalModel:
        error = float(np.sqrt(np.square(self.values - predictions).mean()))
        return model.model_copy(update={"error": max(error, cast(Regression, model).error)})

    def score(self, predictions: Floats) -> float:
        """Return Spearman's correlation, which is 0 for predictions that do not vary."""
        if not np.ptp(self.values, axis=0).all():
            return np.nan
        return float(np.clip((_standardised_ranks(self.values) * _standardised_ranks(predictions)).mean(), -1, 1))

    @staticmethod
    def variance(score: Floats | float, sizes: Floats) -> Floats:
        # Bonett and Wright (2000).
        squared = np.square(score)
        return np.asarray((1 + squared / 2) * (1 - squared) ** 2 / max(sizes[0] - 3, 1))

    def metrics(self, parts: Sequence[Scored[Self]]) -> dict[str, Any]:
        held_out, predictions = self.pooled(parts)
        truth, errors = held_out.values, held_out.values - predictions
        return {
            "r_squared": float(1 - np.square(errors).mean() / truth.var()),
            "rmse": float(np.sqrt(np.square(errors).mean())),
            "mae": float(np.abs(errors).mean()),
            "null_mae": float(np.abs(truth - np.median(truth)).mean()),
        }


def _standardised_ranks(values: Floats) -> Floats:
    """Return each column's mid-ranks. A run takes thousands of these, on which the libraries' checks would dominate."""
    columns = zip(np.sort(values, axis=0).T, values.T, strict=True)
    ranks = [ordered.searchsorted(column) + ordered.searchsorted(column, "right") for ordered, column in columns]
    return standardised_columns(np.transpose(ranks)).astype(float)


def is_continuous(written: pd.Series) -> bool:
    """Tell whether a column holds many different numbers, and not a few codes for classes."""
    if (numbers := as_numbers(written)) is None:
        return False
    sizes = numbers.value_counts()
    is_too_thin = sizes.min() < FEWEST_PATIENTS and (len(sizes) > _FEW_CODES or len(sizes) > max(5, sizes.sum() / 2))
    return bool(len(sizes) > _MOST_CODES or is_too_thin)


@dataclass(frozen=True)
class Residuals(Continuous):
    """What a clinical model leaves of another outcome, with a column for each output, and that outcome's groups."""

    names: Texts = field(kw_only=True)
    labels: Ints = field(kw_only=True)

    by_sample = ("values", "labels")

    @property
    def groups(self) -> Groups:
        return Groups(self.names, self.labels)
