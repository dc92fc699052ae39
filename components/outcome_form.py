"""Choosing the outcome, on every page that asks for one."""

from collections.abc import Callable
from typing import Any

import dash_bootstrap_components as dbc
import pandas as pd
from dash.development.base_component import Component

from markerloom.components.cards import field, select
from markerloom.engine.core.errors import InputError
from markerloom.engine.data.columns import as_numbers
from markerloom.engine.data.design import Design
from markerloom.engine.design.annotations import label_columns, likely_outcomes
from markerloom.engine.explain.survival import suggested_follow_up
from markerloom.engine.outcomes.continuous import is_continuous
from markerloom.engine.workspace.cohorts import StoredCohort

SURVIVAL, UNCHOSEN = "(survival)", "(none)"
FOLLOW_UP = ("time", "event", "horizon")
_MOST_STATUSES = 6


def outcome_choices(samples: pd.DataFrame) -> dict[str, str]:
    """Return the columns that could be the outcome, and survival where there could be a time and an event."""
    survival = {SURVIVAL: "Survival"} if _times(samples) and _events(samples) else {}
    return survival | {name: name for name in label_columns(samples)}


def usual_outcome(cohort: StoredCohort) -> str | None:
    """Return the outcome to start from, where only one is likely. A follow-up's two columns count as one."""
    if cohort.overview.pooled:
        return chosen_outcome(cohort.overview.pooled)
    follow_up = suggested_follow_up(cohort.samples) or ()
    likely = {SURVIVAL if name in follow_up else name for name in likely_outcomes(cohort.samples)}
    if SURVIVAL in likely:
        # Beside a follow-up, other numbers are clinical measures.
        likely = {name for name in likely if name == SURVIVAL or not is_continuous(cohort.samples[name])}
    return likely.pop() if len(likely) == 1 else None


def outcome_select(identifier: Any, samples: pd.DataFrame, outcome: str | None) -> Component:
    """Return the menu of outcomes, which asks for one unless `outcome` is among them."""
    choices = outcome_choices(samples)
    return select(identifier, choices if outcome in choices else {UNCHOSEN: "Choose an outcome"} | choices, outcome)


def chosen_outcome(design: Design) -> str | None:
    return SURVIVAL if design.time else design.label


def design_of(samples: pd.DataFrame, outcome: str | None) -> dict[str, Any]:
    """Return the fields of a design that stand for this choice, as far as the columns' names tell."""
    if outcome != SURVIVAL:
        return {"label": outcome}
    return dict(zip(FOLLOW_UP, suggested_follow_up(samples) or (), strict=False))


def follow_up_fields(samples: pd.DataFrame, design: Design, identifier: Callable[[str], Any]) -> list[Component]:
    """Return the controls named in `FOLLOW_UP`. Columns are chosen beforehand only where their names are clear."""
    given = design if design.time else Design(**design_of(samples, SURVIVAL))
    events = {UNCHOSEN: "Choose a column"}
    for name in _events(samples):
        values = sorted(samples[name].dropna().unique())
        events |= {name: name} | {f"{name}={value}": f"{name}, where it is {value}" for value in values}
    events |= {given.event: given.event} if given.event and given.event not in events else {}
    times = {UNCHOSEN: "Choose a column"} | {name: name for name in _times(samples)}
    horizon = dbc.Input(id=identifier("horizon"), value=f"{given.horizon or ''}", placeholder="From the follow-up")
    return [
        field("Time", select(identifier("time"), times, given.time)),
        field("Event", select(identifier("event"), events, given.event)),
        field("Horizon, in the time's unit", horizon),
    ]


def outcome_values(outcome: str, follow_up: dict[str, str | None]) -> dict[str, Any]:
    """Return the fields of a request from the chosen outcome and the controls of `follow_up_fields`."""
    if outcome == UNCHOSEN:
        raise InputError("Choose the outcome first.")
    if outcome != SURVIVAL:
        return {"label": outcome}
    typed = {name: text for name, value in follow_up.items() if (text := (value or "").strip()) not in ("", UNCHOSEN)}
    if not typed.keys() >= {"time", "event"}:
        raise InputError("Choose the columns of the time and of the event.")
    return typed


def _times(samples: pd.DataFrame) -> list[str]:
    return [name for name, values in samples.items() if values.nunique() > 2 and as_numbers(values) is not None]


def _events(samples: pd.DataFrame) -> list[str]:
    return [name for name, values in samples.items() if 0 < values.nunique() <= _MOST_STATUSES]
