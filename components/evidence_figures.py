"""Figures of perturbation and enrichment."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from markerloom.components.figures import Figure, axis, category_axis, figure, guide, line, plain, plain_all
from markerloom.components.palette import ACCENT, NEUTRAL
from markerloom.components.tables import SMALLEST_P_PRINTED

SIGNIFICANT = 0.05


def removal_curves(table: pd.DataFrame, measure: str, title: str, colours: dict[str, str]) -> Figure:
    """One experiment's measure by class, starting from the intact model."""
    styles: dict[str, dict[str, Any]] = {"top": {}, "random": {"dash": "dot", "mode": "lines", "showlegend": False}}
    traces = [
        line([0, *part["removed"]], [0, *part[measure]], name, colours[name], **styles[order])
        for (name, order), part in table.groupby(["class", "order"])
    ]
    traces.append(line([None], [None], "Removed at random", NEUTRAL, "dot", mode="lines"))
    removed = axis(f"{table['unit'].iloc[0].capitalize()} removed", dtick=1, zeroline=False)
    return figure(
        traces, removed, axis(title, tickformat="+.1~%" if measure.endswith("change") else ".1~%", hoverformat=".1%")
    )


def short_term(term: str, width: int = 44) -> str:
    return textwrap.shorten(term.partition(" (GO:")[0], width, placeholder="…")


def dot_plot(terms: pd.DataFrame, with_lists: bool = False) -> Figure:
    strength = -np.log10(terms["adjusted_p"].clip(SMALLEST_P_PRINTED))
    marker = {
        "size": (7 + 12 * np.sqrt(terms["overlap"] / terms["overlap"].max())).tolist(),
        "color": [ACCENT if p <= SIGNIFICANT else NEUTRAL for p in terms["adjusted_p"]],
        "line": {"width": 0},
        "opacity": 0.9,
    }
    hints = [f"{plain(term.term)}<br>{term.overlap} of {term.size} genes" for term in terms.itertuples()]
    rows = list(range(len(terms)))
    points = {"type": "scatter", "mode": "markers", "x": strength.tolist(), "y": rows, "marker": marker}
    labels = terms["term"].map(short_term) + (" · " + terms["list"] if with_lists else "")
    names = category_axis(tickvals=rows, ticktext=plain_all(labels), autorange="reversed")
    threshold = float(-np.log10(SIGNIFICANT))
    return figure(
        [points | {"text": hints, "hoverinfo": "text"}],
        axis(
            "−log10 of the adjusted p",
            range=[-0.06 * max(strength.max(), threshold), 1.12 * max(strength.max(), threshold)],
        ),
        names | {"showgrid": True},
        shapes=[guide([threshold] * 2, [0, 1], yref="paper")],
    )
