"""A run's progress, and its line in the list of runs."""

from collections.abc import Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from markerloom.components.cards import icon, notice
from markerloom.engine.runs.progress import STAGES
from markerloom.engine.workspace.history import Entry
from markerloom.engine.workspace.jobs import Status

FINDINGS = {
    "real": ("good", "Better than chance"),
    "generic": ("warn", "Like random genes"),
    "clinical": ("warn", "Like clinical data"),
    "unclear": ("warn", "Unclear"),
    "chance": ("bad", "No better than chance"),
    "confounded": ("bad", "Confounded"),
    "unjudged": ("warn", "Cannot be judged"),
    "small": ("warn", "Too few patients"),
}


def run_title(entry: Entry) -> str:
    request = entry.result.summary.request if entry.result else entry.request
    return f"{', '.join(entry.methods) or request.method} on {request.outcome_name}"


def progress_bar(status: Status) -> Component:
    percent = 100 if status.state == "done" else max(2, round(100 * status.progress.fraction))
    return html.Div(html.Div(className="progress-bar", style={"width": f"{percent}%"}), className="progress")


def progress_report(entry: Entry, results_link: str) -> list[Any]:
    status, progress = entry.status, entry.status.progress
    stages = STAGES[: 2 if entry.methods else 3 if entry.request.permutations == 0 else 4]
    reached = {"queued": -1, "done": len(stages)}.get(status.state, STAGES.index(progress.stage))
    marks = []
    for index, stage in enumerate(stages):
        state, symbol = ("past", "check-circle-fill") if index < reached else ("", "circle")
        if index == reached:
            state, symbol = "current", "arrow-right-circle-fill" if status.is_active else "x-circle"
        marks.append(html.Li([icon(symbol), stage], className=state))
    remarks = {
        "queued": "Waiting for its turn.",
        "running": " · ".join(filter(None, [progress.detail, progress.time_left, progress.device])),
        "done": " · ".join(filter(None, ["Finished", progress.device])),
        "cancelled": "Cancelled.",
    }
    outcome = (
        notice(status.error, "bad") if status.state == "failed" else html.P(remarks[status.state], className="muted")
    )
    results = dcc.Link("See the panel", href=results_link, className="btn btn-primary mt-3") if entry.run else None
    return [
        html.P(run_title(entry), className="mb-2"),
        progress_bar(status),
        html.Ol(marks, className="stages"),
        outcome,
        results,
    ]


def run_row(entry: Entry, href: str, tools: Sequence[Component]) -> Component:
    summary = entry.run.summary if entry.run else None
    details = [f"{entry.started.astimezone():%d %b %H:%M}"]
    tone, label = "bad" * (entry.status.state == "failed"), entry.status.state.capitalize()
    if summary:
        details += [
            summary.cohort.name,
            f"{len(summary.panel)} {summary.unit}",
            summary.words.scored(summary.validation.score),
        ]
        if summary.verdict:
            tone, label = FINDINGS[summary.verdict.finding]
    text = html.Div([dcc.Link(run_title(entry), href=href), html.P(" · ".join(details), className="muted")])
    return html.Div([text, html.Span(label, className=f"tag {tone}"), *tools], className="run-row")


def damaged_row(reason: str, tools: Sequence[Component]) -> Component:
    parts = [html.P(reason, className="muted"), html.Span("Cannot be opened", className="tag bad"), *tools]
    return html.Div(parts, className="run-row")
