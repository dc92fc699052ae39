"""A time for each sample, at which it had the event or was last seen without it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markerloom.engine.core.arrays import Flags, Floats, Ints
from markerloom.engine.core.errors import InputError
from markerloom.engine.data.design import Design
from markerloom.engine.outcomes.base import UNKNOWN, Groups, Outcome, Scored, standardised_columns
from markerloom.engine.outcomes.final_model import FinalModel, best_factor
from markerloom.engine.outcomes.survival.cox import Baseline, Cox, RiskSets
from markerloom.engine.outcomes.survival.held_out import HeldOut
from markerloom.engine.outcomes.survival.metrics import comparable, concordance
from markerloom.engine.outcomes.survival.reading import DAYS, read_follow_up
from markerloom.engine.outcomes.survival.words import SurvivalWords, time_in_words

FEWEST_EVENTS = 5
# Nothing is said of times at which fewer patients than this, or than a quarter of a small cohort, are still followed.
FEWEST_FOLLOWED = 10
_STEPS = 24
_ROUND_YEARS = np.array([0.25, 0.5, 1, 2, 3, 5])


@dataclass(frozen=True)
class Survival(Outcome):
    """`time` is missing where the outcome is unknown. Chances are given at the `horizon`, never past the `limit`."""

    time: Floats
    event: Flags
    horizon: float
    limit: float
    unit: str = ""

    kind = "survival"
    by_sample = ("time", "event")
    words = SurvivalWords()
    final_model = Cox

    @classmethod
    def of(cls, time: ArrayLike, event: ArrayLike, unit: str = "", horizon: float | None = None) -> Self:
        """Return the outcome, by default with a round horizon at which a good part of the patients are followed."""
        time, event = np.asarray(time, float), np.asarray(event, bool)
        if not len(ordered := np.sort(time[~np.isnan(time)])):
            raise InputError("No sample has both a time above zero and a status.")
        limit = _rounded_down(ordered[-max(1, min(FEWEST_FOLLOWED, len(ordered) // 4))])
        if horizon is None:
            usual = min(_rounded_down(np.quantile(ordered, 0.75)), limit)
            rounds = (_ROUND_YEARS * DAYS["years"] / DAYS[unit]).round(2) if unit else np.zeros(0)
            horizon = float(rounds[rounds <= usual].max(initial=0)) or usual
        elif horizon > limit:
            raise InputError(
                f"Too few patients are followed to {time_in_words(horizon, unit)}. Give a horizon of at most {limit:g}."
            )
        return cls(time, event, horizon, limit, unit)

    @classmethod
    def read(cls, samples: pd.DataFrame, design: Design, notes: list[str]) -> Self | None:
        if design.time is None and design.event is None and design.horizon is None:
            return None
        if design.time is None or design.event is None:
            raise InputError("Survival needs both --time COLUMN and --event COLUMN.")
        if design.label or design.stages or design.drop or design.merge or design.positive:
            raise InputError("Survival has no classes. Give either --time and --event, or --label and its options.")
        return cls.of(*read_follow_up(samples, design.time, design.event, notes), design.horizon)

    def for_model(self, model: FinalModel, notes: list[str]) -> Self:
        trained = cast(Cox, model)
        factor = DAYS[self.unit] / DAYS[trained.unit] if self.unit and trained.unit else 1
        if factor != 1:
            notes.append(f"Converted the times from {self.unit} to the panel's {trained.unit}.")
        horizon, limit = trained.horizon, factor * self.limit
        if not (self.unit and trained.unit) or horizon > limit:
            notes.append(
                "No score is given at the panel's horizon, as the follow-up ends sooner or its unit is not known."
            )
            horizon = np.nan
        return replace(self, time=factor * self.time, horizon=horizon, limit=limit, unit=trained.unit)

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.time)

    @cached_property
    def codes(self) -> Ints:
        codes = np.unique(np.nan_to_num(self.time) + 1j * self.event, return_inverse=True)[1]
        return np.where(self.known, codes, UNKNOWN)

    @cached_property
    def _sets(self) -> RiskSets:
        return RiskSets(self.time, self.event)

    @cached_property
    def targets(self) -> Floats:
        """Gehan's scores: how many patients each is known to precede, less how many it is known to outlast.

        They weigh pairs as the C-index does, and choose better genes than martingale residuals.
        """
        preceded = self._sets.at_risk(np.ones(len(self))) * self.event
        return standardised_columns((preceded - self._sets.so_far(self.event))[:, None])

    @cached_property
    def groups(self) -> Groups:
        labels = np.full(len(self), UNKNOWN)
        labels[self.known] = self[self.known].targets[:, 0] <= 0
        return Groups(np.array(["early event", "late or no event"], object), labels)

    @property
    def strata(self) -> Ints:
        return self._even_shares(self.event.astype(int))

    def fault(self) -> str:
        has_order = self.event.any() and np.ptp(self[self.known].targets) > 0
        return "" if has_order else "has no event that another patient is known to outlast."

    def shortage(self, patients: Ints) -> str:
        events, count = (len(np.unique(patients[rows])) for rows in (self.event, self.known))
        if events >= FEWEST_EVENTS:
            return f"the follow-up {self.fault()}" if self.fault() else super().shortage(patients)
        return f"{events} of the {count} patients had the event, too few to validate. It takes {FEWEST_EVENTS} events."

    def known_columns(self) -> dict[str, Any]:
        return {"event": np.where(self.known, self.event, np.nan), "time": self.time}

    def described(self) -> str:
        return f"{self.event.sum()} events, {(self.known & ~self.event).sum()} censored"

    def sizes(self, levels: Ints | None = None) -> Floats:
        """Return the number of events that would give a C-index of a half this precision, were censoring light."""
        pairs = comparable(self.time, self.event) * self._pair_weights(levels)
        scores = -pairs.sum(axis=0)
        scores[self.event] += pairs.sum(axis=1)
        return np.array([pairs.sum() ** 2 / max(scores @ scores, 1e-12)])

    def sizes_in_words(self) -> str:
        return f"{self.event.sum()} events among {len(self)} patients"

    def _pair_weights(self, levels: Ints | None) -> Floats | float:
        if levels is None:
            return 1.0
        return (levels[self.event, None] == levels) / (np.bincount(levels)[levels] + 1)

    def fit(self, values: Floats) -> Cox:
        def solve(standardised: Floats) -> tuple[Floats, Floats]:
            return self._sets.solve(standardised)[0][None], np.zeros(1)

        return Cox.fit(values, solve, kind=self.kind, horizon=self.horizon, unit=self.unit)

    def loss(self, scores: Floats) -> float:
        return self._sets.loss(scores[:, 0])

    def residuals(self, scores: Floats) -> Floats:
        """Return martingale residuals."""
        return (self.event - self._sets.expected_events(scores[:, 0]))[:, None]

    def calibrated(self, model: FinalModel, held_out: Scored[Self] | None) -> FinalModel:
        model = super().calibrated(model, held_out)
        outcome, scores = held_out or (self, np.zeros((len(self), 1)))
        times = np.union1d(np.linspace(0, self.limit, _STEPS + 1)[1:], self.horizon)
        baseline = Baseline.fit(outcome._sets, model.inverse_temperature * scores[:, 0], times)
        return model.model_copy(update={"baseline": baseline})

    def tempered(self, model: FinalModel, predictions: Floats) -> FinalModel:
        factor = min(best_factor(lambda factor: self.loss(factor * predictions)), 1)
        baseline = cast(Baseline, cast(Cox, model).baseline)
        cutoffs = tuple(factor * cutoff for cutoff in baseline.cutoffs)
        refitted = Baseline.fit(self._sets, factor * predictions[:, 0], np.array(baseline.times))
        # Repeats hold each patient several times, which must not narrow the intervals.
        kept = {"cutoffs": cutoffs, "errors": baseline.errors, "slope_error": baseline.slope_error / factor}
        changes = {
            "inverse_temperature": factor * model.inverse_temperature,
            "baseline": refitted.model_copy(update=kept),
        }
        return model.model_copy(update=changes)

    def score(self, predictions: Floats) -> float:
        return concordance(self.time, self.event, predictions[:, 0])

    def score_within(self, levels: Ints, predictions: Floats) -> float:
        score = concordance(self.time, self.event, predictions[:, 0], self._pair_weights(levels))
        return self.chance if np.isnan(score) else score

    @staticmethod
    def variance(score: Floats | float, sizes: Floats) -> Floats:
        return np.asarray(score * (1 - score) / (3 * max(sizes[0], 1e-6)))

    def _held_out(self, parts: Sequence[Scored[Self]]) -> HeldOut | None:
        outcome, predictions = self.pooled(parts)
        if predictions.shape[1] == 1 or np.isnan(self.horizon):
            return None
        folds = np.arange(len(parts)).repeat([len(part) for part, _ in parts])
        return HeldOut(outcome.time, outcome.event, predictions[:, 0], 1 - predictions[:, 1], folds, self.horizon)

    def metrics(self, parts: Sequence[Scored[Self]]) -> dict[str, Any]:
        held_out = self._held_out(parts)
        return {"horizon": self.horizon, "unit": self.unit} | held_out.metrics() if held_out else {}

    def tables(self, parts: Sequence[Scored[Self]]) -> dict[str, pd.DataFrame]:
        return held_out.tables(self.limit) if (held_out := self._held_out(parts)) else {}

    def effects(self, values: pd.DataFrame, covariates: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Return hazard ratios: each feature's beside the clinical terms, and theirs beside each other."""

        def limits(*columns: pd.Series | pd.DataFrame) -> Floats:
            weights, hessian = self._sets.solve(np.column_stack(columns).astype(float), ridge=1e-3)
            return weights[:, None] + np.outer(np.sqrt(np.diag(np.linalg.inv(hessian))), [0, -1.96, 1.96])

        rows = [(name, False, *limits(column, covariates)[0]) for name, column in values.items()]
        if not covariates.empty:
            rows += [(name, True, *row) for name, row in zip(covariates, limits(covariates), strict=True)]
        table = pd.DataFrame(rows, columns=["term", "is_clinical", "ratio", "low", "high"])
        table[["ratio", "low", "high"]] = np.exp(table[["ratio", "low", "high"]].clip(-20, 20))
        return {"hazard_ratios": table}


def _rounded_down(time: float) -> float:
    """Round down to two significant digits."""
    step = 10 ** (np.floor(np.log10(time)) - 1)
    return float(f"{np.floor(time / step + 1e-9) * step:.2g}")
