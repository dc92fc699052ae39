"""Figures of how well a panel did on held-out samples."""

from collections.abc import Container, Mapping, Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from markerloom.components.figures import Figure, axis, category_axis, dots, figure, guide, line, plain, plain_all
from markerloom.components.palette import ACCENT, NEUTRAL, SEQUENTIAL, SERIES_COLOURS, class_colours, see_through
from markerloom.engine.core.errors import joined
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.summary import Summary
from markerloom.engine.validation.findings import Adjusted

UNIT_RANGE = [-0.02, 1.02]


def _class_curves(table: pd.DataFrame, summary: Summary, titles: tuple[str, str], mode: str) -> Figure:
    """The table's columns are the class, x and y."""
    classes = list(summary.cohort.class_sizes)
    shown, colours = summary.words.curves_shown(summary.validation.metrics, classes), class_colours(classes)
    traces = [
        line(part.iloc[:, 1], part.iloc[:, 2], name, colours[name], mode=mode)
        for name, part in table.groupby("class")
        if name in shown
    ]
    for name in shown * ("low" in table):
        band = table[table["class"] == name]
        outline = pd.concat([band.iloc[:, 1], band.iloc[::-1, 1]]), [*band["low"], *band["high"][::-1]]
        fill = {"fill": "toself", "fillcolor": see_through(colours[name]), "line": {"width": 0}}
        traces.insert(0, line(*outline, name, colours[name], mode="lines", hoverinfo="skip", showlegend=False) | fill)
    axes = [axis(title, range=UNIT_RANGE, tickformat=".0%") for title in titles]
    return figure(traces, *axes, shapes=[guide([0, 1], [0, 1])], showlegend=True)


def roc(table: pd.DataFrame, summary: Summary) -> Figure:
    return _class_curves(table, summary, ("False alarms", "Cases found"), "lines")


def calibration(table: pd.DataFrame, summary: Summary) -> Figure:
    return _class_curves(table, summary, ("Predicted probability", "Share truly in the class"), "lines+markers")


def decision(table: pd.DataFrame, summary: Summary) -> Figure:
    """Draw the net benefit of acting on the panel, beside that of acting on everyone and on nobody."""
    parts, colours = {"This panel": table}, {"This panel": ACCENT}
    if "class" in table:
        classes = list(summary.cohort.class_sizes)
        shown, colours = summary.words.curves_shown(summary.validation.metrics, classes), class_colours(classes)
        parts = {name: part for name, part in table.groupby("class") if name in shown}
    traces = [line(part["threshold"], part["panel"], name, colours[name], mode="lines") for name, part in parts.items()]
    traces += [
        line(part["threshold"], part["everyone"], "Act on everyone", NEUTRAL, "dot", mode="lines", showlegend=not index)
        for index, part in enumerate(parts.values())
    ]
    top = max(max(part[["panel", "everyone"]].max(axis=None) for part in parts.values()), 0.01)
    benefit = axis("Net benefit", range=[-0.2 * top, 1.08 * top], hoverformat=".3f")
    thresholds = axis("Probability at which one would act", tickformat=".0%")
    return figure(traces, thresholds, benefit, shapes=[guide([0, 1], [0, 0], xref="paper")])


def estimates(predictions: pd.DataFrame, outcome: str) -> Figure:
    ends = predictions[["observed", "predicted"]].stack().agg(["min", "max"]).tolist()
    points = dots(predictions["predicted"], predictions["observed"], "", ACCENT, hoverinfo="x+y")
    return figure([points], axis("Estimate", zeroline=False), axis(outcome, zeroline=False), shapes=[guide(ends, ends)])


def intervals(rows: Mapping[str, Sequence[float]], x: dict[str, Any], mark: float, muted: Container[str]) -> Figure:
    """Draw each row's lower limit, estimate and upper limit, with a dashed line at `mark`."""
    point = {"size": [0, 10, 0], "opacity": 1}
    traces = [
        line(row, [plain(name)] * 3, name, NEUTRAL if name in muted else ACCENT, marker=point, hoverinfo="x")
        for name, row in rows.items()
    ]
    names = category_axis(range=[len(rows) - 0.4, -0.6], dtick=1) | {"showgrid": True}
    return figure(traces, x, names, shapes=[guide([mark] * 2, [0, 1], yref="paper")], showlegend=False)


def gain(summary: Summary, adjusted: Adjusted) -> Figure:
    scores = {
        "Clinical alone": (adjusted.clinical_score, adjusted.clinical_score_interval),
        "Genes alone": (adjusted.gene_score, adjusted.gene_score_interval),
        "Both": (summary.validation.score, summary.validation.score_interval),
    }
    rows = {name: (low, score, high) for name, (score, (low, high)) in scores.items()}
    across = axis(f"Out-of-fold {summary.words.score}", hoverformat=".3f", zeroline=False)
    return intervals(rows, across, summary.chance, ("Clinical alone", "Genes alone"))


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
    names, title, mark = list(rows), f"Out-of-fold {summary.words.score}", summary.chance
    if adjusted := validation.adjusted:
        scores = {"This panel": (adjusted.gain, adjusted.gain_interval)}
        title, mark = f"Gain in {summary.words.score} over the clinical columns", 0
    elif validation.clinical_score is not None:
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
    chance = guide([mark] * 2, [0, 1], yref="paper")
    return figure(traces, axis(title, hoverformat=".3f"), kinds, shapes=[chance], showlegend=False)
