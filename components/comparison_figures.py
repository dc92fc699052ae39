"""Figures that set methods side by side."""

from itertools import cycle

import pandas as pd

from markerloom.components.figures import Figure, axis, category_axis, figure, guide, line, plain_all
from markerloom.components.palette import ACCENT, NEUTRAL, SEQUENTIAL, SERIES_COLOURS
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.runs.folder import Comparison

METHOD_COLOURS = dict(zip(METHODS, cycle(SERIES_COLOURS)))


def _intervals(table: pd.DataFrame, centre: str, title: str, mark: float) -> Figure:
    traces = []
    for row in table.itertuples():
        value, colour = getattr(row, centre), METHOD_COLOURS.get(row.method, NEUTRAL)
        point = {"size": [0, 11, 0], "opacity": 1}
        traces.append(
            line(
                [row.low, value, row.high], plain_all([row.method] * 3), row.method, colour, marker=point, hoverinfo="x"
            )
        )
    names = category_axis(autorange="reversed") | {"showgrid": True}
    shapes = [guide([mark] * 2, [0, 1], yref="paper")]
    return figure(traces, axis(title, hoverformat=".3f", zeroline=False), names, shapes=shapes, showlegend=False)


def scores(comparison: Comparison) -> Figure:
    words = comparison.summary.words
    return _intervals(comparison.table("scores"), words.key, f"Out-of-fold {words.score}", comparison.summary.chance)


def differences(comparison: Comparison, against: str) -> Figure:
    table = comparison.table("differences")
    table = table[table["against"] == against].sort_values("difference", ascending=False)
    return _intervals(table, "difference", f"{comparison.summary.words.score} minus that of {against}", 0)


def score_by_size(comparison: Comparison) -> Figure:
    words = comparison.summary.words
    parts = comparison.table("sizes").groupby("method", sort=False)
    traces = [line(part["size"], part[words.key], name, METHOD_COLOURS.get(name, ACCENT)) for name, part in parts]
    sizes = axis("Panel size", type="log", tickvals=[1, 2, 3, 5, 10, 20, 50])
    return figure(traces, sizes, axis(f"Out-of-fold {words.score}", hoverformat=".3f"), showlegend=True)


def overlap(comparison: Comparison) -> Figure:
    methods = comparison.summary.methods
    shared = (
        comparison.table("overlap")
        .pivot(index="method", columns="against", values="shared_genes")
        .loc[methods, methods]
    )
    cells = {"type": "heatmap", "z": shared.to_numpy().tolist(), "x": methods, "y": methods, "zmin": 0}
    style = {
        "colorscale": SEQUENTIAL,
        "showscale": False,
        "texttemplate": "%{z}",
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }
    return figure([cells | style], category_axis(), category_axis(autorange="reversed"))
