"""Kaplan-Meier curves, and scores of risks that allow for censoring."""

from typing import Literal

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats


def kaplan_meier(time: Floats, event: Flags) -> pd.DataFrame:
    """Return the curve at each distinct time, with Greenwood's 95% band on the log-log scale."""
    times, places, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events, at_risk = np.bincount(places, event), leaving[::-1].cumsum()[::-1]
    surviving = (1 - events / at_risk).cumprod()
    variance = (events / (at_risk * np.maximum(at_risk - events, 1))).cumsum()
    widening = np.exp(1.96 * np.sqrt(variance) / -np.log(surviving.clip(1e-12, 1 - 1e-12)))
    curve = {"surviving": surviving, "low": surviving**widening, "high": surviving ** (1 / widening)}
    return pd.DataFrame({"time": times, "at_risk": at_risk} | curve)


def surviving_at(time: Floats, event: Flags, when: Floats | float, side: Literal["left", "right"] = "right") -> Floats:
    """Return the Kaplan-Meier estimate at `when`, or with `side` "left", just before it."""
    curve = kaplan_meier(time, event)
    return np.r_[1, curve["surviving"]][np.searchsorted(curve["time"], when, side)]


def comparable(time: Floats, event: Flags) -> Flags:
    """Mark the pairs, shaped (events, samples), in which the first is known to have had the event sooner."""
    return (time[event, None] < time) | ((time[event, None] == time) & ~event)


def concordance(time: Floats, event: Flags, risks: Floats, weights: Floats | float = 1) -> float:
    """Return Harrell's C, or with `weights` on the pairs, a relative of it. Equal risks count half."""
    pairs = comparable(time, event) * weights
    total = pairs.sum()
    return float(0.5 + (pairs * np.sign(risks[event, None] - risks)).sum() / (2 * total)) if total else np.nan


def case_and_control_weights(time: Floats, event: Flags, uncensored: Floats, horizon: float) -> tuple[Floats, Floats]:
    """Return how much each sample counts as having had the event by the horizon, and as free of it then.

    `uncensored` is each one's chance of still being followed at its own time or at the horizon, whichever is first.
    """
    return (event & (time <= horizon)) / uncensored, (time > horizon) / uncensored


def time_auc(risks: Floats, cases: Floats, controls: Floats) -> float:
    """Return the AUC of risks between weighted cases and controls; NaN if either is absent."""
    total = cases.sum() * controls.sum()
    return float(0.5 + cases @ np.sign(risks[:, None] - risks) @ controls / (2 * total)) if total else np.nan
