"""The Compare page: several methods on the same folds."""

from dataclasses import replace
from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components import comparison_figures
from markerloom.components.cards import card, empty_state, field, grid, notice
from markerloom.components.figures import figure_card
from markerloom.components.outcome_form import (
    FOLLOW_UP,
    SURVIVAL,
    UNCHOSEN,
    chosen_outcome,
    follow_up_fields,
    outcome_choices,
    outcome_select,
    outcome_values,
)
from markerloom.components.runs import progress_report
from markerloom.components.study_settings import in_words, settings_line, unusual_settings
from markerloom.components.tables import Column, table_card
from markerloom.engine.core.errors import InputError
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.runs.folder import Comparison
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.jobs import start_job
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.follower import MILESTONES, PROGRESS
from markerloom.pages.shell.page import page

CHOSEN, OUTCOME, SIZE, REPEATS = "compare-methods", "compare-outcome", "compare-size", "compare-repeats"
START, PROBLEM, REPORT, RESULTS = "compare", "compare-problem", "compare-report", "compare-results"
FOLDS, SEED, OFFERED, KEPT = "compare-folds", "compare-seed", "compare-offered", "compare-kept"
SURVIVAL_FIELDS, FOLLOW_UP_ID = "compare-follow-up", "compare-{}".format
NUMBERS = {"size": SIZE, "folds": FOLDS, "repeats": REPEATS, "seed": SEED}
OF_THE_OUTCOME = ("stages", "drop", "merge")
# These start ticked: without them the classes would be other ones, or a patient could be split between folds.
OF_THE_STUDY = (*OF_THE_OUTCOME, "patient", "reference", "batch", "not_batch")
USUAL = ["auto", "supernode", "f-test", "lasso"]


@page("/compare", "Compare", "bar-chart-steps", "Which method should I believe?", needs_run=False)
def layout(context: Context) -> Component:
    if not (outcomes := outcome_choices(context.cohort.samples)):
        return empty_state(
            "No outcome to predict", "Import the cohort with a sample table.", "Go to Cohort", context.link("/")
        )
    earlier, request = context.comparison, context.starting_request()
    typed = earlier.request if earlier else request
    outcome = chosen if (chosen := chosen_outcome(typed)) and chosen in outcomes else UNCHOSEN
    options: Any = [
        {"label": name, "value": name, "disabled": method.needs_reference and not request.reference}
        for name, method in METHODS.items()
    ]
    toolbar = [
        field("Outcome", outcome_select(OUTCOME, context.cohort.samples, outcome)),
        field("Panel size", dbc.Input(id=SIZE, value=str(typed.size or ""), placeholder="Let each method choose")),
        field("Folds", dbc.Input(id=FOLDS, value=str(typed.folds))),
        field("Repeats of the folds", dbc.Input(id=REPEATS, value=str(typed.repeats))),
        field("Seed", dbc.Input(id=SEED, value=str(typed.seed))),
        dbc.Button("Compare", id=START, className="ms-auto px-4"),
    ]
    methods = dbc.Checklist(options, earlier.methods if earlier else USUAL, id=CHOSEN, inline=True, className="my-2")
    offered, choices, ticked = _offer(context, outcome)
    form = card(
        "Methods",
        methods,
        html.Div(toolbar, className="toolbar"),
        html.Div(
            html.Div(follow_up_fields(context.cohort.samples, typed, FOLLOW_UP_ID), className="toolbar mt-3"),
            id=SURVIVAL_FIELDS,
            hidden=outcome != SURVIVAL,
        ),
        dbc.Checklist(choices, ticked, id=KEPT, inline=True, className="mt-3 text-break"),
        dcc.Store(id=OFFERED, data=offered),
        html.Div(id=PROBLEM),
        html.Div(id=REPORT),
        reading="Each runs with its default settings. Of the current run's choices, only those ticked here are used.",
    )
    return grid(form, grid(id=RESULTS))


def _offer(context: Context, outcome: str) -> tuple[dict[str, Any], Any, list[str]]:
    """The settings that a comparison of this outcome may take over: their values, their choices and those ticked."""
    usual = unusual_settings(replace(context, query=context.query | {"outcome": outcome}).starting_request())
    of_run = unusual_settings(context.starting_request())
    offered = usual | {name: value for name, value in of_run.items() if name not in OF_THE_OUTCOME}
    ticked = [name for name in offered if name in OF_THE_STUDY]
    # The page of one comparison is filled in as that was run.
    if "comparison" in context.query and (earlier := context.comparison) and chosen_outcome(earlier.request) == outcome:
        used = unusual_settings(earlier.request)
        offered, ticked = offered | used, [*used, *({"reference"} & offered.keys() - used.keys())]
    return offered, [{"value": name, "label": in_words(name, value)} for name, value in offered.items()], ticked


@callback(
    Output(OFFERED, "data"),
    Output(KEPT, "options"),
    Output(KEPT, "value"),
    Output(SURVIVAL_FIELDS, "hidden"),
    Input(OUTCOME, "value"),
    State(SHOWN, "data"),
    prevent_initial_call=True,
)
def offer_settings(outcome: str, shown: dict[str, str]) -> tuple[dict[str, Any], Any, list[str], bool]:
    return *_offer(Context.of(shown), outcome), outcome != SURVIVAL


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(PROBLEM, "children"),
    Input(START, "n_clicks"),
    State(SHOWN, "data"),
    State(OFFERED, "data"),
    [State(name, "value") for name in (KEPT, CHOSEN, OUTCOME, *NUMBERS.values(), *map(FOLLOW_UP_ID, FOLLOW_UP))],
    prevent_initial_call=True,
)
def start(
    clicks: int | None,
    shown: dict[str, str],
    offered: dict[str, Any],
    kept: list[str],
    methods: list[str],
    outcome: str,
    *texts: str,
) -> tuple[Any, Any]:
    """The request is made of what is on the page, and nothing else."""
    if not clicks:
        return no_update, no_update
    context = Context.of(shown)
    chosen = [name for name in METHODS if name in methods]
    typed: dict[str, Any] = {name: text.strip() or None for name, text in zip(NUMBERS, texts, strict=False)}
    typed |= {name: value for name, value in offered.items() if name in kept}
    if not any(METHODS[name].needs_reference for name in chosen):
        typed["reference"] = None
    try:
        if not chosen:
            raise InputError("Tick at least one method.")
        typed |= outcome_values(outcome, dict(zip(FOLLOW_UP, texts[len(NUMBERS) :], strict=True)))
        request = Request.checked(source=context.cohort.source, **typed)
        job = start_job(request, context.cohort.id, chosen)
    except InputError as error:
        return no_update, notice(str(error), "bad")
    return context.link("/compare", comparison=job.id), None


@callback(Output(REPORT, "children"), Input(PROGRESS, "data"), Input(MILESTONES, "data"), State(SHOWN, "data"))
def show_progress(_progress: object, _milestones: object, shown: dict[str, str]) -> Any:
    entry = Context.of(shown).comparison
    return None if entry is None or entry.comparison else html.Div(progress_report(entry, ""), className="mt-3")


@callback(Output(RESULTS, "children"), Input(MILESTONES, "data"), State(SHOWN, "data"))
def show_results(_milestones: object, shown: dict[str, str]) -> Any:
    entry = Context.of(shown).comparison
    if entry is None:
        return empty_state("No comparison yet", "Tick the methods above and press Compare. All get the same folds.")
    return _results(entry.comparison) if entry.comparison else None


def _results(comparison: Comparison) -> list[Component]:
    scores = comparison.table("scores")
    best, height = scores.loc[scores["kind"] == "method", "method"].iloc[0], 110 + 30 * len(scores)
    listed = [
        Column("method", "Method", width=2.6),
        Column(comparison.summary.words.key, comparison.summary.words.title, ".3f", 0.7),
        Column("low", "95% from", ".2f", 0.7),
        Column("high", "95% to", ".2f", 0.6),
        *(Column(name, title, ".2f") for name, title in comparison.summary.words.metrics.items() if name in scores),
        Column("stability", "Stability", ".2f", 0.9),
        Column("genes", "Genes", "d", 0.75),
        Column("seconds", "Seconds a fit", ".2f", 0.9),
        Column("panel", "Final panel", width=3.5),
    ]
    return [
        html.Div(notice(comparison.summary.sentence), className="verdict"),
        html.P(settings_line(comparison.summary.request), className="muted text-break"),
        *(notice(warning, "warn") for warning in comparison.summary.cohort.warnings),
        figure_card(
            "Scores",
            comparison_figures.scores(comparison),
            "Each line is a 95% interval; the dashed one is chance.",
            height=height,
        ),
        figure_card(
            "Paired differences",
            comparison_figures.differences(comparison, best),
            f"A line that crosses zero cannot be told from {best}.",
            height=height,
        ),
        table_card("All methods", scores, listed, "Quoting only the best of several flatters it a little.", rows=16),
        figure_card(
            "Score against size",
            comparison_figures.score_by_size(comparison),
            "The sooner a curve rises, the fewer genes the method needs.",
            height=340,
        ),
        figure_card(
            "Overlap of the panels",
            comparison_figures.overlap(comparison),
            "The number of genes that two final panels share.",
            height=340,
        ),
    ]
