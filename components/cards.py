"""The building blocks of every page."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import dash_bootstrap_components as dbc
from dash import dcc, html
from dash.development.base_component import Component

from markerloom.components.controls import naming_controls

type Width = Literal["lg", "xl"] | None

_TONE_ICONS = {"good": "check-circle-fill", "warn": "exclamation-triangle-fill", "bad": "x-octagon-fill"}

SCALES = {"log": "Logged", "counts": "Counts", "linear": "Linear", "intensities": "Raw intensities", "ct": "qPCR Ct"}


def icon(name: str) -> Component:
    return html.I(className=f"bi bi-{name}", **aria(hidden="true"))


def aria(**attributes: str) -> dict[str, Any]:
    return {f"aria-{name}": value for name, value in attributes.items()}


def slug(title: str) -> str:
    """A title as a file name."""
    return re.sub(r"\W+", "-", title.lower()).strip("-")


def columns(span: int) -> dict[str, str]:
    """The style of a cell that takes `span` of the grid's twelve columns."""
    return {"--span": str(span)}


def grid(*cells: Any, **props: Any) -> Component:
    return html.Div([cell for cell in cells if cell is not None], className="cards", **props)


def card(title: str, *body: Any, reading: str = "", tools: Sequence[Component] = (), span: int = 12) -> Component:
    """Return a titled card. `reading` is one plain sentence on how to read the content."""
    header = html.Header([html.H2(title), html.Div(list(tools), className="tools")])
    sentence = html.P(reading, className="reading") if reading else None
    return html.Section([header, sentence, *body], className="panel-card", style=columns(span))


def tool(label: str, description: str, **props: Any) -> Component:
    return html.Button(label, className="tool", title=description, **props)


def notice(text: Any, tone: str = "") -> Component:
    parts = [icon(_TONE_ICONS.get(tone, "info-circle-fill")), html.Div(naming_controls(text))]
    return html.Div(parts, className=f"notice {tone}", role="alert" if tone == "bad" else "status")


def empty_state(title: str, advice: str, action: str | None = None, href: str = "", span: int = 12) -> Component:
    button = dcc.Link(action, href=href, className="btn btn-primary") if action else None
    parts = [icon("signpost-2"), html.H2(title), html.P(naming_controls(advice)), button]
    return html.Section(parts, className="panel-card empty", style=columns(span))


def key_figures(figures: Sequence[tuple[str, str, str]]) -> Component:
    """Tiles of a label, a large value and a remark."""
    tiles = [
        html.Div([html.P(label, className="muted"), html.Strong(value), html.P(remark, className="muted")])
        for label, value, remark in figures
    ]
    return html.Div(tiles, className="figures")


def facts(items: Mapping[str, Any]) -> Component:
    return html.Dl(
        [part for name, value in items.items() for part in (html.Dt(name), html.Dd(value))], className="facts"
    )


def bullets(items: Sequence[Any]) -> Component:
    return html.Ul([html.Li(naming_controls(item)) for item in items], className="plain-list")


def swatch(colour: str, label: str) -> Component:
    return html.Span([html.Span(className="swatch", style={"background": colour}), label])


def legend(colours: Mapping[str, str], *remarks: str | Component) -> Component:
    return html.Div([*(swatch(c, label) for label, c in colours.items()), *map(html.Span, remarks)], className="legend")


def field(label: str, control: Component, hint: Any = None, wide: bool = False) -> Component:
    remark = None if hint is None else html.Span(hint, className="muted")
    return html.Label([html.Span(label), control, remark], className="field wide" if wide else "field")


def fields(*items: Component, **props: Any) -> Component:
    return html.Div(list(items), className="fields", **props)


def select(identifier: Any, options: Mapping[str, str] | Sequence[str], value: str | None = None) -> Component:
    """Return a menu.

    `options` are values, or values with their labels. The first is chosen unless `value` is among them.
    """
    labels = dict(options) if isinstance(options, Mapping) else dict(zip(options, options, strict=True))
    choices: Any = [{"value": key, "label": label} for key, label in labels.items()]
    return dbc.Select(id=identifier, options=choices, value=value if value in labels else next(iter(labels), None))


def file_input(identifier: str, value: str | None = None, placeholder: str = "") -> Component:
    """A path on this computer, typed or filled in by an upload."""
    target: dict[str, Any] = {"data-upload-to": identifier}
    browse = html.Button("Browse", className="btn btn-outline-secondary", **target)
    return dbc.InputGroup([dbc.Input(id=identifier, value=value, placeholder=placeholder, debounce=True), browse])


def reading_files(*buttons: Component) -> Component:
    """Return buttons that wait for the copies that Browse is making."""
    mark: dict[str, Any] = {"data-reads-files": ""}
    return html.Div(list(buttons), **mark)


def scale_select(identifier: str, unstated: str) -> Component:
    return select(identifier, {"unstated": unstated} | SCALES)


def typed_path(text: str | None) -> str | None:
    """The value of a `file_input`. File managers copy a path with quotes around it."""
    path = (text or "").strip(' "')
    return str(Path(path).expanduser().resolve()) if path else None


def dialog(title: str, name: str, body: Sequence[Any], action: Component, size: Width = "lg") -> Component:
    parts = [dbc.ModalHeader(html.H2(title, id=f"{name}-title")), dbc.ModalBody(list(body)), dbc.ModalFooter(action)]
    return dbc.Modal(parts, id=name, size=size, centered=True, scrollable=True, labelledby=f"{name}-title")


def dialog_with_button(
    title: str,
    opener: str,
    name: str,
    body: Sequence[Any],
    action: Component,
    size: Literal["sm"] | None = None,
    width: Width = "lg",
) -> list[Component]:
    return [
        dbc.Button(title, id=opener, color="secondary", outline=True, size=size),
        dialog(title, name, body, action, width),
    ]


def folded(title: str, *body: Any, is_open: bool = False, **props: Any) -> Component:
    return html.Details([html.Summary(title), *body], open=is_open, **props)
