"""Figures of how well a panel did on held-out samples."""

from textwrap import shorten

import numpy as np
import pandas as pd

from markerloom.components.figures import Figure, axis, category_axis, dots, figure, guide, line, plain, plain_all
from markerloom.components.palette import ACCENT, NEUTRAL, SEQUENTIAL, SERIES_COLOURS, class_colours
from markerloom.engine.core.errors import joined
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.summary import Summary

_UNIT_RANGE = [-0.02, 1.02]


def _class_curves(table: pd.DataFrame, summary: Summary, titles: tuple[str, str], mode: str) -> Figure:
    """The table's columns are the class, x and y."""
    classes = list(summary.cohort.class_sizes)
    shown, colours = summary.words.curves_shown(summary.validation.metrics, classes), class_colours(classes)
    traces = [
        line(part.iloc[:, 1], part.iloc[:, 2], name, colours[name], mode=mode)
        for name, part in table.groupby("class")
        if name in shown
    ]
    axes = [axis(title, range=_UNIT_RANGE, tickformat=".0%") for title in titles]
    return figure(traces, *axes, shapes=[guide([0, 1], [0, 1])], showlegend=True)


def roc(table: pd.DataFrame, summary: Summary) -> Figure:
    return _class_curves(table, summary, ("False alarms", "Cases found"), "lines")


def calibration(table: pd.DataFrame, summary: Summary) -> Figure:
    return _class_curves(table, summary, ("Predicted probability", "Share truly in the class"), "lines+markers")


def survival(table: pd.DataFrame, classes: list[str]) -> Figure:
    colours, traces = class_colours(classes), []
    for (call, patients), part in table.groupby(["call", "patients"]):
        trace = line(
            [0, *part["time"]],
            [1, *part["surviving"]],
            f"{call} ({patients})",
            colours.get(call, NEUTRAL),
            mode="lines",
        )
        traces.append(trace | {"line": trace["line"] | {"shape": "hv"}})
    return figure(
        traces,
        axis(f"Time ({table['column'].iloc[0]})"),
        axis("Free of the event", range=_UNIT_RANGE, tickformat=".0%"),
    )


def confusion(table: pd.DataFrame) -> Figure:
    shares = table.pivot(index="class", columns="call", values="share")
    cells = {
        "type": "heatmap",
        "z": shares.to_numpy().tolist(),
        "x": plain_all(shares.columns),
        "y": plain_all(shares.index),
        "zmin": 0,
        "zmax": 1,
        "colorscale": SEQUENTIAL,
        "showscale": False,
        "texttemplate": "%{z:.0%}",
        "textfont": {"size": 15 if len(shares) < 5 else 11},
        "xgap": 3,
        "ygap": 3,
        "hoverinfo": "skip",
    }
    return figure([cells], category_axis("Called as"), category_axis("True class", autorange="reversed"))


def score_by_size(run: Run) -> Figure:
    parts = run.table("sizes").groupby("classifier", sort=False)
    traces = [
        line(part["size"], part[run.summary.words.key], name, colour)
        for (name, part), colour in zip(parts, SERIES_COLOURS, strict=False)
    ]
    chosen = guide([len(run.summary.panel)] * 2, [0, 1], yref="paper")
    sizes = axis(f"Number of {run.summary.unit}", type="log", tickvals=[1, 2, 3, 5, 10, 20, 50])
    return figure(traces, sizes, axis(f"Out-of-fold {run.summary.words.score}", hoverformat=".3f"), shapes=[chosen])


def against_chance(summary: Summary) -> Figure:
    validation, traces = summary.validation, []
    verdict, rows = summary.verdict, {}
    if verdict:
        shuffled = "Shuffled within strata" if verdict.within else f"Shuffled {summary.words.shuffled}"
        rows = {shuffled: verdict.shuffled_scores, "Random genes": verdict.random_scores}
    for row, (name, drawn) in enumerate(rows.items()):
        jitter = np.random.default_rng(0).uniform(-0.18, 0.18, len(drawn))
        traces.append(dots(drawn, (row + jitter).tolist(), name, NEUTRAL, hoverinfo="x"))
    scores = {
        "Graph network": (validation.graph_score, validation.graph_score_interval),
        "This panel": (validation.score, validation.score_interval),
    }
    for within in validation.within_strata:
        scores[plain(f"Within {shorten(joined(within.factors), 30, placeholder='…')}")] = (
            within.score,
            within.score_interval,
        )
    names = list(rows)
    if validation.clinical_score is not None:
        traces.append(dots([validation.clinical_score], [len(names)], "Clinical columns", NEUTRAL, hoverinfo="x"))
        names.append("Clinical columns")
    for name, (score, interval) in scores.items():
        if score is not None and interval is not None:
            traces.append(line(interval, [len(names)] * 2, name, ACCENT, mode="lines", hoverinfo="x"))
            traces.append(
                dots([score], [len(names)], name, ACCENT, marker={"color": ACCENT, "size": 13}, hoverinfo="x")
            )
            names.append(name)
    kinds = axis(tickvals=list(range(len(names))), ticktext=names, range=[-0.6, len(names) - 0.4], zeroline=False)
    chance = guide([summary.chance] * 2, [0, 1], yref="paper")
    return figure(
        traces, axis(f"Out-of-fold {summary.words.score}", hoverformat=".3f"), kinds, shapes=[chance], showlegend=False
    )
