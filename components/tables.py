"""Sortable tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dash_ag_grid as dag
import pandas as pd
from dash import dcc
from dash.development.base_component import Component

from markerloom.components.cards import card, slug, tool
from markerloom.engine.explain.p_values import SMALLEST_P

ROW_HEIGHT, HEADER_HEIGHT = 31, 42
P_VALUE = ".2~g"
SMALLEST_P_PRINTED = 1e-300


@dataclass(frozen=True)
class Column:
    """`number` is a d3 format, and `width` the column's share of the table."""

    source: str
    title: str
    number: str | None = None
    width: float = 1


def part_id(part: str, name: Any) -> dict[str, Any]:
    return {"table": name, "part": part}


def table_card(
    title: str,
    table: pd.DataFrame,
    shown: Sequence[Column],
    reading: str = "",
    *,
    span: int = 12,
    rows: int = 10,
    name: str | None = None,
    selectable: bool = False,
) -> Component:
    """A table that exports as TSV. Each row's id is its position in `table`."""
    name = name or slug(title)
    # Field ids are generated because the grid reads a dot in a name as a path.
    cells = pd.DataFrame({f"c{index}": table[column.source].to_numpy() for index, column in enumerate(shown)})
    p_values = cells.columns[[column.number == P_VALUE for column in shown]]
    # Older runs hold zeros, which would be saved as such.
    cells[p_values] = cells[p_values].astype(float).clip(lower=SMALLEST_P)
    options: dict[str, Any] = {
        "rowHeight": ROW_HEIGHT,
        "headerHeight": HEADER_HEIGHT,
        "enableCellTextSelection": True,
        "ensureDomOrder": True,
        "suppressContentVisibilityAuto": True,
        "suppressMovableColumns": True,
        "localeText": {"noRowsToShow": "Nothing to list"},
    }
    if selectable:
        options["rowSelection"] = {"mode": "singleRow", "checkboxes": False, "enableClickSelection": True}
    body = dag.AgGrid(
        id=part_id("grid", name),
        rowData=cells.astype(object).where(cells.notna(), None).assign(row=range(len(cells))).to_dict("records"),
        columnDefs=[_definition(f"c{index}", column) for index, column in enumerate(shown)],
        dashGridOptions=options,
        className="table-grid",
        style={"height": HEADER_HEIGHT + ROW_HEIGHT * min(len(table) or 2, rows) + 4},
    )
    tools = [tool("TSV", "Save this table", id=part_id("export", name)), dcc.Download(id=part_id("file", name))]
    return card(title, body, reading=reading, tools=tools, span=span)


def p_text(p: float) -> str:
    """A p-value as it is printed everywhere. One too small to compute is given as a bound."""
    return f"< {SMALLEST_P_PRINTED}" if p < SMALLEST_P_PRINTED else format(p, ".1e" if p < 0.001 else ".3f")


def format_cell(value: Any, definition: dict[str, Any]) -> str:
    """Write a value as the grid shows it. The d3 formats in use mean the same in Python."""
    if value is None or (number := definition.get("context", {}).get("number")) is None:
        return "" if value is None else str(value)
    return p_text(value) if number == P_VALUE else format(value, ".0f" if number == "d" else number)


def _definition(field: str, column: Column) -> dict[str, Any]:
    definition: dict[str, Any] = {
        "field": field,
        "headerName": column.title,
        "flex": column.width,
        "minWidth": 50,
        "wrapHeaderText": True,
        "cellDataType": False,
    }
    if column.number is None:
        return definition | {"tooltipField": field}
    formatter = f"params.value == null ? '' : d3.format('{column.number}')(params.value)"
    if column.number == P_VALUE:
        formatter = (
            f"params.value == null ? '' : params.value < {SMALLEST_P_PRINTED} ? '{p_text(0)}' "
            ": d3.format(params.value < 0.001 ? '.1e' : '.3f')(params.value)"
        )
    return definition | {
        "type": "rightAligned",
        "valueFormatter": {"function": formatter},
        "context": {"number": column.number},
    }
