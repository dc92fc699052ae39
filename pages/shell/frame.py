"""The sidebar, and the frame that holds each page."""

import logging
from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import ClientsideFunction, Input, Output, callback, clientside_callback, dcc, html
from dash.development.base_component import Component

from markerloom.components.cards import aria, icon, notice
from markerloom.components.runs import progress_bar, run_title
from markerloom.engine.core.errors import InputError
from markerloom.engine.workspace.jobs import job_statuses
from markerloom.pages.shell.context import URL, Context
from markerloom.pages.shell.deleting import deletion_parts
from markerloom.pages.shell.follower import MILESTONES, PROGRESS, follower_parts
from markerloom.pages.shell.page import PAGES

THEME, PROBLEM = "theme", "problem"
_NAVIGATION, _CURRENT, _ACTIVITY, _SWITCH = "navigation", "current", "activity", "theme-switch"


def frame() -> Component:
    sidebar = [
        html.Div([html.Img(src="/assets/icon.svg", width=28, alt=""), "Markerloom"], className="brand"),
        html.Nav(id=_NAVIGATION, className="nav flex-column", **aria(label="Pages")),
        html.Div([html.Div(id=_CURRENT), html.Div(id=_ACTIVITY)], className="context"),
        html.Div(
            [
                html.P("For research use only", className="muted"),
                html.Button(icon("circle-half"), id=_SWITCH, className="tool", **aria(label="Switch light and dark")),
            ],
            className="d-flex justify-content-between align-items-center px-2",
        ),
    ]
    return html.Div(
        [
            dcc.Location(id=URL, refresh="callback-nav"),
            dcc.Store(id=THEME),
            *follower_parts(),
            *deletion_parts(),
            html.Button("Skip to the page", id="skip", className="btn btn-primary skip"),
            html.Aside(sidebar, className="sidebar"),
            html.Main(
                [html.Div(id=PROBLEM, className="problem"), dash.page_container],
                id="content",
                className="content",
                tabIndex=-1,
            ),
        ]
    )


clientside_callback(ClientsideFunction("markerloom", "theme"), Output(THEME, "data"), Input(_SWITCH, "n_clicks"))


@callback(
    Output(_NAVIGATION, "children"),
    Output(_CURRENT, "children"),
    Input(URL, "pathname"),
    Input(URL, "search"),
    Input(MILESTONES, "data"),
)
def show_context(path: str, search: str, _milestones: object) -> tuple[list[Component], list[Any]]:
    context = Context.of_search(search)
    links = [
        dbc.NavLink([icon(page.icon), page.name], href=context.link(page.path), active=page.path == path)
        for page in PAGES.values()
    ]
    entry = context.entry
    # A run brought in from elsewhere belongs to none of the stored cohorts.
    is_foreign = entry and entry.run and entry.cohort is None and PAGES.get(path) and PAGES[path].needs_run
    cohort = context.run.summary.cohort.name if is_foreign else context.cohort.overview.name
    return links, [html.H3("Cohort"), cohort, html.H3("Run"), run_title(entry) if entry else "None yet"]


clientside_callback(ClientsideFunction("markerloom", "nothing"), Output(PROBLEM, "children"), Input(URL, "href"))


def show_problem(error: Exception) -> None:
    """Show the error of any callback that fails, which would otherwise leave the page waiting."""
    if not isinstance(error, InputError):
        logging.getLogger(__name__).exception(error)
        error = InputError(f"This could not be shown ({error!r}). The run's files may be damaged.")
    dash.set_props(PROBLEM, {"children": notice(str(error), "bad")})


@callback(Output(_ACTIVITY, "children"), Input(PROGRESS, "data"), Input(MILESTONES, "data"))
def show_activity(_progress: object, _milestones: object) -> list[Component] | None:
    running = next((status for status in job_statuses().values() if status.state == "running"), None)
    if running is None:
        return None
    return [html.P(running.progress.stage, className="muted mt-2 mb-1"), progress_bar(running)]
