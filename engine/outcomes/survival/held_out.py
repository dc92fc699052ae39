"""The scores and charts of held-out risks at a horizon, and over time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats, Ints
from markerloom.engine.outcomes.decision import decision_table
from markerloom.engine.outcomes.survival.metrics import (
    case_and_control_weights,
    concordance,
    kaplan_meier,
    surviving_at,
    time_auc,
)

_BINS, _TIMES, _FEWEST_EVENTS = 4, 12, 5


@dataclass(frozen=True)
class HeldOut:
    """All held-out samples together, with the fold of each and its predicted chance of the event by the horizon.

    Risks are compared only within a fold, since each fold has its own model.
    """

    time: Floats
    event: Flags
    risks: Floats
    chances: Floats
    folds: Ints
    horizon: float

    def _uncensored(self, horizon: float) -> Floats:
        just_before = surviving_at(self.time, ~self.event, self.time, "left")
        return np.where(self.time > horizon, surviving_at(self.time, ~self.event, horizon), just_before).clip(1e-3)

    def _weights(self, horizon: float) -> tuple[Floats, Floats]:
        return case_and_control_weights(self.time, self.event, self._uncensored(horizon), horizon)

    def _mean_of_folds(self, score: Callable[[Flags], float]) -> float | None:
        scores = [each for fold in np.unique(self.folds) if not np.isnan(each := score(self.folds == fold))]
        return float(np.mean(scores)) if scores else None

    def auc(self, horizon: float) -> float | None:
        cases, controls = self._weights(horizon)
        return self._mean_of_folds(lambda rows: time_auc(self.risks[rows], cases[rows], controls[rows]))

    def metrics(self) -> dict[str, float | None]:
        (cases, controls), uncensored = self._weights(self.horizon), self._uncensored(self.horizon)

        def uno_c(rows: Flags) -> float:
            weights = (cases / uncensored)[rows & self.event, None]
            return concordance(self.time[rows], self.event[rows], self.risks[rows], weights)

        def brier(chances: Floats) -> float:
            return float((cases * (1 - chances) ** 2 + controls * chances**2).mean())

        return {
            "uno_c": self._mean_of_folds(uno_c),
            "auc_at_horizon": self.auc(self.horizon),
            "brier": brier(self.chances),
            "null_brier": brier(1 - surviving_at(self.time, self.event, self.horizon)),
        }

    def tables(self, limit: float) -> dict[str, pd.DataFrame]:
        """Return the charts' tables. `limit` is the last time at which enough patients are followed."""
        first = np.sort(self.time[self.event])[
            min(_FEWEST_EVENTS * len(np.unique(self.folds)) // 3, self.event.sum() // 4)
        ]
        times = np.linspace(min(first, limit), limit, _TIMES)
        bins = np.array_split(np.argsort(self.chances), min(_BINS, len(self.time)))
        observed = [1 - surviving_at(self.time[rows], self.event[rows], self.horizon) for rows in bins]
        return {
            "auc_over_time": pd.DataFrame({"time": times, "auc": np.array([self.auc(time) for time in times], float)}),
            "horizon_calibration": pd.DataFrame(
                {"predicted": [self.chances[rows].mean() for rows in bins], "observed": observed}
            ),
            "decision": decision_table(self.chances, *self._weights(self.horizon)),
            "cohort_curve": kaplan_meier(self.time, self.event).loc[
                lambda curve: curve["time"] <= limit, ["time", "surviving"]
            ],
        }
