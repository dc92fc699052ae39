"""The dialog that imports a cohort from files on this computer, with a review of how they are read."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, Output, State, callback, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import dialog_with_button, field, file_input, notice, reading_files
from markerloom.engine.core.errors import InputError, Question
from markerloom.engine.data.decisions import TITLES
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.pages.shell.context import URL
from markerloom.pages.shell.review import ROLES, ReviewForm
from markerloom.pages.shell.uploads import discard, discard_on_closing, refused

OPEN, DIALOG, IMPORT, PROBLEM, NAME = "import-open", "import-dialog", "import", "import-problem", "import-name"
REVIEW = ReviewForm("import", tuple(TITLES))
FILES = {role: REVIEW.id(role) for role in ROLES}

REVIEW.follow_files(PROBLEM)
discard_on_closing(DIALOG, FILES.values())


def dialog() -> list[Component]:
    formats = "A table, a workbook, an R file or an archive. For a pipeline's folder, type its path."
    files = [
        field("Expression", file_input(FILES["expression"], placeholder="A path on this computer"), formats),
        field("Sample table", file_input(FILES["samples"]), "Needed unless the expression file holds the classes."),
        field("Probe map", file_input(FILES["platform"]), "For transcripts, or for an array that is not recognised."),
        field("Name", dbc.Input(id=NAME, placeholder="That of the expression file")),
        html.P("The files stay on this computer.", className="muted"),
    ]
    waiting = html.P("Choose a file to see how it is read. You can change any of that here.", className="muted waiting")
    review = html.Section([html.H3("Review"), html.Div(id=PROBLEM), *REVIEW.parts(), waiting], className="review")
    body = [html.Div([html.Div(files, className="stack"), review], className="importing")]
    return dialog_with_button(
        "Import a cohort", OPEN, DIALOG, body, reading_files(dbc.Button("Import", id=IMPORT)), width="xl"
    )


@callback(Output(DIALOG, "is_open"), Input(OPEN, "n_clicks"), prevent_initial_call=True)
def open_dialog(_clicks: int) -> bool:
    return True


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(PROBLEM, "children"),
    Output(DIALOG, "is_open", allow_duplicate=True),
    Input(IMPORT, "n_clicks"),
    State(NAME, "value"),
    REVIEW.states,
    running=[(Output(IMPORT, "disabled"), True, False), (Output(IMPORT, "children"), "Reading…", "Import")],
    prevent_initial_call=True,
)
def import_files(clicks: int | None, name: str | None, *values: str | None) -> tuple[Any, Any, Any]:
    if not clicks:
        return no_update, no_update, no_update
    try:
        source, patient = REVIEW.source(values, name=(name or "").strip() or None)
        cohort = import_cohort(source, patient=patient)
    except Question as question:
        return no_update, notice(str(question), "warn"), no_update
    except InputError as error:
        return no_update, refused(error, dict(zip(FILES.values(), values, strict=False))), no_update
    discard(values[: len(FILES)])
    return f"/?cohort={cohort.id}", None, False
