"""The model that turns a panel's few features into predictions."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, PositiveFloat, model_validator

from markerloom.engine.core.arrays import Flags, Floats

# Never zero, so that even a useless panel still ranks samples.
INVERSE_TEMPERATURES = (0.02, 8.0)


class FinalModel(BaseModel, frozen=True, allow_inf_nan=False):
    """A linear model on standardised features, with a row of `weights` and an intercept for each output.

    Its scores are multiplied by `inverse_temperature`, which calibration sets. A kind of outcome whose predictions
    are not the scores themselves has a subclass.
    """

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
        """Return scores shaped (samples, outputs). A removed feature takes its training mean."""
        x = self.standardised(values) if removed is None else self.standardised(values) * ~removed
        # A sum along each row gives a sample the same bits alone as in a batch, which a matrix product would not.
        sums = (np.ascontiguousarray(x)[:, None] * np.array(self.weights)).sum(axis=2)
        return self.inverse_temperature * (sums + self.intercepts)

    def link(self, scores: Floats) -> Floats:
        """Turn scores into predictions."""
        return scores

    def predict(self, values: Floats) -> Floats:
        return self.link(self.scores(values))
