"""The Patient page: one sample's call and what lies behind it, on one printable page."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components import patient as cards
from markerloom.components.cards import bullets, card, facts, field, grid, notice, select
from markerloom.components.external import external_figures
from markerloom.components.patient_figures import curve_card, evidence_cards
from markerloom.components.tables import Column, table_card
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.words import NO_CALL, withhold
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.training_samples import training_note
from markerloom.engine.workspace.batches import Batch, batches_of
from markerloom.pages.patient import laboratories, scoring
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.deleting import delete_id
from markerloom.pages.shell.page import page

SOURCE, SAMPLE, RESULT = "patient-source", "patient-sample", "patient-result"
CLASS, PREVALENCE, PREDICTIVE = "prevalence-class", "prevalence", "predictive-values"
COHORT = "cohort"


def _source(context: Context) -> Run | Batch:
    return batches_of(context.run).get(context.query.get("batch", ""), context.run)


@page("/patient", "Patient", "person", "What about this person?")
def layout(context: Context) -> Component:
    run, source = context.run, _source(context)
    sources = {COHORT: "The cohort, each held out"} | {key: batch.title for key, batch in batches_of(run).items()}
    samples = source.table("predictions")["sample"].tolist()
    printing: dict[str, Any] = {"data-print": "page"}
    toolbar = [
        field("Samples", select(SOURCE, sources, context.query.get("batch"))),
        field("Sample", dcc.Dropdown(samples, samples[0], id=SAMPLE, clearable=False)),
        html.Div(scoring.dialog(context), className="ms-auto"),
        html.Button("Print", className="btn btn-primary", **printing),
    ]
    if isinstance(source, Batch):
        toolbar.insert(
            2, dbc.Button("Delete these", id=delete_id("batch", source.folder.name), color="secondary", outline=True)
        )
    listed = [Column("sample", "Sample", width=1.3), Column("call", "Call", width=1.3)]
    listed += [Column(name, title, ".3f") for name, title in run.summary.words.result_columns(run.classes).items()]
    listed.append(Column("reason", "Why no call", width=3))
    table = table_card(
        "All these samples",
        withhold(source.table("predictions"), run.summary.withheld),
        listed,
        "Where there is no call, the numbers serve only to rank samples.",
    )
    repairs = source.note.repairs if isinstance(source, Batch) else []
    notes = card("How these samples were read", bullets(repairs)) if repairs else None
    trained = source.note.training_samples if isinstance(source, Batch) else []
    kept, is_new = laboratories.laboratories_card(context), "laboratory" in context.query
    rest = grid(
        notice(training_note(len(trained)), "warn") if trained else None,
        *_validation(context, source),
        table,
        None if is_new else kept,
        notes,
    )
    return grid(
        html.Div(toolbar, className="toolbar"),
        laboratories.advice(source) if isinstance(source, Batch) else None,
        html.Div(kept, className="not-printed") if is_new else None,
        grid(id=RESULT),
        html.Div(rest, className="not-printed"),
    )


def _validation(context: Context, source: Run | Batch) -> list[Component | None]:
    if not isinstance(source, Batch) or source.note.external is None:
        return []
    link = dcc.Link("See its charts", href=context.link("/external", batch=source.folder.name), className="ms-3")
    return [
        html.Div([html.H2("External validation", className="d-inline"), link]),
        external_figures(context.run, source),
    ]


@callback(
    Output(URL, "href", allow_duplicate=True), Input(SOURCE, "value"), State(SHOWN, "data"), prevent_initial_call=True
)
def choose_source(choice: str, shown: dict[str, str]) -> Any:
    return no_update if choice == shown.get("batch", COHORT) else Context.of(shown).link("/patient", batch=choice)


@callback(Output(RESULT, "children"), Input(SAMPLE, "value"), State(SHOWN, "data"))
def show_patient(sample: str, shown: dict[str, str]) -> list[Component]:
    context = Context.of(shown)
    run, sizes = context.run, context.run.summary.cohort.class_sizes
    patient = cards.Patient(run, _source(context), sample)
    # Predictive values come from the home cohort, and do not hold at another laboratory.
    if patient.result["call"] == NO_CALL or patient.recalibrated_on or run.summary.outcome != Classes.kind:
        curve = curve_card(patient)
        return [
            cards.call_card(patient, sample, span=4 if curve else 8),
            *([curve] if curve else []),
            cards.comparison_card(patient, span=4),
            *evidence_cards(patient),
        ]
    name = patient.result["call"]
    usual = round(100 * sizes[name] / sum(sizes.values()))
    typed = dbc.Input(id=PREVALENCE, type="number", value=usual, min=0, max=100, step="any")
    prevalence = cards.prevalence_card(
        field(f"Prevalence of {name} (%)", typed), dcc.Store(id=CLASS, data=name), html.Div(id=PREDICTIVE)
    )
    return [
        cards.call_card(patient, sample, span=4),
        prevalence,
        cards.comparison_card(patient, span=4),
        *evidence_cards(patient),
    ]


@callback(
    Output(PREDICTIVE, "children"),
    Input(PREVALENCE, "value"),
    State(CLASS, "data"),
    State(SAMPLE, "value"),
    State(SHOWN, "data"),
)
def show_predictive_values(prevalence: float | None, name: str, sample: str, shown: dict[str, str]) -> Component:
    if prevalence is None or not 0 < prevalence < 100:
        return html.P("Give a prevalence between 0 and 100.", className="muted mt-2")
    context = Context.of(shown)
    positive, negative = cards.predictive_values(context.run, name, prevalence / 100)
    own = cards.at_prevalence(cards.Patient(context.run, _source(context), sample), prevalence / 100)
    return facts(
        {
            "This patient's probability": cards.percent(own),
            "Such calls right, on average": cards.percent(positive),
            "Other calls rule it out": cards.percent(negative),
        }
    )
