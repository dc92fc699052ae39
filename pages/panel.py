"""The Panel page: the verdict, the genes and their scores on held-out patients."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components import panel_figures, validation_figures
from markerloom.components.cards import card, columns, field, grid, key_figures, notice
from markerloom.components.figures import figure_card, method_charts
from markerloom.components.panel_tables import panel_table, score_table
from markerloom.components.runs import FINDINGS
from markerloom.engine.runs.jobs import start_job
from markerloom.engine.runs.summary import Summary
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.follower import MILESTONES
from markerloom.pages.shell.page import page

VERDICT, CHANCE = "verdict", "against-chance"
INCLUDE, EXCLUDE, RERUN = "force-in", "force-out", "rerun"


@page("/panel", "Panel", "list-check", "What did it find, and is it real?")
def layout(context: Context) -> Component:
    run = context.run
    unit, size = run.summary.unit, len(run.summary.panel)
    cards = [
        html.Div(id=VERDICT, className="verdict"),
        notice(run.summary.validation.caveat, "warn") if run.summary.validation.caveat else None,
        _headline(run.summary),
        panel_table(run),
        figure_card(
            "ROC curve",
            validation_figures.roc(run),
            "The nearer the top left corner, the better; the diagonal is chance.",
            span=4,
        ),
        figure_card(
            "Calls",
            validation_figures.confusion(run),
            "Each row shows how one class's held-out samples were called.",
            span=4,
        ),
        figure_card(
            "Calibration",
            validation_figures.calibration(run),
            "On the diagonal, a probability of 80% comes true 80% of the time.",
            span=4,
        ),
        html.Div(id=CHANCE, className="stack", style=columns(6)),
        figure_card(
            "Score against size",
            validation_figures.score_by_size(run),
            f"Where a curve flattens, more {unit} add little; the dashed line is this panel.",
        ),
        figure_card(
            "Heat map",
            panel_figures.heat_map(run),
            "Each column is a sample. These samples chose the panel, so the contrast flatters it.",
            span=12,
            height=min(110 + 22 * size, 800),
        ),
    ]
    if size >= 3:
        cards += [
            figure_card(
                f"The top three {unit}",
                panel_figures.scatter_3d(run),
                "Each dot is a sample; drag to turn the cloud.",
                height=380,
            ),
            figure_card(
                "Correlations",
                panel_figures.correlations(run),
                f"Strong colours off the diagonal mark {unit} that repeat each other.",
                height=380,
            ),
        ]
    return grid(*cards, *method_charts(run, "panel"), score_table(run), _adjuster(context))


def _adjuster(context: Context) -> Component | None:
    """Only for runs of a stored cohort, as the others' files may not be here."""
    if context.entry is None or context.entry.cohort is None:
        return None
    request, genes = context.run.summary.request, context.run.table("genes")["gene"].tolist()
    options = list(dict.fromkeys([*request.include, *request.exclude, *genes]))
    is_pairs = context.run.summary.unit == "pairs"
    toolbar = [
        field("Always in the panel", dcc.Dropdown(options, request.include, multi=True, id=INCLUDE, disabled=is_pairs)),
        field("Never in the panel", dcc.Dropdown(options, request.exclude, multi=True, id=EXCLUDE)),
        dbc.Button("Rerun", id=RERUN),
    ]
    reading = "Keep out a gene that you cannot assay, or force in one that you already measure. This run is kept."
    return card("Change the panel", html.Div(toolbar, className="toolbar"), reading=reading)


@callback(
    Output(URL, "href", allow_duplicate=True),
    Input(RERUN, "n_clicks"),
    State(INCLUDE, "value"),
    State(EXCLUDE, "value"),
    State(SHOWN, "data"),
    prevent_initial_call=True,
)
def rerun(clicks: int | None, include: list[str], exclude: list[str], shown: dict[str, str]) -> Any:
    context = Context.of(shown)
    if not clicks or context.entry is None or context.entry.cohort is None:
        return no_update
    request = context.run.summary.request.model_copy(update={"include": include or [], "exclude": exclude or []})
    return context.link("/discover", run=start_job(request, context.entry.cohort).id)


def _headline(summary: Summary) -> Component:
    scores, cohort = summary.validation, summary.cohort
    low, high = scores.auc_interval
    figures = [
        ("AUC on held-out patients", f"{scores.auc:.2f}", f"95% interval {low:.2f} to {high:.2f}"),
        ("Accuracy", f"{scores.accuracy:.0%}", f"{scores.majority_rate:.0%} by guessing the largest class"),
        ("Stability", f"{scores.stability:.2f}", f"1 if every fold chose the same {summary.unit}"),
        (
            "Patients",
            f"{cohort.patients:,}",
            f"{scores.folds} folds, {scores.repeats} repeat{'s' * (scores.repeats > 1)}",
        ),
    ]
    return key_figures(figures)


@callback(Output(VERDICT, "children"), Output(CHANCE, "children"), Input(MILESTONES, "data"), State(SHOWN, "data"))
def show_verdict(_milestones: object, shown: dict[str, str]) -> tuple[Component, Component]:
    context = Context.of(shown)
    summary = context.run.summary
    if summary.verdict:
        sentence = notice(summary.verdict.sentence, FINDINGS[summary.verdict.finding][0])
    elif context.entry and context.entry.status.is_active:
        sentence = notice("The verdict will follow: the whole method is being rerun on shuffled labels.")
    else:
        sentence = notice(
            "This panel was not compared with chance. Rerun it with label shuffles for a verdict.", "warn"
        )
    reading = "A real panel lies to the right of the grey dots; its line is the 95% interval."
    return sentence, figure_card("Against chance", validation_figures.against_chance(summary), reading)
