"""The frame and style that all Cytoscape networks share.

Element ids are generated and users' text goes only into `data`, so no name can break a selector.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import dash_cytoscape as cyto
from dash import dcc
from dash.development.base_component import Component

from markerloom.components.cards import card, tool
from markerloom.components.figures import FONT
from markerloom.components.palette import ANTICORRELATED, HIGHLIGHT, INK, NEUTRAL, SURFACE

type Element = dict[str, Any]
type Rule = dict[str, Any]

LAYOUT: Any = {"name": "preset", "fit": True, "padding": 14}
# Cytoscape's own dots are so close that they merge into a line.
NEGATIVE_STROKE = {"line_color": ANTICORRELATED, "line_style": "dashed", "line_dash_pattern": [3, 5]}
TALL = "max(440px, calc(100vh - 210px))"


def part_id(part: str, name: Any) -> dict[str, Any]:
    return {"graph": name, "part": part}


def node(identifier: str, label: str, x: float, y: float, classes: str = "", **data: Any) -> Element:
    return {"data": {"id": identifier, "label": label, **data}, "position": {"x": x, "y": y}, "classes": classes}


def edge(source: str, target: str, classes: str = "", **data: Any) -> Element:
    return {"data": {"source": source, "target": target, **data}, "classes": classes}


def new_view(elements: Sequence[Element], name: str) -> tuple[list[Element], dict[str, Any]]:
    """The `elements` and `layout` that replace what a network shows, and fit it to its box.

    The ids are made unique to the view, since patching silently drops the children of a parent that has left, and
    remounting fails under a moving mouse. A layout runs again only if it differs from the last.
    """
    references = ("id", "source", "target", "parent")
    renamed = [
        element
        | {"data": {key: f"v{name}{value}" if key in references else value for key, value in element["data"].items()}}
        for element in elements
    ]
    return renamed, LAYOUT | {"view": name}


def rule(selector: str, **style: Any) -> Rule:
    return {"selector": selector, "style": {name.replace("_", "-"): value for name, value in style.items()}}


def hiding(name: str) -> Rule:
    """Return the rule that switches off the elements of a class."""
    return rule(f".{name}", display="none")


def visible(elements: Sequence[Element], rules: Sequence[Rule]) -> list[Element]:
    """Return the elements that no rule has switched off."""
    hidden = {each["selector"].removeprefix(".") for each in rules if each["style"].get("display") == "none"}
    return [element for element in elements if hidden.isdisjoint(element.get("classes", "").split())]


def base_rules(theme: str) -> list[Rule]:
    ink, surface = INK[theme], SURFACE[theme]
    return [
        rule(
            "node",
            label="data(label)",
            width=17,
            height=17,
            background_color=NEUTRAL,
            border_width=1,
            border_color=NEUTRAL,
            color=ink,
            font_family=FONT,
            font_size=13.5,
            text_valign="bottom",
            text_margin_y=3,
            text_outline_color=surface,
            text_outline_width=2.5,
            overlay_opacity=0,
        ),
        rule("node[caption]", label="data(caption)"),
        rule("node[colour]", background_color="data(colour)"),
        rule(".panel", width=29, height=29, font_size=14.5, font_weight="bold", border_width=2.5, border_color=ink),
        rule("node[?is_drug_target]", shape="diamond"),
        rule("edge", curve_style="bezier", control_point_step_size=14, width=1.5, line_color=NEUTRAL, opacity=0.7),
        rule("edge[colour]", line_color="data(colour)"),
        rule("edge[thickness]", width="data(thickness)"),
        rule(".heavy", width=5, opacity=0.9),
        rule(".dashed", line_style="dashed"),
        rule(".negative", **NEGATIVE_STROKE, width=2.6, opacity=0.95),
    ]


def emphasis(lit: Sequence[str], focus: Sequence[str] = ()) -> list[Rule]:
    """Fade everything but the nodes `lit`, and ring those in `focus`."""
    rules = [rule("node", opacity=0.3), rule("edge", opacity=0.12)]
    rules += [rule(f"#{identifier}", opacity=1) for identifier in lit]
    for identifier in focus:
        ring = {"underlay_color": HIGHLIGHT, "underlay_padding": 7, "underlay_opacity": 0.45}
        rules.append(rule(f"#{identifier}", underlay_shape="ellipse", **ring))
        rules.append(rule(f'edge[source = "{identifier}"], edge[target = "{identifier}"]', opacity=0.9))
    return rules


def graph(
    name: str, elements: Sequence[Element], rules: Sequence[Rule] = (), height: str | int = TALL
) -> list[Component]:
    """A network at preset positions. `rules` are added to the theme's own, and a callback may replace them."""
    view = cyto.Cytoscape(
        id=part_id("view", name),
        elements=list(elements),
        layout=LAYOUT,
        # The automatic refresh runs on a timer, which can fire after the page has gone.
        autoRefreshLayout=False,
        stylesheet=[*base_rules("light"), *rules],
        style={"width": "100%", "height": height},
        responsive=True,
        minZoom=0.05,
        maxZoom=1.6,
        autounselectify=True,
        # Small networks leave the wheel to scroll the page.
        userZoomingEnabled=height == TALL,
    )
    return [view, dcc.Store(id=part_id("rules", name), data=list(rules))]


def graph_card(title: str, name: str, *body: Any, reading: str, span: int = 12) -> Component:
    """A card around `graph(name, ...)`, with its export buttons."""
    formats: Mapping[str, str] = {"svg": "SVG", "png": "PNG", "graphml": "GraphML"}
    tools = [tool(label, f"Save this network as {label}", id=part_id(kind, name)) for kind, label in formats.items()]
    return card(title, *body, reading=reading, tools=[*tools, dcc.Download(id=part_id("file", name))], span=span)
