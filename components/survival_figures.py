"""Figures of follow-up: Kaplan-Meier curves, hazard ratios, scores over time and one patient's curve."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from markerloom.components.figures import Figure, Trace, axis, category_axis, figure, guide, line, plain
from markerloom.components.palette import ACCENT, NEUTRAL, see_through
from markerloom.components.validation_figures import UNIT_RANGE, intervals
from markerloom.engine.outcomes.survival.outcome import FEWEST_FOLLOWED
from markerloom.engine.outcomes.survival.reading import DAYS
from markerloom.engine.runs.summary import Summary

_FREE = "Free of the event"


def time_axis(unit: str, last: float) -> dict[str, Any]:
    """Return an axis with round ticks, which are years where the follow-up is that long."""
    year = DAYS["years"] / DAYS[unit] if unit in DAYS else np.inf
    size, name = (year, "years") if last > 3 * year else (1, unit)
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(max(last, 1e-9) / size / 8))
    ticks = np.arange(0, last / size + 1e-9, steps[last / size / steps <= 8][0])
    labels = {"tickvals": (ticks * size).tolist(), "ticktext": [f"{tick:g}" for tick in ticks]}
    return axis(f"Time ({name})" if name else "Time", range=[-0.04 * last, 1.02 * last], zeroline=False, **labels)


def _curve(curve: pd.DataFrame, name: str, colour: str, shape: str, dash: str = "solid") -> list[Trace]:
    """Return a curve that starts from 100%, on its band if the table has one."""

    def trace(column: str, **options: Any) -> Trace:
        drawn = line([0, *curve["time"]], [1, *curve[column]], name, colour, dash, mode="lines", legendgroup=name)
        return drawn | {"line": drawn["line"] | {"shape": shape}} | options

    if "low" not in curve:
        return [trace("surviving")]
    edge = {"line": {"width": 0, "shape": shape}, "showlegend": False, "hoverinfo": "skip"}
    filled = trace("high", fill="tonexty", fillcolor=see_through(colour), **edge)
    return [trace("low", **edge), filled, trace("surviving")]


def _last_worth_drawing(table: pd.DataFrame) -> float:
    """Return the last time at which enough patients are at risk. A curve's tail rests on one or two of them."""
    if "at_risk" not in table:
        return table["time"].max()
    at_risk = table.pivot(index="time", columns="call", values="at_risk").bfill().sum(axis="columns")
    return at_risk.index[at_risk >= min(FEWEST_FOLLOWED, at_risk.iloc[0] / 10)].max()


def kaplan_meier(table: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """Draw each call's curve and, below them, how many of its patients are still at risk."""
    colours = {**colours, **{call: NEUTRAL for call in table["call"] if call not in colours}}
    groups = {call: part for call in colours if len(part := table[table["call"] == call])}
    times = time_axis(table["column"].iloc[0], _last_worth_drawing(table))
    traces = [
        trace
        for call, part in groups.items()
        for trace in _curve(part, f"{call} ({part['patients'].iloc[0]})", colours[call], "hv")
    ]
    free = axis(_FREE, range=UNIT_RANGE, tickformat=".0%")
    if "at_risk" not in table:
        return figure(traces, times, free)
    ticks, share = times["tickvals"], min(0.075 * len(groups), 0.4)
    for call, part in groups.items():
        counts = np.r_[part["at_risk"], 0][part["time"].searchsorted(ticks)].tolist()
        row = {"x": ticks, "y": [plain(call)] * len(ticks), "text": counts, "yaxis": "y2", "mode": "text"}
        traces.append({"type": "scatter", "showlegend": False, "hoverinfo": "skip", "cliponaxis": False} | row)
    at_risk = category_axis("At risk", domain=[0, share], range=[len(groups) - 0.5, -0.5], dtick=1)
    return figure(
        traces, times | {"anchor": "y2", "showgrid": False}, free | {"domain": [share + 0.04, 1]}, yaxis2=at_risk
    )


def cohort_curve(curve: pd.DataFrame, unit: str) -> Figure:
    free = axis(_FREE, range=UNIT_RANGE, tickformat=".0%")
    return figure(_curve(curve, "The cohort", ACCENT, "hv"), time_axis(unit, curve["time"].max()), free)


def own_curve(own: pd.DataFrame, cohort: pd.DataFrame, colour: str, summary: Summary) -> Figure:
    metrics = summary.validation.metrics
    traces = _curve(own, "This patient", colour, "linear") + _curve(cohort, "The cohort", NEUTRAL, "hv", "dot")
    return figure(
        traces,
        time_axis(metrics["unit"], own["time"].max()),
        axis(_FREE, range=UNIT_RANGE, tickformat=".0%"),
        shapes=[guide([metrics["horizon"]] * 2, [0, 1], yref="paper")],
    )


def auc_over_time(table: pd.DataFrame, unit: str) -> Figure:
    table = table.dropna()
    return figure(
        [line(table["time"], table["auc"], "AUC", ACCENT, hoverinfo="y")],
        time_axis(unit, table["time"].max() if len(table) else 1),
        axis("AUC", range=[min(0.4, table["auc"].min() - 0.02) if len(table) else 0.4, 1], hoverformat=".2f"),
        shapes=[guide([0, 1], [0.5, 0.5], xref="paper")],
    )


def horizon_calibration(table: pd.DataFrame) -> Figure:
    span = {"range": [0, min(1.02, 1.2 * table.max(axis=None))], "tickformat": ".0%"}
    return figure(
        [line(table["predicted"], table["observed"], "", ACCENT, hoverinfo="x+y")],
        axis("Predicted chance of the event", **span),
        axis("Observed", **span),
        shapes=[guide([0, 1], [0, 1])],
    )


def hazard_ratios(table: pd.DataFrame, summary: Summary) -> Figure:
    rows = {summary.marked(row.term): (row.low, row.ratio, row.high) for row in table.itertuples()}
    # A level with no event has a limit near infinity, which would squeeze the other rows into a line.
    ends = np.log10([min(table["low"].min(), 0.8), max(table["high"].max(), 1.25)]).clip(-1.3, 1.3) + np.array(
        [-0.03, 0.03]
    )
    ticks = [0.1, 0.2, 0.33, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10]
    across = axis("Hazard ratio", type="log", range=ends.tolist(), tickvals=ticks, hoverformat=".2f")
    return intervals(rows, across, 1, set(table["term"][table["is_clinical"]]))
