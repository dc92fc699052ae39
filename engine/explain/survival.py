"""Kaplan-Meier curves and a log-rank test, by out-of-fold call."""

import re
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from markerloom.engine.data.columns import as_numbers
from markerloom.engine.data.design import Design
from markerloom.engine.explain.p_values import SMALLEST_P
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.outcomes.survival.metrics import kaplan_meier
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.outcomes.survival.reading import gdc_follow_up
from markerloom.engine.outcomes.words import NO_CALL

FEWEST_IN_A_GROUP = 5

# Codes for an event and for its absence. 1 and 2 do not say which is which, so they are not among them.
_WORDS = r"(\d: ?)?(dead|deceased)", r"(\d: ?)?(alive|living|censored)"
_DIGITS = (
    rf"{_WORDS[0]}|(?!{_WORDS[1]}$)1(\.0)?(:.*)?",
    rf"{_WORDS[1]}|(?!{_WORDS[0]}$)0(\.0)?(:.*)?",
)
_ANSWERS = f"{_DIGITS[0]}|true|yes", f"{_DIGITS[1]}|false|no"

_UNIT = r"[ _.]?(time|days|months|years)"
_SURVIVAL = r"(overall[ _.])?survival"
_FOLLOWED = rf"({_SURVIVAL}|follow[ _.-]?up|fu){_UNIT}"
_ENDPOINTS = ("os", "pf[is]", "df[is]", "rfs", "dss")
# The time's column, the event's, and the codes that are clear under that name: "yes" is clear under `death` and not
# under `OS`, and 1 is clear under `OS` and not under `status`. The names are Xena's, cBioPortal's and people's own.
_FOLLOW_UP = [
    *(
        (kind + _UNIT, kind + ending, codes)
        for kind in _ENDPOINTS
        for ending, codes in [(r"[ _.]?event", _ANSWERS), (r"([ _.]?status)?", _DIGITS)]
    ),
    (_FOLLOWED, rf"({_SURVIVAL}[ _.]?)?event|dead|death", _ANSWERS),
    (_FOLLOWED, rf"{_SURVIVAL}[ _.]?status", _DIGITS),
    (_FOLLOWED, r"(vital[ _.])?status", _WORDS),
    ("time", "event", _ANSWERS),
]


def names_follow_up(column: str) -> bool:
    """Whether a time's name alone says that it is follow-up, as `os_days` does and `days` does not."""
    return _matches(f"{_FOLLOWED}|({'|'.join(_ENDPOINTS)}){_UNIT}", column)


def follow_up(samples: pd.DataFrame) -> pd.DataFrame | None:
    """`time` and `event` for the samples that have both, with their sources as `column` and `event_column`."""
    for time_name, event_name, codes in _FOLLOW_UP:
        named = ([name for name in samples if _matches(pattern, name)] for pattern in (time_name, event_name))
        for column, event_column in product(*named):
            time, events = as_numbers(samples[column]), samples[event_column].dropna()
            happened, censored = (np.array([_matches(code, text) for text in events], bool) for code in codes)
            if time is not None and len(events) and (happened | censored).all():
                table = pd.DataFrame({"time": time[events.index], "event": happened})
                return table[table["time"] >= 0].assign(column=column, event_column=event_column)
    return None


def follow_up_of(outcome: Outcome, samples: pd.DataFrame, design: Design) -> pd.DataFrame | None:
    """Return follow-up in the form of `follow_up`: the outcome itself if it is survival, or else any that is clear."""
    if not isinstance(outcome, Survival):
        return follow_up(samples)
    time, event = (source.name for source in design.outcome_sources(samples))
    table = pd.DataFrame({"time": outcome.time, "event": outcome.event}, samples.index)[outcome.known]
    return table.assign(column=outcome.unit or time, event_column=event)


def suggested_follow_up(samples: pd.DataFrame) -> tuple[str, str] | None:
    """Return the columns of time and event, where their names show them."""
    found = follow_up(samples)
    return (
        tuple(found[["column", "event_column"]].iloc[0]) if found is not None and len(found) else gdc_follow_up(samples)
    )


def _matches(pattern: str, text: object) -> bool:
    return re.fullmatch(pattern, str(text), re.IGNORECASE) is not None


def survival_table(patients: pd.DataFrame) -> pd.DataFrame | None:
    """From each patient's `follow_up` and `call`: the curves of those called, with the log-rank p on each row."""
    patients = patients[patients["call"] != NO_CALL]
    patients = patients[patients.groupby("call")["time"].transform("size") >= FEWEST_IN_A_GROUP]
    if patients["call"].nunique() < 2 or not patients["event"].any():
        return None
    events = patients.pivot_table("event", "time", "call", "sum", fill_value=0).astype(float)
    leaving = patients.pivot_table("event", "time", "call", "size", fill_value=0)
    at_risk = leaving[::-1].cumsum()[::-1]
    curves = [
        kaplan_meier(part["time"].to_numpy(), part["event"].to_numpy(bool)).assign(call=call, patients=len(part))
        for call, part in patients.groupby("call")
    ]
    return pd.concat(curves).assign(
        **patients.filter(["column", "event_column"]).iloc[0],
        log_rank_p=max(log_rank(events.to_numpy(), at_risk.to_numpy(float)), SMALLEST_P),
    )


def log_rank(events: np.ndarray, at_risk: np.ndarray) -> float:
    """Both are shaped (times, groups)."""
    deaths, total = events.sum(axis=1, keepdims=True), at_risk.sum(axis=1, keepdims=True)
    shares = at_risk / total
    excess = (events - deaths * shares).sum(axis=0)
    weighted = deaths * (total - deaths) / np.maximum(total - 1, 1) * shares
    covariance = np.diag(weighted.sum(axis=0)) - weighted.T @ shares
    return float(chdtrc(len(excess) - 1, excess[1:] @ np.linalg.pinv(covariance[1:, 1:]) @ excess[1:]))
