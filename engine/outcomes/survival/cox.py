"""Cox's proportional hazards model, with Breslow's rule for ties."""

from typing import Self, cast

import numpy as np
import pandas as pd
from pydantic import BaseModel, NonNegativeFloat, PositiveFloat, model_validator
from scipy.special import ndtr

from markerloom.engine.core.arrays import Flags, Floats, Texts
from markerloom.engine.outcomes.final_model import FinalModel

RIDGE = 10
RISK_GROUPS = ("low risk", "intermediate risk", "high risk")
_MOST_STEPS = 30
_OPPOSITE_GROUP = 0.01


class RiskSets:
    """The samples in order of time, so that a sum over those still at risk is one cumulative sum."""

    def __init__(self, time: Floats, event: Flags) -> None:
        self.time, self.event, self.order = time, event, np.argsort(time, kind="stable")
        ordered = time[self.order]
        self.first, self.last = ordered.searchsorted(time), ordered.searchsorted(time, "right") - 1

    def at_risk(self, values: Floats) -> Floats:
        """Sum the values over the samples whose time is not before each one's."""
        return values[self.order][::-1].cumsum(axis=0)[::-1][self.first]

    def so_far(self, values: Floats) -> Floats:
        """Sum the values over the samples whose time is not after each one's."""
        return values[self.order].cumsum(axis=0)[self.last]

    def loss(self, risks: Floats) -> float:
        """Return minus the log partial likelihood."""
        risks = risks - risks.max()
        return float((np.log(self.at_risk(np.exp(risks)).clip(1e-300)) - risks)[self.event].sum())

    def expected_events(self, risks: Floats) -> Floats:
        weights = np.exp(risks - risks.max())
        return weights * self.so_far(self.event / self.at_risk(weights).clip(1e-300))

    def derivatives(self, x: Floats, risks: Floats) -> tuple[Floats, Floats]:
        """Return the gradient and the Hessian of the loss, for the weights of the columns of `x`."""
        weights, expected = np.exp(risks - risks.max())[:, None], self.expected_events(risks)
        means = (self.at_risk(weights * x) / self.at_risk(weights).clip(1e-300))[self.event]
        return x.T @ (expected - self.event), (x.T * expected) @ x - means.T @ means

    def solve(self, x: Floats, ridge: float = RIDGE) -> tuple[Floats, Floats]:
        """Return the weights that minimise the loss plus ridge / 2 times their squares, and the Hessian there."""

        def objective(weights: Floats) -> float:
            return self.loss(x @ weights) + ridge / 2 * weights @ weights

        weights = np.zeros(x.shape[1])
        for _ in range(_MOST_STEPS):
            gradient, hessian = self.derivatives(x, x @ weights)
            gradient, hessian = gradient + ridge * weights, hessian + ridge * np.eye(len(weights))
            step, before = np.linalg.solve(hessian, gradient), objective(weights)
            while objective(weights - step) > before + 1e-9:
                step /= 2
            weights = weights - step
            if gradient @ step < 1e-8:
                break
        return weights, hessian


class Baseline(BaseModel, frozen=True, allow_inf_nan=False):
    """The cumulative hazard at a risk of 0, on even steps of time so that it shows no patient's own.

    Attributes:
        errors: The standard error of each hazard's logarithm.
        slope_error: That of the factor on the risks, as a share of it.
        centre: The risk at which the factor's error has no effect.
        cutoffs: The risks that part the training patients into thirds.
    """

    times: list[PositiveFloat]
    hazards: list[PositiveFloat]
    errors: list[PositiveFloat]
    slope_error: PositiveFloat
    centre: float
    cutoffs: tuple[float, float]

    @model_validator(mode="after")
    def _has_matching_parts(self) -> Self:
        if not 0 < len(self.times) == len(self.hazards) == len(self.errors) or self.cutoffs[0] > self.cutoffs[1]:
            raise ValueError("The parts of the baseline do not fit together.")
        return self

    @classmethod
    def fit(cls, sets: RiskSets, risks: Floats, times: Floats) -> Baseline:
        """Estimate it from the risks that models gave to samples they had not seen."""
        weights = np.exp(risks)
        steps = (sets.event / sets.at_risk(weights)) * (sets.time <= times[:, None])
        # Before the first event, half of one keeps the hazard from being certainly zero.
        hazards = np.maximum(steps.sum(axis=1), 0.5 / weights.sum())
        errors = np.sqrt(np.square(steps).sum(axis=1)) / hazards
        information = sets.derivatives(risks[:, None], risks)[1].item()
        return cls(
            times=times.tolist(),
            hazards=hazards.tolist(),
            errors=np.where(errors > 0, errors, np.sqrt(2)).tolist(),
            slope_error=max(information, 1e-12) ** -0.5,
            centre=risks[sets.event].mean() if sets.event.any() else 0,
            cutoffs=(np.quantile(risks, 1 / 3).round(4), np.quantile(risks, 2 / 3).round(4)),
        )

    def event_free(self, risks: Floats, times: Floats) -> Floats:
        """Return the probability of no event and its 95% limits, shaped (3, samples, times)."""
        logs = np.log(np.interp(times, self.times, self.hazards)) + risks[:, None]
        errors = np.hypot(np.interp(times, self.times, self.errors), self.slope_error * (risks[:, None] - self.centre))
        return np.exp(-np.exp((logs + 1.96 * errors * np.array([0, 1, -1])[:, None, None]).clip(max=50)))


class Cox(FinalModel, frozen=True):
    """The score is a risk: the log of the hazard ratio to the average training patient.

    Once calibrated it has a `baseline`, and also predicts the chance of no event by the `horizon`, in this `unit`.
    At another laboratory, all risks may be off by the standard error `level_error`.
    """

    horizon: PositiveFloat
    unit: str
    baseline: Baseline | None = None
    level_error: NonNegativeFloat = 0

    @model_validator(mode="after")
    def _keeps_within_the_follow_up(self) -> Self:
        if self.baseline and self.horizon > self.baseline.times[-1]:
            raise ValueError("The horizon lies past the follow-up.")
        return self

    def link(self, scores: Floats) -> Floats:
        if self.baseline is None:
            return scores
        return np.hstack([scores, *self.baseline.event_free(scores[:, 0], np.array([self.horizon]))])

    def with_level_error(self, error: float) -> Self:
        baseline = cast(Baseline, self.baseline)
        errors = np.hypot(baseline.errors, error).tolist()
        return self.model_copy(
            update={"baseline": baseline.model_copy(update={"errors": errors}), "level_error": error}
        )

    def is_clear(self, predictions: Floats) -> Flags:
        """Tell whether, under the level's error, each group is likelier than not and its opposite most unlikely."""
        if not self.level_error:
            return super().is_clear(predictions)
        cutoffs, risks = cast(Baseline, self.baseline).cutoffs, predictions[:, :1]
        chances = np.diff(ndtr((np.array([-np.inf, *cutoffs, np.inf]) - risks) / self.level_error))
        rows, groups = np.arange(len(risks)), np.searchsorted(cutoffs, risks[:, 0])
        return (chances[rows, groups] >= 0.5) & ((groups == 1) | (chances[rows, 2 - groups] <= _OPPOSITE_GROUP))

    def calls(self, predictions: Floats) -> Texts:
        return np.array(RISK_GROUPS, object)[np.searchsorted(cast(Baseline, self.baseline).cutoffs, predictions[:, 0])]

    def columns(self, predictions: Floats) -> dict[str, Floats]:
        return dict(zip(["risk", "event_free", "event_free_low", "event_free_high"], predictions.T, strict=True))

    def sample_tables(self, predictions: Floats, samples: pd.Index) -> dict[str, pd.DataFrame]:
        baseline = cast(Baseline, self.baseline)
        curves = baseline.event_free(predictions[:, 0], np.array(baseline.times)).reshape(3, -1).round(4)
        rows = {"sample": samples.repeat(len(baseline.times)), "time": np.tile(baseline.times, len(samples))}
        return {"own_curves": pd.DataFrame(rows | dict(zip(["surviving", "low", "high"], curves, strict=True)))}
