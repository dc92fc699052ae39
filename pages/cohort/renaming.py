"""The dialog that renames a stored cohort."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, Output, State, callback, ctx, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import dialog_with_button, field, notice
from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import new_id
from markerloom.engine.workspace.cohorts import rename_cohort
from markerloom.pages.shell.context import SHOWN, URL, Context

OPEN, DIALOG, NAME, SAVE, PROBLEM = (f"rename-{part}" for part in ("open", "dialog", "name", "save", "problem"))


def dialog(name: str) -> list[Component]:
    hint = "Finished runs keep the name that they were made under."
    body = [field("New name", dbc.Input(id=NAME, value=name), hint), html.Div(id=PROBLEM)]
    return dialog_with_button("Rename this cohort", OPEN, DIALOG, body, dbc.Button("Rename", id=SAVE), "sm", None)


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(PROBLEM, "children"),
    Output(DIALOG, "is_open"),
    Input(OPEN, "n_clicks"),
    Input(SAVE, "n_clicks"),
    Input(NAME, "n_submit"),
    State(NAME, "value"),
    State(SHOWN, "data"),
    prevent_initial_call=True,
)
def rename(opened: int | None, _saved: int, _submitted: int, name: str, shown: dict[str, str]) -> tuple[Any, Any, Any]:
    if not opened or ctx.triggered_id == OPEN:
        return no_update, None, bool(opened)
    context = Context.of(shown)
    try:
        rename_cohort(context.cohort, name or "")
    except InputError as error:
        return no_update, notice(str(error), "bad"), no_update
    # The address has to change for the page to be built again.
    return context.link("/", renamed=new_id()), None, False
