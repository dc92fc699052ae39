"""Saving any table or network, and giving networks the theme's colours."""

from typing import Any

import networkx as nx
import pandas as pd
from dash import MATCH, Input, Output, State, callback, ctx, dcc
from dash.exceptions import PreventUpdate

from markerloom.components import graphs, tables
from markerloom.components.palette import SURFACE
from markerloom.engine.core.tables import to_tsv
from markerloom.pages.shell.frame import THEME


def _clicked(clicks: int | None) -> dict[str, str]:
    """Newly inserted buttons fire too, with no clicks."""
    if not clicks or not ctx.triggered_id:
        raise PreventUpdate
    return ctx.triggered_id


@callback(
    Output(tables.part_id("file", MATCH), "data"),
    Input(tables.part_id("export", MATCH), "n_clicks"),
    State(tables.part_id("grid", MATCH), "rowData"),
    State(tables.part_id("grid", MATCH), "columnDefs"),
    prevent_initial_call=True,
)
def save_table(clicks: int | None, rows: list[dict[str, Any]], columns: list[dict[str, Any]]) -> Any:
    name = _clicked(clicks)["table"]
    table = pd.DataFrame(rows, columns=[column["field"] for column in columns])
    return dcc.send_string(to_tsv(table.set_axis([c["headerName"] for c in columns], axis="columns")), f"{name}.tsv")


@callback(
    Output(graphs.part_id("file", MATCH), "data"),
    Input(graphs.part_id("graphml", MATCH), "n_clicks"),
    State(graphs.part_id("view", MATCH), "elements"),
    State(graphs.part_id("rules", MATCH), "data"),
    prevent_initial_call=True,
)
def save_graphml(clicks: int | None, elements: list[graphs.Element], rules: list[graphs.Rule]) -> Any:
    name, network = _clicked(clicks)["graph"], nx.MultiGraph()
    for number, element in enumerate(graphs.visible(elements, rules)):
        data = element["data"] | element.get("position", {})
        # JSON drops the point from whole numbers, and GraphML would then declare an attribute twice.
        data = {key: float(value) if type(value) is int else value for key, value in data.items() if value is not None}
        identifier = data.pop("id", None)
        if "source" in data:
            network.add_edge(data.pop("source"), data.pop("target"), key=f"e{number}", **data)
        else:
            # Cytoscape desktop labels a node by its name.
            network.add_node(identifier, **{"name": data["label"]} | data)
    return dcc.send_string("\n".join(nx.generate_graphml(network, named_key_ids=False)), f"{name}.graphml")


@callback(
    Output(graphs.part_id("view", MATCH), "generateImage"),
    Input(graphs.part_id("svg", MATCH), "n_clicks"),
    Input(graphs.part_id("png", MATCH), "n_clicks"),
    State(THEME, "data"),
    prevent_initial_call=True,
)
def save_picture(svg: int | None, png: int | None, theme: str) -> dict[str, Any]:
    button = _clicked(svg or png)
    options = {"full": True, "bg": SURFACE[theme], "scale": 3 if button["part"] == "png" else 1}
    return {"type": button["part"], "action": "download", "filename": button["graph"], "options": options}


@callback(
    Output(graphs.part_id("view", MATCH), "stylesheet"),
    Input(graphs.part_id("rules", MATCH), "data"),
    Input(THEME, "data"),
)
def style_network(rules: list[graphs.Rule], theme: str | None) -> list[graphs.Rule]:
    return graphs.base_rules(theme or "light") + rules
