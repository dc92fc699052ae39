"""The Present page: full-screen slides made of the live views."""

from collections.abc import Callable
from typing import Any

import dash_bootstrap_components as dbc
import pandas as pd
from dash import Input, Output, State, callback, ctx, dcc, html
from dash.development.base_component import Component

from markerloom.components import cohort_figures, patient, patient_figures, result_cards, survival_figures
from markerloom.components.cards import aria, card, columns, facts, field, grid, icon, notice
from markerloom.components.evidence_figures import SIGNIFICANT, dot_plot
from markerloom.components.external import external_charts, external_figures, external_note
from markerloom.components.figures import Figure, enlarged, figure_card
from markerloom.components.follow_up import survival_card
from markerloom.components.panel_tables import panel_table
from markerloom.components.score_cards import score_cards
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.runs.folder import Run
from markerloom.engine.workspace.batches import validations_of
from markerloom.pages import clusters
from markerloom.pages.network import panel_view
from markerloom.pages.shell.context import SHOWN, Context
from markerloom.pages.shell.page import page

CHOSEN, SAMPLE, IDS, POSITION, STAGE = "slides", "slide-sample", "slide-ids", "slide-position", "slide-stage"
SLIDE, COUNTER = "slide", "slide-counter"
START, BACK, ON, LEAVE = "slides-start", "slides-back", "slides-on", "slides-leave"
FULL, UNDER_A_LINE = "calc(100vh - 215px)", "calc(100vh - 290px)"
UNDER_TWO_LINES = "calc(100vh - 375px)"
UNDER_FIGURES = "calc(100vh - 430px)"


def _question(context: Context) -> list[Any]:
    summary = context.run.summary
    items = {
        "Cohort": summary.cohort.name,
        "Outcome": summary.request.outcome_name,
        "Patients": f"{summary.cohort.patients:,}",
        "Features measured": f"{summary.cohort.features:,}",
        "Method": METHODS[summary.method].title,
    }
    question = summary.words.question(
        f"{len(summary.panel)} {summary.unit}", summary.request.outcome_name, context.run.classes
    )
    return [
        card("The question", html.P(question, className="question"), facts(items), span=6),
        figure_card("The samples", *_outcomes(context.run), height=FULL),
    ]


def _outcomes(run: Run) -> tuple[Figure, str]:
    """Return a figure of the cohort's outcomes, and how to read it."""
    summary, known = run.summary, run.table("predictions")
    if "cohort_curve" in run.table_names:
        curve = survival_figures.cohort_curve(run.table("cohort_curve"), summary.validation.metrics["unit"])
        return curve, f"{summary.cohort.sizes}."
    if "observed" in known:
        return cohort_figures.histogram(known["observed"], summary.request.outcome_name), "The spread of the outcome."
    labels = pd.Series([name for name, size in summary.cohort.class_sizes.items() for _ in range(size)])
    return cohort_figures.class_sizes(labels), "The number in each class."


def _verdict(context: Context) -> list[Any]:
    run = context.run
    height = UNDER_TWO_LINES if run.summary.caveat else UNDER_A_LINE
    curves = survival_card(run, span=6, height=height) if run.summary.outcome == Survival.kind else None
    return [
        result_cards.verdict(run.summary),
        result_cards.caveat(run.summary),
        result_cards.chance_card(run.summary, height),
        curves or score_cards(run, run.summary, span=6, height=height)[0],
    ]


def _elsewhere(context: Context) -> list[Any]:
    run = context.run
    batch = next(iter(validations_of(run).values()), None)
    if batch is None:
        return [notice("The panel has not been validated on another cohort.", "warn")]
    return [external_note(batch), external_figures(run, batch), *external_charts(run, batch, UNDER_FIGURES)[:2]]


def _panel(context: Context) -> list[Any]:
    return [panel_table(context.run, is_brief=True), result_cards.heat_map_card(context.run, FULL, span=7)]


def _perturbation(context: Context) -> list[Any]:
    run, experiment = context.run, result_cards.experiments(context.run)[0]
    return [
        result_cards.removal_sentence(run, experiment),
        *result_cards.removal_cards(run, experiment, UNDER_A_LINE)[:2],
    ]


def _pathways(context: Context) -> list[Any]:
    terms = context.run.table("enrichment").drop_duplicates("term")
    terms = terms[terms["adjusted_p"] <= SIGNIFICANT].groupby("list").head(3).head(12)
    if terms.empty:
        return [notice("No pathway is significant after correction.", "warn")]
    reading = "The strongest significant terms of the panel, the top genes, the classes and the clusters."
    return [figure_card("Pathways", dot_plot(terms, with_lists=True), reading, span=12, height=FULL)]


def _patient(run: Run, sample: str, shows_ids: bool) -> list[Any]:
    one = patient.Patient(run, run, sample)
    name, evidence = sample if shows_ids else "A patient of the cohort", patient_figures.evidence_cards(one, FULL)[:-1]
    if curve := patient_figures.curve_card(one, FULL):
        evidence = [curve, evidence[0]]
    span = 4 if len(evidence) == 2 else 6
    summary = [patient.call_card(one, name), patient.comparison_card(one)]
    return [html.Div(summary, className="stack", style=columns(span)), *evidence]


SLIDES: dict[str, tuple[str, Callable[[Context], list[Any]]]] = {
    "Question and cohort": ("What did we ask?", _question),
    "Verdict": ("Is the panel real?", _verdict),
    "External validation": ("Does it hold elsewhere?", _elsewhere),
    "Panel": ("What did we find?", _panel),
    "Network": ("How do these genes connect?", panel_view.live_view),
    "Clusters": ("Which modules matter?", clusters.live_view),
    "Perturbation": ("Does the model rely on them?", _perturbation),
    "Pathways": ("What biology is this?", _pathways),
    "A patient": ("What about one person?", lambda c: _patient(c.run, c.query["sample"], c.query["ids"] == "shown")),
}


@page("/present", "Present", "easel", "Show it to a room.")
def layout(context: Context) -> Component:
    calls = context.run.table("predictions")
    first = next(iter(calls["sample"][calls["call"] != NO_CALL]), calls["sample"].iloc[0])
    # Numbered, since this page may already be on the projector.
    samples: Any = [
        {"value": sample, "label": f"{n}: {name}"}
        for n, (sample, name) in enumerate(calls[["sample", "class"]].to_numpy(), 1)
    ]
    has_content = {"Clusters": len(context.run.table("clusters")), "External validation": validations_of(context.run)}
    names: Any = [name for name in SLIDES if has_content.get(name, True)]
    setup = card(
        "Slides",
        dbc.Checklist(names, names, id=CHOSEN, className="my-2"),
        field("The patient to show", dcc.Dropdown(samples, first, id=SAMPLE, clearable=False)),
        dbc.Switch(id=IDS, label="Show the patient's id", value=False, className="my-3"),
        dbc.Button("Start", id=START, className="px-5"),
        reading="Arrow keys move between slides and Escape leaves. The network and clusters stay live.",
        span=6,
    )
    steps = [
        (BACK, "chevron-left", "Previous slide"),
        (ON, "chevron-right", "Next slide"),
        (LEAVE, "x-lg", "Leave the slides"),
    ]
    buttons = [
        html.Button(icon(symbol), id=name, className="tool", **aria(label=label)) for name, symbol, label in steps
    ]
    footer = html.Footer(
        [html.Span("Markerloom · For research use only"), html.Span(id=COUNTER, className="ms-auto"), *buttons]
    )
    return html.Div(
        [
            grid(setup),
            dcc.Store(id=POSITION),
            html.Div([html.Div(id=SLIDE), footer], id=STAGE, className="stage", hidden=True),
        ]
    )


@callback(
    Output(POSITION, "data"),
    Output(STAGE, "hidden"),
    Output(SLIDE, "children"),
    Output(COUNTER, "children"),
    [Input(name, "n_clicks") for name in (START, BACK, ON, LEAVE)],
    State(POSITION, "data"),
    [State(name, "value") for name in (CHOSEN, SAMPLE, IDS)],
    State(SHOWN, "data"),
    prevent_initial_call=True,
)
def move(
    started: int | None,
    back: int | None,
    on: int | None,
    _left: int | None,
    last: list[int] | None,
    chosen: list[str],
    sample: str,
    shows_ids: bool,
    shown: dict[str, str],
) -> tuple[Any, bool, Any, str]:
    names = [name for name in SLIDES if name in chosen]
    if not started or not names or ctx.triggered_id == LEAVE:
        return None, True, None, ""
    # Counting clicks, and not calls, loses no key press that comes while a slide is still being made.
    steps = (on or 0) - (back or 0)
    position = (
        0 if ctx.triggered_id == START or last is None else min(max(last[0] + steps - last[1], 0), len(names) - 1)
    )
    title, build = SLIDES[names[position]]
    cards = build(Context.of(shown | {"sample": sample, "ids": "shown" if shows_ids else "hidden"}))
    return (
        [position, steps],
        False,
        html.Div([html.H1(title), enlarged(grid(*cards))], key=title),
        f"{position + 1} of {len(names)}",
    )
