"""What every page has in common: its heading, and what it shows while there is no result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dash import Input, Output, State, callback, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from markerloom.components.cards import empty_state
from markerloom.engine.core.errors import InputError
from markerloom.pages.shell.context import SHOWN, Context
from markerloom.pages.shell.follower import MILESTONES

_WAITING, _WAITING_PAGE = "waiting", "waiting-page"
PAGES: dict[str, Page] = {}


@dataclass(frozen=True)
class Page:
    path: str
    name: str
    icon: str
    question: str
    build: Callable[[Context], Component]
    needs_run: bool

    def layout(self, **query: Any) -> Component:
        context = Context.of({name: value for name, value in query.items() if isinstance(value, str)})
        header = html.Header([html.H1(self.name), html.P(self.question)], className="page-header")
        return html.Div([header, dcc.Store(id=SHOWN, data=context.query | context.ids), self.body(context)])

    def body(self, context: Context) -> Component:
        entry = context.entry
        if not self.needs_run or (entry and entry.run):
            try:
                return self.build(context)
            except InputError as error:
                return empty_state("This page cannot be shown", str(error), "Go to Discover", context.link("/discover"))
        discover = context.link("/discover")
        if entry is None:
            title = "That run is not on this computer" if "run" in context.query else "No run yet"
            return empty_state(
                title, "Choose an outcome on the Discover page and press Run.", "Go to Discover", discover
            )
        if not entry.status.is_active:
            reason = entry.status.error or "It was stopped before it had results."
            return empty_state(
                f"This run {'failed' if entry.status.error else 'was cancelled'}", reason, "Go to Discover", discover
            )
        waiting = empty_state(
            "The run is under way", "Its results will appear here by themselves.", "Follow it", discover
        )
        return html.Div([waiting, dcc.Store(id=_WAITING_PAGE, data=self.path)], id=_WAITING)


def page(
    path: str, name: str, icon: str, question: str, needs_run: bool = True
) -> Callable[[Callable[[Context], Component]], Page]:
    """Declare a page. Pages are listed in the sidebar in the order of `application.PAGE_MODULES`."""

    def declare(build: Callable[[Context], Component]) -> Page:
        PAGES[path] = Page(path, name, icon, question, build, needs_run)
        return PAGES[path]

    return declare


@callback(
    Output(_WAITING, "children"),
    Input(MILESTONES, "data"),
    State(_WAITING_PAGE, "data", allow_optional=True),
    State(SHOWN, "data"),
)
def show_when_ready(_milestones: object, path: str | None, shown: dict[str, str]) -> Component:
    context = Context.of(shown)
    if path is None or (context.entry and context.entry.status.is_active and not context.entry.run):
        raise PreventUpdate
    return PAGES[path].body(context)
