"""Figures of a cohort's classes and quality."""

from collections.abc import Sequence

import pandas as pd

from markerloom.components.figures import Figure, axis, category_axis, dots, figure, plain, plain_all
from markerloom.components.palette import ACCENT, HIGHLIGHT, NEUTRAL, class_colours
from markerloom.engine.data.columns import as_numbers
from markerloom.engine.design.annotations import MOST_CLASSES

NO_CLASS = "No label"


def principal_components(quality: pd.DataFrame, labels: pd.Series, shares: Sequence[float]) -> Figure:
    colours = {NO_CLASS: "rgba(135,149,164,0.4)"} | class_colours(labels.dropna().unique())
    groups = dict(list(quality.groupby(labels.fillna(NO_CLASS).to_numpy())))
    traces = [
        dots(part["pc1"], part["pc2"], name, colour, text=plain_all(part["sample"]), hoverinfo="text+name")
        for name, colour in colours.items()
        if (part := groups.get(name)) is not None
    ]
    if labels.nunique() > MOST_CLASSES and (numbers := as_numbers(labels)) is not None:
        bar = {"thickness": 10, "outlinewidth": 0, "title": {"text": plain(labels.name), "side": "right"}}
        shades = {"size": 8, "color": numbers.tolist(), "colorscale": "Viridis", "colorbar": bar}
        traces = [dots(quality["pc1"], quality["pc2"], "", ACCENT, marker=shades, text=plain_all(quality["sample"]))]
    titles = [f"Component {number} ({share:.0%} of the variance)" for number, share in enumerate(shares, 1)]
    return figure(traces, axis(titles[0]), axis(titles[1]))


def class_sizes(labels: pd.Series, title: str = "Class") -> Figure:
    sizes, colours = labels.value_counts().sort_index(), class_colours(labels.dropna().unique())
    bars = {
        "type": "bar",
        "x": plain_all(sizes.index),
        "y": sizes.tolist(),
        "text": sizes.tolist(),
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": [colours[name] for name in sizes.index]},
        "hoverinfo": "x+y",
    }
    return figure([bars], category_axis(title), axis("Samples", range=[0, 1.12 * sizes.max()]), bargap=0.45)


def histogram(values: pd.Series, title: str) -> Figure:
    bars = {"type": "histogram", "x": values.dropna().tolist(), "marker": {"color": ACCENT}, "hoverinfo": "x+y"}
    return figure([bars], axis(title), axis("Samples"), bargap=0.08)


def likeness(quality: pd.DataFrame) -> Figure:
    ordered = quality.sort_values("likeness").assign(place=range(1, len(quality) + 1))
    traces = [
        dots(part["place"], part["likeness"], name, colour, text=plain_all(part["sample"]), hoverinfo="text+y")
        for name, colour, part in [
            ("Typical", ACCENT, ordered[~ordered["outlier"]]),
            ("Outlier", HIGHLIGHT, ordered[ordered["outlier"]]),
        ]
    ]
    return figure(traces, axis("Samples, least typical first"), axis("Median correlation with the others"))


def associations(table: pd.DataFrame) -> Figure:
    table = table.sort_values("strength").tail(10)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": table["strength"].tolist(),
        "y": plain_all(table["column"]),
        "marker": {"color": [HIGHLIGHT if is_batch else NEUTRAL for is_batch in table["is_batch"]]},
        "hovertemplate": "%{y}: %{x:.2f}<extra></extra>",
    }
    return figure([bars], axis("Association with the outcome (Cramér's V)", range=[0, 1]), category_axis(), bargap=0.4)
