"""The Panel page: the verdict, the genes and their scores on held-out patients."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components import panel_figures, result_cards
from markerloom.components.cards import card, columns, field, grid
from markerloom.components.figures import figure_card, method_charts
from markerloom.components.panel_tables import panel_table, score_table
from markerloom.components.report import report_html
from markerloom.components.run_form import prespecified_box
from markerloom.engine.runs.archive import pack
from markerloom.engine.runs.folder import PANEL_FILE
from markerloom.engine.workspace.batches import validations_of
from markerloom.engine.workspace.jobs import start_job
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.follower import MILESTONES
from markerloom.pages.shell.page import page

VERDICT, CHANCE, USE = "verdict", "against-chance", "panel-use"
FILE, SAVED = "run-file", {"report": "Save report", "panel": "Save panel", "archive": "Save archive"}
INCLUDE, EXCLUDE, PRESPECIFIED, RERUN = "force-in", "force-out", "force-prespecified", "rerun"


@page("/panel", "Panel", "list-check", "What did it find, and is it real?")
def layout(context: Context) -> Component:
    run = context.run
    unit, size = run.summary.unit, len(run.summary.panel)
    cards = [
        html.Div(id=VERDICT),
        result_cards.caveat(run.summary),
        result_cards.headline(run.summary),
        panel_table(run),
        html.Div(id=USE),
        *result_cards.validation_cards(run),
        html.Div(id=CHANCE, className="stack", style=columns(6)),
        result_cards.size_card(run),
        result_cards.follow_up_card(run),
        result_cards.heat_map_card(run),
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
    return html.Div([_savers(), grid(*cards, *method_charts(run, "panel"), score_table(run), _adjuster(context))])


def _adjuster(context: Context) -> Component | None:
    """Return the card that reruns with other genes, if the run's cohort is stored here."""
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
    return card(
        "Change the panel", html.Div(toolbar, className="toolbar"), prespecified_box(PRESPECIFIED), reading=reading
    )


@callback(
    Output(URL, "href", allow_duplicate=True),
    Input(RERUN, "n_clicks"),
    State(INCLUDE, "value"),
    State(EXCLUDE, "value"),
    State(PRESPECIFIED, "value"),
    State(SHOWN, "data"),
    prevent_initial_call=True,
)
def rerun(clicks: int | None, include: list[str], exclude: list[str], prespecified: bool, shown: dict[str, str]) -> Any:
    context = Context.of(shown)
    if not clicks or context.entry is None or context.entry.cohort is None:
        return no_update
    request = context.run.summary.request.model_copy(
        update={"include": include or [], "exclude": exclude or [], "prespecified": bool(prespecified)}
    )
    return context.link("/discover", run=start_job(request, context.entry.cohort).id)


@callback(
    Output(VERDICT, "children"),
    Output(CHANCE, "children"),
    Output(USE, "children"),
    Input(MILESTONES, "data"),
    State(SHOWN, "data"),
)
def show_verdict(_milestones: object, shown: dict[str, str]) -> tuple[Component | None, ...]:
    context = Context.of(shown)
    summary, is_pending = context.run.summary, bool(context.entry and context.entry.status.is_active)
    return result_cards.verdict(summary, is_pending), result_cards.chance_card(summary), result_cards.use_note(summary)


def _savers() -> Component:
    buttons = [
        dbc.Button(title, id={"save": kind}, color="secondary", outline=True, size="sm")
        for kind, title in SAVED.items()
    ]
    return html.Div([*buttons, dcc.Download(id=FILE)], className="views tools")


@callback(Output(FILE, "data"), Input({"save": ALL}, "n_clicks"), State(SHOWN, "data"), prevent_initial_call=True)
def save(clicks: list[int | None], shown: dict[str, str]) -> Any:
    if not any(clicks) or not ctx.triggered_id:
        return no_update
    run, kind = Context.of(shown).run, ctx.triggered_id["save"]
    if kind == "panel":
        return dcc.send_file(run.folder / PANEL_FILE)
    name = f"{run.summary.method}-{run.folder.name}"
    return (
        dcc.send_bytes(pack(run.folder), f"{name}.zip")
        if kind == "archive"
        else dcc.send_string(report_html(run, validations=validations_of(run).values()), f"{name}.html")
    )
