"""The dialog that scores new samples, recalibrating the panel first if asked."""

from pathlib import Path
from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, Output, State, callback, ctx, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import (
    SCALES,
    bullets,
    dialog_with_button,
    field,
    fields,
    file_input,
    notice,
    scale_select,
    typed_path,
)
from markerloom.engine.core.errors import InputError, joined
from markerloom.engine.core.storage import data_folder, new_id, write_new_file
from markerloom.engine.data.design import Design
from markerloom.engine.io.source import Source
from markerloom.engine.models.panel import Panel
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.runs.folder import PANEL_FILE
from markerloom.engine.runs.summary import Summary
from markerloom.engine.workspace.batches import score_batch
from markerloom.pages.shell.context import SHOWN, URL, Context

OPEN, DIALOG, SCORE, RECALIBRATE = "score-open", "score-dialog", "score", "recalibrate"
KNOWN = {role: f"score-{role}" for role in ("label", "time", "event")}
PANEL, PROBLEM, SAVED = "score-panel", "score-problem", "recalibrated-panel"
SCALE = "score-scale"
FILES = {role: f"score-{role}" for role in ("expression", "samples", "platform")}


def dialog(summary: Summary) -> list[Component]:
    is_of_classes, is_of_survival = summary.outcome == Classes.kind, summary.outcome == Survival.kind
    use = "With known classes, to validate or recalibrate." if is_of_classes else "With known outcomes, to validate."
    if adjusted := summary.validation.adjusted:
        use = f"It must give {joined(adjusted.columns)}. {use}"
    titles = {"time": "Column of the times", "event": "Column of the events"}
    if not is_of_survival:
        titles = {"label": f"Column of the {summary.words.values}"}
    form = fields(
        field(
            "Expression",
            file_input(FILES["expression"]),
            "One sample or many, in any format that a cohort can have.",
            wide=True,
        ),
        field(
            "Scale",
            scale_select(SCALE, "Not stated"),
            "For a file without the reference genes: state it only if it was measured as the training samples were.",
            wide=True,
        ),
        field("Probe map", file_input(FILES["platform"]), "If the array is another."),
        html.Div(
            field("Recalibrated panel", file_input(PANEL), "In place of this run's own."), hidden=not is_of_classes
        ),
        field("Sample table", file_input(FILES["samples"]), use),
        *(
            html.Div(field(titles.get(role, ""), dbc.Input(id=name)), hidden=role not in titles)
            for role, name in KNOWN.items()
        ),
    )
    actions = [
        dbc.Button(
            "Recalibrate on these",
            id=RECALIBRATE,
            color="secondary",
            outline=True,
            className="me-2" if is_of_classes else "d-none",
        ),
        dbc.Button("Score", id=SCORE),
    ]
    return dialog_with_button(
        "Score new samples", OPEN, DIALOG, [form, html.Div(id=PROBLEM), dcc.Download(id=SAVED)], html.Div(actions)
    )


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(PROBLEM, "children"),
    Output(DIALOG, "is_open"),
    Output(PANEL, "value"),
    Output(SAVED, "data"),
    [Input(name, "n_clicks") for name in (OPEN, SCORE, RECALIBRATE)],
    State(SHOWN, "data"),
    [State(name, "value") for name in (PANEL, SCALE, *FILES.values(), *KNOWN.values())],
    running=[(Output(SCORE, "disabled"), True, False)],
    prevent_initial_call=True,
)
def act(
    opened: int | None,
    _scored: int,
    _recalibrated: int,
    shown: dict[str, str],
    panel: str | None,
    scale: str | None,
    *texts: str | None,
) -> tuple[Any, ...]:
    if not opened or ctx.triggered_id == OPEN:
        return no_update, None, bool(opened), no_update, no_update
    context, files = Context.of(shown), dict(zip(FILES, map(typed_path, texts), strict=False))
    try:
        if files["expression"] is None:
            raise InputError("Choose an expression file first.")
        source = Source.model_validate(files | {"scale": scale if scale in SCALES else None})
        known = {role: (text or "").strip() or None for role, text in zip(KNOWN, texts[len(FILES) :], strict=True)}
        design, own = Design.model_validate(known), typed_path(panel)
        if ctx.triggered_id == SCORE:
            batch = score_batch(context.run, source, design, Path(own) if own else None)
            return context.link("/patient", batch=batch.folder.name), None, False, no_update, no_update
        path, notes = _recalibrate(context, source, design.label)
    except InputError as error:
        return (
            no_update,
            notice(str(error).replace("with --scale", "under Scale"), "bad"),
            no_update,
            no_update,
            no_update,
        )
    saved = "The new panel is saved and filled in above. Now choose other samples from that laboratory to score."
    done = notice([saved, bullets(notes)], "good")
    return no_update, done, no_update, str(path), dcc.send_file(path)


def _recalibrate(context: Context, source: Source, label: str | None) -> tuple[Path, list[str]]:
    # Imported here so that the dashboard starts without scikit-learn.
    from markerloom.engine.prediction.new_samples import read_for
    from markerloom.engine.prediction.recalibration import recalibrate

    if label is None:
        raise InputError("Recalibrating needs samples of known class. Name the column that holds the classes.")
    frozen = Panel.load(context.run.folder / PANEL_FILE)
    panel = recalibrate(frozen, cohort := read_for(frozen, source), label)
    write_new_file(path := data_folder("panels") / f"panel-{new_id()}.json", panel.model_dump_json().encode())
    return path, cohort.repairs
