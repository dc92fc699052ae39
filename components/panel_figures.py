"""Figures of the panel's values in the cohort."""

import pandas as pd

from markerloom.components.figures import Figure, axis, category_axis, figure, plain, plain_all
from markerloom.components.palette import DIVERGING, NEUTRAL, class_colours
from markerloom.engine.runs.folder import Run


def panel_values(run: Run) -> pd.DataFrame:
    """Standardised values, indexed by class and sample."""
    values = run.table("values").pivot(index=["class", "sample"], columns="feature", values="standardised")
    return values[run.summary.panel].rename(columns=run.summary.marked)


def _diverging_cells(table: pd.DataFrame, limit: float, title: str) -> dict[str, object]:
    return {
        "type": "heatmap",
        "z": table.round(2).to_numpy().tolist(),
        "y": plain_all(table.index),
        "zmin": -limit,
        "zmax": limit,
        "colorscale": DIVERGING,
        "colorbar": {"thickness": 10, "outlinewidth": 0, "title": {"text": title, "side": "right"}},
    }


def heat_map(run: Run) -> Figure:
    values, colours = panel_values(run), class_colours(run.classes)
    classes = values.index.get_level_values("class")
    cells = _diverging_cells(values.T, 2.5, "Standard deviations") | {"ygap": 1, "hoverinfo": "y+z"}
    bands = [
        {
            "type": "bar",
            "orientation": "h",
            "name": plain(name),
            "base": int((classes < name).sum()) - 0.5,
            "x": [int((classes == name).sum())],
            "y": [0],
            "yaxis": "y2",
            "marker": {"color": colours[name]},
            "hoverinfo": "name",
        }
        for name in run.classes
    ]
    return figure(
        [cells, *bands],
        axis(
            f"Samples, by {run.summary.words.group}",
            showticklabels=False,
            showgrid=False,
            zeroline=False,
            range=[-0.5, len(values) - 0.5],
        ),
        category_axis(autorange="reversed", domain=[0, 0.94]),
        yaxis2={"domain": [0.955, 1], "visible": False},
        barmode="overlay",
        bargap=0,
    )


def correlations(run: Run) -> Figure:
    table = run.table("correlations").pivot(index="feature_a", columns="feature_b", values="r")
    table = table.loc[run.summary.panel, run.summary.panel].rename(index=run.summary.marked, columns=run.summary.marked)
    cells = _diverging_cells(table, 1, "Correlation") | {"x": plain_all(table.columns), "xgap": 1, "ygap": 1}
    return figure([cells | {"hoverinfo": "x+y+z"}], category_axis(tickangle=-45), category_axis(autorange="reversed"))


def scatter_3d(run: Run) -> Figure:
    values, colours = panel_values(run).iloc[:, :3], class_colours(run.classes)
    traces = [
        {"type": "scatter3d", "mode": "markers", "name": plain(name), "hoverinfo": "name"}
        | {"marker": {"size": 4, "color": colours[name], "opacity": 0.85}}
        | dict(zip("xyz", part.T.to_numpy().tolist(), strict=True))
        for name, part in values.groupby("class")
    ]
    # The scene is a bitmap that style sheets cannot reach, so its colours must suit both themes.
    style = {"color": "#788696", "gridcolor": "rgba(135,149,164,0.35)", "zerolinecolor": NEUTRAL, "nticks": 5}
    scene = {f"{key}axis": style | {"title": {"text": plain(name)}} for key, name in zip("xyz", values, strict=True)}
    view = {"aspectmode": "cube", "camera": {"eye": {"x": 1.45, "y": 1.45, "z": 0.7}, "center": {"z": -0.2}}}
    return figure(traces, {}, {}, scene=scene | view, margin={"l": 0, "r": 0, "t": 0, "b": 0})
