"""The model that turns a panel's few features into predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, PositiveFloat, model_validator

from markerloom.engine.core.arrays import Flags, Floats, Texts

# Never zero, so that even a useless panel still ranks samples.
INVERSE_TEMPERATURES = (0.02, 8.0)

# In standard deviations of the outcome, or as a log hazard ratio.
_SAME_SCORE = 0.4


@dataclass(frozen=True)
class Contrast:
    """Weights on the standardised inputs, which add to a `baseline` and speak `towards` one result or `against` it.

    Each part is for all samples, or has a row for each.
    """

    weights: Floats
    baseline: Floats | float
    towards: Texts | str
    against: Texts | str


def best_factor(loss: Callable[[float], float]) -> float:
    """Return the inverse temperature with the least loss."""
    # Imported here, as it is slow to load and scoring with a frozen panel does not need it.
    from scipy.optimize import minimize_scalar

    return float(minimize_scalar(loss, bounds=INVERSE_TEMPERATURES, options={"xatol": 1e-3}).x)


def solve_ridge(standardised: Floats, targets: Floats, penalties: Floats | float) -> tuple[Floats, Floats]:
    """Return weights shaped (targets, features) and the intercepts, with `penalties` added to the covariance."""
    covariance = standardised.T @ standardised / len(targets) + penalties * np.eye(standardised.shape[1])
    return np.linalg.solve(covariance, standardised.T @ targets / len(targets)).T, targets.mean(axis=0)


class FinalModel(BaseModel, frozen=True, allow_inf_nan=False):
    """A linear model on standardised features, with a row of `weights` and an intercept for each output.

    Its scores are multiplied by `inverse_temperature`, which calibration sets. A kind of outcome whose predictions
    are not the scores themselves has a subclass.
    """

    # Why a sample gets no call where its overall level would change the result.
    unsteady: ClassVar[str] = "its result rests on its overall level, and not on the panel"

    kind: str
    centres: list[float]
    scales: list[PositiveFloat]
    weights: list[list[float]]
    intercepts: list[float]
    inverse_temperature: PositiveFloat = 1

    @model_validator(mode="after")
    def _has_matching_parts(self) -> Self:
        """Refuse an edited or damaged model, as arrays of the wrong size could broadcast into a wrong call."""
        widths = {len(part) for part in (self.centres, self.scales, *self.weights)}
        if len(widths) > 1 or not 0 < len(self.weights) == len(self.intercepts):
            raise ValueError("The parts of the model do not fit together.")
        return self

    @classmethod
    def fit(cls, values: Floats, solve: Callable[[Floats], tuple[Floats, Floats]], **fields: Any) -> Self:
        """Standardise `values`, shaped (samples, features), and have `solve` find their weights and intercepts."""
        values = values.astype(np.float64)
        centres, scales = values.mean(axis=0), values.std(axis=0)
        scales[scales == 0] = 1
        weights, intercepts = solve((values - centres) / scales)
        parts = {"centres": centres, "scales": scales, "weights": weights, "intercepts": intercepts}
        return cls(**{name: part.tolist() for name, part in parts.items()}, **fields)

    def standardised(self, values: Floats) -> Floats:
        return (values - self.centres) / self.scales

    def scores(self, values: Floats, removed: Flags | None = None) -> Floats:
        """Return scores shaped (samples, outputs). A gap, and a removed feature, take the training mean."""
        x = self.standardised(values)
        x = np.where(np.isnan(x) if removed is None else np.isnan(x) | removed, 0, x)
        # A sum along each row gives a sample the same bits alone as in a batch, which a matrix product would not.
        sums = (np.ascontiguousarray(x)[:, None] * np.array(self.weights)).sum(axis=2)
        return self.inverse_temperature * (sums + self.intercepts)

    def link(self, scores: Floats) -> Floats:
        """Turn scores into predictions, of which the first columns keep the scores' order."""
        return scores

    def predict(self, values: Floats) -> Floats:
        return self.link(self.scores(values))

    def with_level_error(self, error: float) -> Self:
        """Return the model with wider intervals, for scores that may all be off by this standard error."""
        return self

    def calls(self, predictions: Floats) -> Texts:
        """Return what each sample is called, if it is suitable."""
        return np.full(len(predictions), "estimated", object)

    def is_clear(self, predictions: Floats) -> Flags:
        return np.ones(len(predictions), bool)

    def agrees(self, predictions: Floats, others: Floats) -> Flags:
        """Tell for each sample whether two predictions come to the same."""
        return np.abs(predictions[:, 0] - others[:, 0]) <= _SAME_SCORE

    def columns(self, predictions: Floats) -> dict[str, Floats]:
        """Return the columns of the table of predictions."""
        return {"score": predictions[:, 0]}

    def sample_tables(self, predictions: Floats, samples: pd.Index) -> dict[str, pd.DataFrame]:
        """Return further tables about each sample, for its page."""
        return {}

    def contrast(self, predictions: Floats) -> Contrast:
        """Return the sum that accounts for each sample's result."""
        weights, baseline = (self.inverse_temperature * np.array(part[0]) for part in (self.weights, self.intercepts))
        return Contrast(weights, baseline, "higher", "lower")
