"""The Discover page: start a run, follow it, and return to earlier ones."""

import time
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, callback, ctx, html, no_update
from dash.development.base_component import Component

from markerloom.components import run_form as form
from markerloom.components.cards import (
    card,
    columns,
    empty_state,
    field,
    file_input,
    folded,
    grid,
    notice,
    reading_files,
    tool,
    typed_path,
)
from markerloom.components.outcome_form import SURVIVAL, outcome_choices
from markerloom.components.runs import damaged_row, progress_report, run_row
from markerloom.engine.core.errors import InputError
from markerloom.engine.data.stages import STAGE_GROUPS, group_stages, holds_stages
from markerloom.engine.design.annotations import outcome_columns
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.outcomes.continuous import is_continuous
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.history import Entry, damaged_runs, history, import_run
from markerloom.engine.workspace.jobs import Job, job_statuses, start_job
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.deleting import delete_id
from markerloom.pages.shell.follower import MILESTONES, PROGRESS, RESUMED
from markerloom.pages.shell.page import page
from markerloom.pages.shell.uploads import discard, refused

RUN, PROBLEM, REPORT, RUNS = "run", "run-problem", "run-report", "run-list"
FOLDER, OPEN, OPEN_PROBLEM = "open-folder", "open-run", "open-problem"
GROUPS = ("request", "setting", "class")
AS_CHOSEN = {
    "clinical": form.CLINICAL,
    "adjust": form.ADJUST,
    "batch": form.BATCH,
    "not_batch": form.NOT_BATCH,
    "prespecified": form.PRESPECIFIED,
}


@page("/discover", "Discover", "search", "Find a panel.", needs_run=False)
def layout(context: Context) -> Component:
    samples = context.cohort.samples
    if not outcome_choices(samples):
        advice = "No column of this cohort could be an outcome. Import it again, with a sample table."
        return empty_state("No outcome to predict", advice, "Go to Cohort", context.link("/"))
    start = [html.Div(id=PROBLEM, className="mb-2"), reading_files(dbc.Button("Run", id=RUN, className="px-5"))]
    opener = folded(
        "Open a run from elsewhere",
        field("Archive or folder", file_input(FOLDER), "From the command line or a colleague."),
        reading_files(dbc.Button("Open", id=OPEN, color="secondary", outline=True, className="my-2")),
        html.Div(id=OPEN_PROBLEM),
    )
    return grid(
        html.Div(card("New run", *form.run_form(samples, context.starting_request()), *start), style=columns(6)),
        html.Div(
            [
                card("Progress", html.Div(id=REPORT)),
                card("Runs", html.Div(_run_rows(context.cohort.id), id=RUNS, className="mt-2"), opener),
            ],
            className="stack",
            style=columns(6),
        ),
    )


@callback(
    Output(form.SURVIVAL_FIELDS, "hidden"),
    Output(form.STAGES, "hidden"),
    Output(form.control_id("request", "stages"), "value"),
    Input(form.control_id("request", "label"), "value"),
    State(SHOWN, "data"),
)
def offer_for_outcome(label: str, shown: dict[str, str]) -> tuple[bool, bool, str]:
    context = Context.of(shown | {"outcome": label})
    has_stages = label in context.cohort.samples and holds_stages(context.cohort.samples[label])
    return label != SURVIVAL, not has_stages, context.starting_request().stages or form.NONE


@callback(
    Output(form.CLASSES, "children"),
    Input(form.control_id("request", "label"), "value"),
    Input(form.control_id("request", "stages"), "value"),
    State(SHOWN, "data"),
)
def show_classes(label: str, stages: str, shown: dict[str, str]) -> list[Component]:
    context = Context.of(shown | {"outcome": label})
    if label not in outcome_columns(context.cohort.samples) or is_continuous(context.cohort.samples[label]):
        return []
    labels = context.cohort.samples[label]
    grouping = stages if stages in STAGE_GROUPS and holds_stages(labels) else None
    return form.class_fields(group_stages(labels, grouping), context.starting_request())


@callback(
    Output(form.SETTINGS, "children"),
    Output(form.ABOUT, "children"),
    Output(form.REFERENCE, "hidden"),
    Input(form.control_id("request", "method"), "value"),
    State(SHOWN, "data"),
)
def show_settings(name: str, shown: dict[str, str]) -> tuple[list[Component], str, bool]:
    request, method = Context.of(shown).starting_request(), METHODS[name]
    settings = form.setting_fields(method, request.settings if request.method == name else {})
    return settings, method.description, not method.needs_reference


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(PROBLEM, "children"),
    Input(RUN, "n_clicks"),
    State(SHOWN, "data"),
    [State(name, "value") for name in (form.NETWORK, form.GENE_SETS, form.CANDIDATES, *AS_CHOSEN.values())],
    [State(form.control_id(group, ALL), "value") for group in GROUPS],
    prevent_initial_call=True,
)
def start_run(clicks: int | None, shown: dict[str, str], *values: Any) -> tuple[Any, Any]:
    if not clicks:
        return no_update, no_update
    groups = {
        group: {control["id"]["name"]: control.get("value") for control in controls}
        for group, controls in zip(GROUPS, ctx.states_list[-3:], strict=True)
    }
    network, gene_sets, candidates = map(typed_path, values[:3])
    files = {"network": network, "gene_sets": [gene_sets] if gene_sets else [], "candidates": candidates}
    chosen = {name: value for name, value in zip(AS_CHOSEN, values[3:], strict=False) if value}
    if not METHODS[groups["request"]["method"]].needs_reference:
        groups["request"]["reference"] = None
    cohort = Context.of(shown).cohort
    try:
        job = start_job(
            Request.checked(source=cohort.source, **chosen, **files, **form.filled_values(groups)),
            cohort.id,
        )
    except InputError as error:
        return no_update, notice(str(error), "bad")
    return f"/discover?cohort={cohort.id}&run={job.id}", None


@callback(Output(REPORT, "children"), Input(PROGRESS, "data"), Input(MILESTONES, "data"), State(SHOWN, "data"))
def show_progress(_progress: object, _milestones: object, shown: dict[str, str]) -> Any:
    context = Context.of(shown)
    if context.entry is None:
        return html.P("Press Run. You can leave this page or close the tab while it works.", className="muted")
    return progress_report(context.entry, context.link("/panel"))


def _address(entry: Entry, cohort: str) -> str:
    path, key = ("compare", "comparison") if entry.methods else ("panel" if entry.run else "discover", "run")
    return f"/{path}?{urlencode({'cohort': entry.cohort or cohort, key: entry.id})}"


def _run_rows(cohort: str) -> Any:
    def deleter(identifier: str) -> Component:
        return tool("Delete", "Delete this run", id=delete_id("run", identifier))

    rows, entries = [], history()
    for entry in entries.values():
        tools = [
            tool("Resume", "Go on from the finished folds", id={"job": entry.id, "do": "resume"})
        ] * entry.can_resume
        canceller = tool("Cancel", "Stop this run", id={"job": entry.id, "do": "cancel"})
        tools.append(canceller if entry.status.is_active else deleter(entry.id))
        rows.append(run_row(entry, _address(entry, cohort), tools))
    rows += [damaged_row(reason, [deleter(name)]) for name, reason in damaged_runs().items() if name not in entries]
    return rows or html.P("None yet.", className="muted mb-2")


@callback(Output(RUNS, "children"), Input(MILESTONES, "data"), State(SHOWN, "data"))
def list_runs(_milestones: object, shown: dict[str, str]) -> Any:
    return _run_rows(shown["cohort"])


@callback(
    Output(MILESTONES, "data", allow_duplicate=True),
    Output(RESUMED, "data"),
    Input({"job": ALL, "do": ALL}, "n_clicks"),
    prevent_initial_call=True,
)
def cancel_or_resume(clicks: list[int | None]) -> tuple[Any, Any]:
    if not any(clicks) or not ctx.triggered_id or (job := Job(ctx.triggered_id["job"])) not in job_statuses():
        return no_update, no_update
    if ctx.triggered_id["do"] == "cancel":
        job.cancel()
        return {}, no_update
    job.resume()
    return {}, time.time()


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(OPEN_PROBLEM, "children"),
    Input(OPEN, "n_clicks"),
    State(FOLDER, "value"),
    State(SHOWN, "data"),
    prevent_initial_call=True,
)
def open_folder(clicks: int | None, folder: str | None, shown: dict[str, str]) -> tuple[Any, Any]:
    if not clicks or (path := typed_path(folder)) is None:
        return no_update, no_update
    try:
        entry = import_run(Path(path))
    except InputError as error:
        return no_update, refused(error, {FOLDER: path})
    discard([path])
    return _address(entry, shown["cohort"]), None
