"""The Cohort page: choose or import a cohort, and check it before any run."""

from typing import Any

import dash_bootstrap_components as dbc
import pandas as pd
from dash import Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components import cohort_figures
from markerloom.components.cards import (
    SCALES,
    bullets,
    card,
    field,
    grid,
    key_figures,
    notice,
    select,
)
from markerloom.components.figures import figure_card
from markerloom.components.outcome_form import SURVIVAL, UNCHOSEN, outcome_choices, outcome_select, usual_outcome
from markerloom.components.tables import Column, table_card
from markerloom.engine.core.errors import quoted
from markerloom.engine.data.columns import parsed_numbers
from markerloom.engine.design.annotations import colour_columns
from markerloom.engine.design.quality import batch_warnings
from markerloom.engine.explain.survival import suggested_follow_up
from markerloom.engine.knowledge.paths import DEMO
from markerloom.engine.outcomes.continuous import is_continuous
from markerloom.engine.workspace.cohorts import StoredCohort, stored_cohorts
from markerloom.pages.cohort import downloading, importing, pooling, renaming
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.deleting import delete_id
from markerloom.pages.shell.page import page

CHOICE, OUTCOME, CHECKS, NEXT = "cohort-choice", "cohort-outcome", "cohort-checks", "cohort-next"
COLOUR, BY_OUTCOME = "cohort-colour", "(outcome)"


@page("/", "Cohort", "people", "Is my data fit to use?", needs_run=False)
def layout(context: Context) -> Component:
    cohort, overview = context.cohort, context.cohort.overview
    names = {stored.id: stored.overview.name for stored in stored_cohorts().values()}
    toolbar = [
        field("Cohort", select(CHOICE, names, cohort.id)),
        field("Outcome", outcome_select(OUTCOME, cohort.samples, usual_outcome(cohort))),
        field(
            "Colour by",
            select(COLOUR, {BY_OUTCOME: "The outcome"} | {name: name for name in colour_columns(cohort.samples)}),
        ),
        html.Div(downloading.dialog(), className="ms-auto"),
        html.Div(importing.dialog()),
        dcc.Link("Find a panel", id=NEXT, href=context.link("/discover"), className="btn btn-primary"),
    ]
    preview = cohort.table("preview")
    shown = [Column(name, name, ".2f", 1.3) for name in preview.columns[2:]]
    deleter = dbc.Button(
        "Delete this cohort", id=delete_id("cohort", cohort.id), color="secondary", outline=True, size="sm"
    )
    return grid(
        html.Div(
            [
                *pooling.dialog(names, cohort.id),
                *([] if cohort.id == DEMO else [*renaming.dialog(overview.name), deleter]),
            ],
            className="views tools",
        )
        if len(names) > 1
        else None,
        html.Div(toolbar, className="toolbar"),
        key_figures(
            [
                ("Samples", f"{overview.samples:,}", f"{cohort.samples.shape[1]} annotation columns"),
                ("Features", f"{overview.features:,}", "rows of the table"),
                ("Known genes", f"{overview.genes:,}", "by approved symbol"),
                ("Scale found", SCALES[overview.scale], "analysed on a log scale"),
                ("Likeliest tissue", *_tissue(cohort)),
            ]
        ),
        grid(id=CHECKS),
        table_card(
            "Preview",
            preview,
            [Column("feature", "Feature", width=1.7), Column("gene", "Gene", width=1.2), *shown],
            "The first features and samples, as they were read.",
            span=8,
        ),
        card("What was repaired", bullets(overview.repairs or ["Nothing: the files were read as they are."]), span=4),
    )


def _tissue(cohort: StoredCohort) -> tuple[str, str]:
    if (tissues := cohort.tissues) is None:
        return "Unknown", "too few marker genes"
    if not tissues:
        return "Unclear", "no tissue's markers stand out"
    return tissues[0].capitalize(), f"then {tissues[1]}" if tissues[1:] else "by its marker genes"


@callback(
    Output(CHECKS, "children"),
    Output(NEXT, "href"),
    Input(OUTCOME, "value"),
    Input(COLOUR, "value"),
    State(SHOWN, "data"),
)
def show_checks(outcome: str | None, colour: str, shown: dict[str, str]) -> tuple[list[Component], str]:
    context = Context.of(shown)
    cohort, quality = context.cohort, context.cohort.table("quality")
    follow_up = suggested_follow_up(cohort.samples) if outcome == SURVIVAL else None
    column = follow_up[1] if follow_up else outcome
    labels = cohort.samples[column] if column in cohort.samples else pd.Series(None, cohort.samples.index, dtype="str")
    related = cohort.table("associations")
    related = related[related["outcome"] == outcome]
    components = cohort_figures.principal_components(
        quality, labels if colour == BY_OUTCOME else cohort.samples[colour], cohort.overview.variance_shares
    )
    cards = [
        *_warnings(cohort, related),
        figure_card(
            "Principal components",
            components,
            "Each dot is a sample; samples that lie close have similar expression.",
            span=8 if labels.count() else 12,
            height=330,
        ),
    ]
    reading = f"{labels.isna().sum()} samples have no label and are left out."
    if labels.count() and is_continuous(labels):
        spread = cohort_figures.histogram(parsed_numbers(labels), str(labels.name))
        cards.append(figure_card("The outcome", spread, reading, span=4, height=330))
    elif labels.count():
        title, across = ("Events", str(column)) if follow_up else ("Class sizes", "Class")
        cards.append(figure_card(title, cohort_figures.class_sizes(labels, across), reading, span=4, height=330))
    reading = "A sample far below the others may be of poor quality, or of another tissue."
    cards.append(figure_card("Outliers", cohort_figures.likeness(quality), reading, span=6 if len(related) else 12))
    if len(related):
        reading = "A panel can mistake any column with a long bar for the outcome; batches are red."
        cards.append(figure_card("What goes with the outcome", cohort_figures.associations(related), reading))
    return cards, context.link("/discover", outcome=outcome if outcome and outcome != UNCHOSEN else "")


def _warnings(cohort: StoredCohort, related: pd.DataFrame) -> list[Component]:
    texts, twins = batch_warnings(related), cohort.table("quality").dropna(subset="duplicate_of")
    if len(twins):
        texts.append(
            f"Nearly identical samples: {quoted(twins['sample'])}. Give copies one patient id, or remove them."
        )
    if not outcome_choices(cohort.samples):
        texts.append("No column could be an outcome. Import the cohort again, with a sample table.")
    return [notice(text, "warn") for text in texts]


@callback(
    Output(URL, "href", allow_duplicate=True), Input(CHOICE, "value"), State(SHOWN, "data"), prevent_initial_call=True
)
def choose_cohort(choice: str, shown: dict[str, str]) -> Any:
    return no_update if choice == shown["cohort"] else f"/?cohort={choice}"
