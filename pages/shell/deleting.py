"""The one question that comes before anything is deleted."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import dialog, notice
from markerloom.components.runs import run_title
from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import remove_folder
from markerloom.engine.workspace.batches import stored_batches
from markerloom.engine.workspace.cohorts import stored_cohorts
from markerloom.engine.workspace.deletion import delete_cohort, delete_run
from markerloom.engine.workspace.history import history
from markerloom.engine.workspace.laboratories import stored_laboratories
from markerloom.pages.shell.context import URL, Context
from markerloom.pages.shell.follower import MILESTONES

_DIALOG, _QUESTION, _CHOSEN, _CONFIRM, _KEEP = (f"delete-{part}" for part in ("dialog", "text", "chosen", "yes", "no"))


def delete_id(kind: Any, identifier: Any) -> dict[str, Any]:
    """Return the id of a button that asks to delete a "run", "cohort", "laboratory" or "batch" of scored samples."""
    return {"delete": kind, "id": identifier}


def deletion_parts() -> list[Component]:
    actions = [
        dbc.Button("Keep it", id=_KEEP, color="secondary", outline=True, className="me-2"),
        dbc.Button("Delete", id=_CONFIRM, color="danger"),
    ]
    return [
        dialog("Delete for good?", _DIALOG, [html.Div(id=_QUESTION)], html.Div(actions), None),
        dcc.Store(id=_CHOSEN),
    ]


def _question(kind: str, identifier: str) -> str:
    if kind == "cohort":
        name = f" '{cohort.overview.name}'" if (cohort := stored_cohorts().get(identifier)) else ""
        return f"This deletes Markerloom's copy of the cohort{name}. Your own files and its runs stay."
    if kind == "run":
        name = f" '{run_title(entry)}'" if (entry := history().get(identifier)) else ""
        return f"This deletes the run{name}, with its panels and any new samples that it has scored."
    if kind == "laboratory":
        return "This deletes the laboratory's panel. The run, and the calls that were made, stay."
    return "This deletes the calls for these samples. Your own files and the run stay."


@callback(
    Output(_DIALOG, "is_open"),
    Output(_QUESTION, "children"),
    Output(_CHOSEN, "data"),
    Input(delete_id(ALL, ALL), "n_clicks"),
    Input(_KEEP, "n_clicks"),
    prevent_initial_call=True,
)
def ask(_clicks: list[int | None], _kept: int | None) -> tuple[Any, Any, Any]:
    if not ctx.triggered_id or not ctx.triggered[0]["value"]:
        return no_update, no_update, no_update
    if ctx.triggered_id == _KEEP:
        return False, no_update, None
    return True, _question(ctx.triggered_id["delete"], ctx.triggered_id["id"]), ctx.triggered_id


@callback(
    Output(_DIALOG, "is_open", allow_duplicate=True),
    Output(_QUESTION, "children", allow_duplicate=True),
    Output(URL, "href", allow_duplicate=True),
    Output(MILESTONES, "data", allow_duplicate=True),
    Input(_CONFIRM, "n_clicks"),
    State(_CHOSEN, "data"),
    State(URL, "search"),
    prevent_initial_call=True,
)
def delete(clicks: int | None, chosen: dict[str, str] | None, search: str) -> tuple[Any, Any, Any, Any]:
    if not clicks or not chosen:
        return no_update, no_update, no_update, no_update
    context, kind, identifier = Context.of_search(search), chosen["delete"], chosen["id"]
    try:
        if kind == "run":
            delete_run(identifier)
        elif kind == "cohort" and (cohort := stored_cohorts().get(identifier)):
            delete_cohort(cohort)
        elif kind in ("batch", "laboratory"):
            for stored in stored_batches() if kind == "batch" else stored_laboratories():
                if stored.folder.name == identifier:
                    remove_folder(stored.folder)
    except InputError as error:
        return no_update, notice(str(error), "bad"), no_update, no_update
    # The address has to change for the page to be built again.
    if kind == "laboratory":
        return False, no_update, context.link("/patient", deleted=identifier), {}
    after = {
        "run": f"/discover?cohort={context.cohort.id}",
        "cohort": "/?cohort=demo",
        "batch": context.link("/patient"),
    }
    return False, no_update, after[kind] if identifier in context.query.values() else no_update, {}
