"""The dialog that downloads public data, through a background callback."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import dash_bootstrap_components as dbc
from dash import Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import dialog_with_button, field, fields, notice, select
from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import data_folder
from markerloom.engine.io.source import Source
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.pages.shell.context import SHOWN, URL

OPEN, DIALOG, START = "download-open", "download-dialog", "download"
STATUS, PROBLEM = "download-status", "download-problem"
SOURCE, NAME, ARRIVED = "download-source", "download-name", "download-arrived"
SOURCES = {
    "tcga": ("A TCGA cohort, from Xena", "LUAD, BRCA, STAD, COAD…"),
    "geo": ("A GEO series", "GSE42872"),
    "string": ("The STRING network", "full or physical"),
    "genemania": ("GeneMANIA's networks", "Optional: one group, such as Pathway"),
    "enrichr": ("A gene set library, from Enrichr", "KEGG_2021_Human"),
}


def dialog() -> list[Component]:
    form = fields(
        field("Source", select(SOURCE, {name: title for name, (title, _) in SOURCES.items()})),
        field("Name or accession", dbc.Input(id=NAME, value="")),
    )
    remark = html.P(
        "This uses the internet. Only the name is sent, and each source's own terms apply.", className="muted"
    )
    body = [remark, form, html.P(id=STATUS, className="muted"), html.Div(id=PROBLEM), dcc.Store(id=ARRIVED)]
    return dialog_with_button("Download public data", OPEN, DIALOG, body, dbc.Button("Download", id=START))


@callback(Output(DIALOG, "is_open"), Input(OPEN, "n_clicks"), prevent_initial_call=True)
def open_dialog(_clicks: int) -> bool:
    return True


@callback(Output(NAME, "placeholder"), Input(SOURCE, "value"))
def suggest_name(source: str) -> str:
    return SOURCES[source][1]


@callback(
    Output(ARRIVED, "data"),
    Output(PROBLEM, "children"),
    Input(START, "n_clicks"),
    State(SOURCE, "value"),
    State(NAME, "value"),
    State(SHOWN, "data"),
    background=True,
    progress=Output(STATUS, "children"),
    progress_default="",
    running=[(Output(START, "disabled"), True, False)],
    interval=400,
    prevent_initial_call=True,
)
def download(
    report: Callable[[str], None], _clicks: int, source: str, name: str, shown: dict[str, str]
) -> tuple[Any, Any]:
    # Imported here, as only this callback's process needs it.
    from markerloom.engine.io import downloads

    def show(file: str, done: int, size: int) -> None:
        report(f"{file}: {done / 1e6:.1f}" + (f" of {size / 1e6:.1f} MB" if size else " MB"))

    try:
        files = downloads.SOURCES[source](name.strip(), show)
        if "expression" not in files:
            inside = {role: str(path.relative_to(data_folder("downloads"))) for role, path in files.items()}
            return f"/discover?{urlencode({'cohort': shown['cohort']} | inside)}", None
        report("Reading the cohort")
        paths = {role: str(path) for role, path in files.items()}
        return f"/?cohort={import_cohort(Source.model_validate(paths | {'name': name.strip().upper()})).id}", None
    except InputError as error:
        return no_update, notice(str(error), "bad")


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(DIALOG, "is_open", allow_duplicate=True),
    Input(ARRIVED, "data"),
    prevent_initial_call=True,
)
def show_download(address: str | None) -> tuple[Any, Any]:
    return (address, False) if address else (no_update, no_update)
