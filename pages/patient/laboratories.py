"""A run's laboratories, and the one button that learns another from a withheld file."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import bullets, card, folded, notice, slug, tool
from markerloom.engine.core.errors import InputError
from markerloom.engine.workspace.batches import Batch, batches_of, score_batch
from markerloom.engine.workspace.laboratories import laboratories_of, learn_laboratory
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.deleting import delete_id
from markerloom.pages.shell.uploads import discard

LEARN, PROBLEM, BATCH, FILE = "learn-laboratory", "learn-problem", "learn-batch", "laboratory-file"


def advice(batch: Batch) -> Component | None:
    """Return the notice on a file that was withheld as a whole."""
    if (given := batch.note.advice) is None:
        return None
    if not given.can_learn:
        return notice(given.sentence, "warn")
    button = dbc.Button("Learn this laboratory", id=LEARN, size="sm", className="mt-2")
    parts = [html.Div(given.sentence), button, dcc.Store(id=BATCH, data=batch.folder.name)]
    return html.Div([notice(parts, "warn"), html.Div(id=PROBLEM)], className="not-printed")


def laboratories_card(context: Context) -> Component | None:
    """Return the list of the run's recalibrated panels, with what each one found."""
    rows = []
    for identifier, laboratory in laboratories_of(context.run).items():
        tools = [
            tool("Save", "Save this panel as a file", id={"laboratory": identifier}),
            tool("Delete", "Delete this laboratory's panel", id=delete_id("laboratory", identifier)),
        ]
        is_new = identifier == context.query.get("laboratory")
        found = bullets(laboratory.note.findings), html.Div(tools, className="tools my-2")
        rows.append(folded(laboratory.note.name, *found, is_open=is_new))
    reading = "Each has a frozen panel of its own, which you can choose under Score new samples."
    return card("Laboratories", *rows, dcc.Download(id=FILE), reading=reading) if rows else None


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(PROBLEM, "children"),
    Input(LEARN, "n_clicks"),
    State(BATCH, "data"),
    State(URL, "pathname"),
    State(SHOWN, "data"),
    running=[(Output(LEARN, "disabled"), True, False)],
    prevent_initial_call=True,
)
def learn(clicks: int | None, identifier: str, path: str, shown: dict[str, str]) -> tuple[Any, Any]:
    context = Context.of(shown)
    batch = batches_of(context.run).get(identifier)
    if not clicks or batch is None or batch.note.source is None:
        return no_update, no_update
    try:
        # Any known outcomes only validate the result.
        laboratory = learn_laboratory(context.run, batch.note.source)
        called = score_batch(context.run, batch.note.source, batch.note.design, laboratory)
    except InputError as error:
        return no_update, notice(str(error), "bad")
    discard(map(str, batch.note.source.files.values()))
    return context.link(path, batch=called.folder.name, laboratory=laboratory.folder.name), None


@callback(Output(FILE, "data"), Input({"laboratory": ALL}, "n_clicks"), State(SHOWN, "data"), prevent_initial_call=True)
def save(clicks: list[int | None], shown: dict[str, str]) -> Any:
    kept = laboratories_of(Context.of(shown).run)
    if not any(clicks) or not ctx.triggered_id or (laboratory := kept.get(ctx.triggered_id["laboratory"])) is None:
        return no_update
    return dcc.send_file(laboratory.panel_file, f"panel-{slug(laboratory.note.name)}.json")
