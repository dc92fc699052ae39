"""The External page: how the panel did on cohorts that had no part in making it."""

from typing import Any

from dash import Input, Output, State, callback, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import empty_state, field, grid, select
from markerloom.components.external import external_charts, external_figures, external_note, studies_card
from markerloom.engine.workspace.batches import validations_of
from markerloom.pages.patient import laboratories, scoring
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.page import page

COHORT = "external-cohort"


@page("/external", "External", "globe", "Does it hold at another laboratory?")
def layout(context: Context) -> Component:
    run, batches = context.run, validations_of(context.run)
    dialog = html.Div(scoring.dialog(context), className="ms-auto")
    if not batches:
        advice = "Press Score new samples, and give another cohort with the column of its known outcomes."
        return grid(
            html.Div(dialog, className="toolbar"), studies_card(run), empty_state("No other cohort yet", advice)
        )
    batch = batches.get(context.query.get("batch", ""), next(iter(batches.values())))
    choice = field("Cohort", select(COHORT, {key: each.title for key, each in batches.items()}, batch.folder.name))
    return grid(
        html.Div([choice, dialog], className="toolbar"),
        laboratories.advice(batch) or external_note(batch),
        external_figures(run, batch),
        *external_charts(run, batch),
        studies_card(run),
    )


@callback(
    Output(URL, "href", allow_duplicate=True), Input(COHORT, "value"), State(SHOWN, "data"), prevent_initial_call=True
)
def choose_cohort(choice: str, shown: dict[str, str]) -> Any:
    context = Context.of(shown)
    is_shown = choice == shown.get("batch", next(iter(validations_of(context.run)), choice))
    return no_update if is_shown else context.link("/external", batch=choice)
