"""Dash components as plain HTML, so that the report is made of the very cards that the pages show."""

from html import escape
from typing import Any

from dash.development.base_component import Component
from plotly.io.json import to_json_plotly

from markerloom.components.tables import format_cell


def to_html(content: Any) -> str:
    """Render components as HTML.

    Figures and networks become placeholders that hold their data, for `report.js` to draw.
    """
    if content is None:
        return ""
    if isinstance(content, list | tuple):
        return "".join(map(to_html, content))
    if not isinstance(content, Component):
        return escape(str(content))
    described = content.to_plotly_json()
    kind, props = described["type"], described["props"]
    if kind == "Graph":
        return _placeholder("figure", {"config": props["config"], **props["figure"]}, props["style"])
    if kind == "Cytoscape":
        return _placeholder("network", {"elements": props["elements"], "style": props["stylesheet"]}, props["style"])
    if kind == "AgGrid":
        return _table(props["columnDefs"], props["rowData"])
    if described["namespace"] != "dash_html_components" or kind in ("Button", "I"):
        return ""
    attributes = f' class="{escape(props.get("className", ""))}" style="{_style(props.get("style", {}))}"'
    return f"<{kind.lower()}{attributes}>{to_html(props.get('children'))}</{kind.lower()}>"


def _style(rules: dict[str, Any]) -> str:
    named = {"".join(f"-{c.lower()}" if c.isupper() else c for c in name): value for name, value in rules.items()}
    return escape(";".join(f"{name}:{value}{'px' * isinstance(value, int)}" for name, value in named.items()))


def _placeholder(kind: str, data: dict[str, Any], style: dict[str, Any]) -> str:
    return f'<div data-{kind}="{escape(to_json_plotly(data))}" style="{_style(style)}"></div>'


def _table(columns: list[dict[str, Any]], rows: list[dict[str, Any]]) -> str:
    def line(tag: str, texts: list[str]) -> str:
        sides = ["number" if "type" in column else "text" for column in columns]
        return (
            "<tr>"
            + "".join(f'<{tag} class="{s}">{escape(t)}</{tag}>' for s, t in zip(sides, texts, strict=True))
            + "</tr>"
        )

    head = line("th", [column["headerName"] for column in columns])
    body = "".join(line("td", [format_cell(row[column["field"]], column) for column in columns]) for row in rows)
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
