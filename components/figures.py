"""The frame and style that all figures share."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from dash import dcc
from dash.development.base_component import Component

from markerloom.components.cards import card, slug, tool
from markerloom.components.palette import GRID, INK, NEUTRAL, SERIES_COLOURS, class_colours
from markerloom.engine.runs.folder import Run

# Plain dictionaries, since building Plotly's validated objects would take most of a page's time.
type Figure = dict[str, Any]
type Trace = dict[str, Any]

FONT = "Inter, system-ui, Arial, sans-serif"
_CONFIG: Any = {"displayModeBar": False, "showSendToCloud": False, "responsive": True}
_CLEAR = "rgba(0,0,0,0)"


def plain(text: object) -> str:
    """Plotly renders tags and links, so users' text is escaped."""
    return escape(str(text), quote=False)


def plain_all(texts: Iterable[object]) -> list[str]:
    return [plain(text) for text in texts]


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    style = {"gridcolor": GRID, "linecolor": GRID, "zerolinecolor": "#c5ced7", "automargin": True, "ticks": ""}
    return style | {"title": {"text": plain(title), "standoff": 8}} | options


def category_axis(title: str = "", **options: Any) -> dict[str, Any]:
    return axis(title, type="category", showgrid=False, ticksuffix=" ", **options)


def figure(traces: Sequence[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
    style = {
        "font": {"family": FONT, "size": 12, "color": INK["light"]},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "itemsizing": "constant",
            "traceorder": "normal",
        },
        "hovermode": "closest",
        "hoverlabel": {"font": {"family": FONT}, "namelength": -1},
    }
    return {"data": list(traces), "layout": style | {"xaxis": x, "yaxis": y} | layout}


def line(x: Iterable[Any], y: Iterable[Any], name: str, colour: str, dash: str = "solid", **options: Any) -> Trace:
    style = {"line": {"color": colour, "width": 2.2, "dash": dash}, "marker": {"size": 5}, "mode": "lines+markers"}
    return {"type": "scatter", "x": list(x), "y": list(y), "name": plain(name)} | style | options


def dots(x: Iterable[Any], y: Iterable[Any], name: str, colour: str, **options: Any) -> Trace:
    marker = {"color": colour, "size": 8, "opacity": 0.8}
    return {
        "type": "scatter",
        "x": list(x),
        "y": list(y),
        "name": plain(name),
        "mode": "markers",
        "marker": marker,
    } | options


def guide(x: Sequence[float], y: Sequence[float], **options: Any) -> dict[str, Any]:
    """A dashed line to compare against, as a shape."""
    ends = {"x0": x[0], "x1": x[1], "y0": y[0], "y1": y[1]}
    return {"type": "line", "line": {"color": NEUTRAL, "width": 1.2, "dash": "dash"}} | ends | options


def figure_card(title: str, content: Figure, reading: str, *, span: int = 6, height: int | str = 290) -> Component:
    tools = []
    for kind in ("svg", "png"):
        data = {"data-figure-format": kind, "data-figure-name": slug(title)}
        tools.append(tool(kind.upper(), f"Save this figure as {kind.upper()}", **data))
    graph = dcc.Graph(figure=content, config=_CONFIG, style={"height": height})
    return card(title, graph, reading=reading, tools=tools, span=span)


def enlarged(content: Any) -> Any:
    """Make the text of every figure inside large enough for the back of a room."""
    if isinstance(content, dcc.Graph):
        vars(content)["figure"]["layout"]["font"]["size"] = 17
    elif isinstance(content, list):
        for child in content:
            enlarged(child)
    elif isinstance(content, Component):
        enlarged(getattr(content, "children", None))
    return content


def method_charts(run: Run, page: str, span: int = 6) -> list[Component]:
    """The plots that the run's method made for this page."""
    cards, charts = [], [chart for chart in run.summary.charts if chart.page == page]
    for chart in charts:
        points = run.table(chart.table)
        x, y, *grouping = points.columns
        groups = dict(list(points.groupby(grouping[0], sort=False))) if grouping else {"": points}
        colours = class_colours(run.classes)
        traces, is_numeric = [], points[x].dtype.kind in "if"
        for index, (name, part) in enumerate(groups.items()):
            colour = colours.get(name, SERIES_COLOURS[index % len(SERIES_COLOURS)])
            if chart.kind == "bar":
                across = list(part[x]) if is_numeric else plain_all(part[x])
                traces.append(
                    {"type": "bar", "x": across, "y": list(part[y]), "name": plain(name), "marker": {"color": colour}}
                )
            else:
                traces.append((line if chart.kind == "line" else dots)(part[x], part[y], name, colour))
        shapes = [] if chart.chosen is None else [guide([chart.chosen] * 2, [0, 1], yref="paper")]
        content = figure(
            traces,
            axis(x) if is_numeric else category_axis(x),
            axis(y),
            shapes=shapes,
            showlegend=bool(grouping),
            bargap=0.35,
        )
        is_alone_in_its_row = span == 6 and len(charts) % 2 and chart is charts[-1]
        cards.append(figure_card(chart.title, content, chart.reading, span=12 if is_alone_in_its_row else span))
    return cards
