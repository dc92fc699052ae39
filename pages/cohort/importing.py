"""The dialog that imports a cohort from files on this computer."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, Output, State, callback, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import (
    SCALES,
    dialog_with_button,
    field,
    fields,
    file_input,
    notice,
    scale_select,
    typed_path,
)
from markerloom.engine.core.errors import InputError
from markerloom.engine.io.source import Source
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.pages.shell.context import URL

OPEN, DIALOG, IMPORT, PROBLEM = "import-open", "import-dialog", "import", "import-problem"
NAME, SCALE = "import-name", "import-scale"
FILES = {role: f"import-{role}" for role in ("expression", "samples", "platform")}


def dialog() -> list[Component]:
    formats = "A table, a workbook, GEO, GCT, Xena, cBioPortal or featureCounts; or the path of a folder from the GDC."
    form = fields(
        field("Expression", file_input(FILES["expression"], placeholder="A path on this computer"), formats, wide=True),
        field("Sample table", file_input(FILES["samples"]), "Needed unless the expression file holds the classes."),
        field("Probe map", file_input(FILES["platform"]), "For arrays other than HG-U95Av2, U133A and U133 Plus 2."),
        field("Name", dbc.Input(id=NAME, placeholder="That of the expression file")),
        field("Scale", scale_select(SCALE, "Detect"), "You are asked where the values do not show it."),
    )
    body = [html.P("The files stay on this computer.", className="muted"), form, html.Div(id=PROBLEM)]
    return dialog_with_button("Import a cohort", OPEN, DIALOG, body, dbc.Button("Import", id=IMPORT))


@callback(Output(DIALOG, "is_open"), Input(OPEN, "n_clicks"), prevent_initial_call=True)
def open_dialog(_clicks: int) -> bool:
    return True


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(PROBLEM, "children"),
    Output(DIALOG, "is_open", allow_duplicate=True),
    Input(IMPORT, "n_clicks"),
    [State(name, "value") for name in (NAME, SCALE, *FILES.values())],
    running=[(Output(IMPORT, "disabled"), True, False), (Output(IMPORT, "children"), "Reading…", "Import")],
    prevent_initial_call=True,
)
def import_files(clicks: int | None, name: str | None, scale: str, *paths: str | None) -> tuple[Any, Any, Any]:
    if not clicks:
        return no_update, no_update, no_update
    files = dict(zip(FILES, map(typed_path, paths), strict=True))
    try:
        if files["expression"] is None:
            raise InputError("Choose an expression file first.")
        cohort = import_cohort(
            Source.model_validate(files | {"name": name, "scale": scale if scale in SCALES else None})
        )
    except InputError as error:
        return no_update, notice(str(error).replace("with --scale", "under Scale"), "bad"), no_update
    return f"/?cohort={cohort.id}", None, False
