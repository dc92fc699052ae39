"""Kaplan-Meier curves and a log-rank test, by out-of-fold call."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from markerloom.engine.annotations import as_numbers

# Pairs of columns for the time and the event, as Xena, cBioPortal and people name them.
_FOLLOW_UP = [
    (rf"{kind}[ _.]?(time|days|months|years)", rf"{kind}([ _.]?(event|status))?")
    for kind in ("os", "pf[is]", "df[is]", "rfs", "dss")
] + [
    (
        r"((overall[ _.])?survival|follow[ _.-]?up|fu)?[ _.]?(time|days|months|years)",
        r"event|dead|death|(vital[ _.])?status",
    )
]
_HAPPENED = r"(?i)1(\.0)?(:.*)?|true|yes|dead|deceased"
_CENSORED = r"(?i)0(\.0)?(:.*)?|false|no|alive|living|censored"
FEWEST_IN_A_GROUP = 5


def follow_up(samples: pd.DataFrame) -> pd.DataFrame | None:
    """`time` and `event` for the samples that have both, with the name of the time's `column`."""
    for patterns in _FOLLOW_UP:
        found = [samples.columns[samples.columns.astype("str").str.fullmatch(f"({p})", case=False)] for p in patterns]
        if all(map(len, found)) and (time := as_numbers(samples[found[0][0]])) is not None:
            events = samples[found[1][0]]
            happened = events.str.fullmatch(_HAPPENED)
            # Codes such as 1 and 2 do not say which is the event.
            if (happened | events.str.fullmatch(_CENSORED)).sum() == events.count():
                return pd.DataFrame({"time": time, "event": happened, "column": found[0][0]})[
                    events.notna() & (time >= 0)
                ]
    return None


def survival_table(patients: pd.DataFrame) -> pd.DataFrame | None:
    """From one row for each patient with `time`, `event` and `call`: the curves, with the log-rank p on each row."""
    patients = patients[patients.groupby("call")["time"].transform("size") >= FEWEST_IN_A_GROUP]
    if patients["call"].nunique() < 2 or not patients["event"].any():
        return None
    events = patients.pivot_table("event", "time", "call", "sum", fill_value=0).astype(float)
    leaving = patients.pivot_table("event", "time", "call", "size", fill_value=0)
    at_risk = leaving[::-1].cumsum()[::-1]
    surviving = (1 - events / at_risk).cumprod().where(leaving > 0).stack().dropna().rename("surviving").reset_index()
    return surviving.assign(
        patients=surviving["call"].map(leaving.sum()),
        column=patients["column"].iloc[0],
        log_rank_p=log_rank(events.to_numpy(), at_risk.to_numpy(float)),
    )


def log_rank(events: np.ndarray, at_risk: np.ndarray) -> float:
    """Both are shaped (times, groups)."""
    deaths, total = events.sum(axis=1, keepdims=True), at_risk.sum(axis=1, keepdims=True)
    shares = at_risk / total
    excess = (events - deaths * shares).sum(axis=0)
    weighted = deaths * (total - deaths) / np.maximum(total - 1, 1) * shares
    covariance = np.diag(weighted.sum(axis=0)) - weighted.T @ shares
    return float(chdtrc(len(excess) - 1, excess[1:] @ np.linalg.pinv(covariance[1:, 1:]) @ excess[1:]))
