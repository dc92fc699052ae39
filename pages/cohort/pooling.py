"""The dialog that combines several stored cohorts into one."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import dialog_with_button, field, fields, notice
from markerloom.components.outcome_form import SURVIVAL, UNCHOSEN, outcome_select, usual_outcome
from markerloom.engine.core.errors import InputError
from markerloom.engine.workspace.cohorts import stored_cohorts
from markerloom.engine.workspace.pooling import pool_cohorts
from markerloom.pages.shell.context import URL

OPEN, DIALOG, POOL, PROBLEM = "pool-open", "pool-dialog", "pool", "pool-problem"
COHORTS, OUTCOMES, NAME = "pool-cohorts", "pool-outcomes", "pool-name"


def dialog(names: dict[str, str], current: str) -> list[Component]:
    options: Any = [{"value": key, "label": name} for key, name in names.items()]
    about = "They are matched by gene. A run corrects the differences between them, and holds out each in turn."
    body = [
        html.P(about, className="muted mb-3"),
        field("Cohorts", dcc.Dropdown(options, [current], multi=True, id=COHORTS), wide=True),
        fields(id=OUTCOMES),
        fields(field("Name", dbc.Input(id=NAME, placeholder="Theirs, joined"), wide=True)),
        html.Div(id=PROBLEM),
    ]
    return dialog_with_button("Combine cohorts", OPEN, DIALOG, body, dbc.Button("Combine", id=POOL), "sm")


@callback(Output(DIALOG, "is_open"), Input(OPEN, "n_clicks"), prevent_initial_call=True)
def open_dialog(_clicks: int) -> bool:
    return True


@callback(
    Output(OUTCOMES, "children"),
    Input(COHORTS, "value"),
    State({"pool-outcome": ALL}, "id"),
    State({"pool-outcome": ALL}, "value"),
)
def show_outcomes(chosen: list[str], ids: list[dict[str, str]], values: list[str]) -> list[Component]:
    stored, picked = stored_cohorts(), {each["pool-outcome"]: value for each, value in zip(ids, values, strict=True)}
    return [
        field(
            f"Outcome in {cohort.overview.name}",
            outcome_select({"pool-outcome": key}, cohort.samples, picked.get(key) or usual_outcome(cohort)),
        )
        for key in chosen or ()
        if (cohort := stored.get(key))
    ]


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(PROBLEM, "children"),
    Output(DIALOG, "is_open", allow_duplicate=True),
    Input(POOL, "n_clicks"),
    State({"pool-outcome": ALL}, "id"),
    State({"pool-outcome": ALL}, "value"),
    State(NAME, "value"),
    running=[(Output(POOL, "disabled"), True, False), (Output(POOL, "children"), "Combining…", "Combine")],
    prevent_initial_call=True,
)
def pool(
    clicks: int | None, ids: list[dict[str, str]], outcomes: list[str | None], name: str | None
) -> tuple[Any, Any, Any]:
    if not clicks:
        return no_update, no_update, no_update
    stored = stored_cohorts()
    try:
        if (
            len(ids) < 2
            or UNCHOSEN in outcomes
            or not all(outcomes)
            or any(each["pool-outcome"] not in stored for each in ids)
        ):
            raise InputError("Choose two or more cohorts, and the outcome in each.")
        labels = [None if outcome == SURVIVAL else outcome for outcome in outcomes]
        cohort = pool_cohorts([stored[each["pool-outcome"]] for each in ids], labels, (name or "").strip())
    except InputError as error:
        return no_update, notice(str(error), "bad"), no_update
    return f"/?cohort={cohort.id}", None, False
