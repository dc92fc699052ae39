"""The dialog that scores new samples, recalibrating the panel first if asked."""

from pathlib import Path
from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, Output, State, callback, ctx, html, no_update, set_props
from dash.development.base_component import Component

from markerloom.components.cards import (
    SCALES,
    dialog_with_button,
    field,
    fields,
    file_input,
    folded,
    notice,
    reading_files,
    scale_select,
    select,
    typed_path,
)
from markerloom.engine.core.errors import InputError, Question, joined
from markerloom.engine.data.decisions import Choices
from markerloom.engine.data.design import Design
from markerloom.engine.models.panel import Panel
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.runs.folder import Run
from markerloom.engine.workspace.batches import score_batch
from markerloom.engine.workspace.laboratories import (
    Laboratory,
    check_made_by,
    keep_laboratory,
    laboratories_of,
    learn_laboratory,
)
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.review import ROLES, ReviewForm
from markerloom.pages.shell.uploads import discard, discard_on_closing

OPEN, DIALOG, SCORE, RECALIBRATE = "score-open", "score-dialog", "score", "recalibrate"
KNOWN = {role: f"score-{role}" for role in ("label", "time", "event")}
LABORATORY, PANEL, PROBLEM, SCALE = "score-laboratory", "score-panel", "score-problem", "score-scale"
NAME, SAME_TISSUE, OWN, READING = "laboratory-name", "laboratory-same-tissue", "own", "score-reading"
REVIEW = ReviewForm("score", tuple(Choices.model_fields))
FILES = {role: REVIEW.id(role) for role in ROLES}
_CONTROLS = (LABORATORY, PANEL, SCALE, NAME, SAME_TISSUE, *KNOWN.values())

# The scale is judged on scoring, with what the panel knows.
REVIEW.follow_files(PROBLEM, scale="log")
discard_on_closing(DIALOG, [*FILES.values(), PANEL])


def dialog(context: Context) -> list[Component]:
    summary, kept = context.run.summary, laboratories_of(context.run)
    panels = {OWN: "The run's own"} | {key: laboratory.note.name for key, laboratory in kept.items()}
    is_of_classes, is_of_survival = summary.outcome == Classes.kind, summary.outcome == Survival.kind
    use = "With known outcomes, to validate" + (" or recalibrate." if is_of_classes else ".")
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
        field("Probe map", file_input(FILES["platform"]), "For transcripts, or an array that is not recognised."),
        field(
            "Laboratory's panel",
            select(LABORATORY, panels, context.query.get("laboratory")),
            "Where they were measured.",
        ),
        field("Sample table", file_input(FILES["samples"]), use),
        *(
            html.Div(field(titles.get(role, ""), dbc.Input(id=name)), hidden=role not in titles)
            for role, name in KNOWN.items()
        ),
    )
    learning = folded(
        "A new laboratory",
        html.P(
            "Recalibrate on its samples. They need no labels: twelve may do, and twenty are better.", className="muted"
        ),
        fields(
            field("Its name", dbc.Input(id=NAME, placeholder="That of the expression file")),
            field("Or its recalibrated panel", file_input(PANEL), "A file from elsewhere, to score with and keep."),
        ),
        dbc.Checkbox(
            id=SAME_TISSUE, label="If the genes cannot show the tissue, I know that it is the same", value=False
        ),
    )
    actions = [
        dbc.Button("Recalibrate on these", id=RECALIBRATE, color="secondary", outline=True, className="me-2"),
        dbc.Button("Score", id=SCORE),
    ]
    body = [form, folded("How the file is read", *REVIEW.parts(), id=READING), learning]
    footer = html.Div(
        [html.Div(id=PROBLEM, className="text-start mb-2"), reading_files(*actions)], className="w-100 text-end"
    )
    return dialog_with_button("Score new samples", OPEN, DIALOG, body, footer)


@callback(
    Output(URL, "href", allow_duplicate=True),
    Output(PROBLEM, "children"),
    Output(DIALOG, "is_open"),
    [Input(name, "n_clicks") for name in (OPEN, SCORE, RECALIBRATE)],
    State(SHOWN, "data"),
    State(URL, "pathname"),
    [State(name, "value") for name in _CONTROLS],
    REVIEW.states,
    running=[(Output(SCORE, "disabled"), True, False), (Output(RECALIBRATE, "disabled"), True, False)],
    prevent_initial_call=True,
)
def act(
    opened: int | None, _scored: int, _recalibrated: int, shown: dict[str, str], path: str, *values: Any
) -> tuple[Any, ...]:
    if not opened or ctx.triggered_id == OPEN:
        return no_update, None, bool(opened)
    context, typed = Context.of(shown), dict(zip(_CONTROLS, values, strict=False))
    try:
        source, _ = REVIEW.source(values[len(_CONTROLS) :], scale=typed[SCALE] if typed[SCALE] in SCALES else None)
        copies = [*map(str, source.files.values()), typed[PANEL]]
        design = Design.model_validate({role: (typed[name] or "").strip() or None for role, name in KNOWN.items()})
        if ctx.triggered_id == SCORE:
            batch, query = score_batch(context.run, source, design, _chosen(context.run, typed)), {}
        else:
            label = design.label if context.run.summary.outcome == Classes.kind else None
            learnt = learn_laboratory(context.run, source, label, (typed[NAME] or "").strip(), typed[SAME_TISSUE])
            query = {"laboratory": learnt.folder.name}
            if label:
                discard(copies)
                return context.link("/patient", **query), None, False
            batch = score_batch(context.run, source, design, learnt)
    except InputError as error:
        if isinstance(error, Question):
            set_props(READING, {"open": True})
        return no_update, notice(str(error), "bad"), no_update
    if batch.note.advice and batch.note.advice.can_learn:
        # The button that learns this laboratory reads the files again, so they must outlast the dialog.
        for control in FILES.values():
            set_props(control, {"value": ""})
    else:
        discard(copies)
    return context.link(path if batch.note.external else "/patient", batch=batch.folder.name, **query), None, False


def _chosen(run: Run, typed: dict[str, Any]) -> Laboratory | None:
    """Return the laboratory whose panel is to make the calls, or None for the run's own."""
    if file := typed_path(typed[PANEL]):
        check_made_by(run, panel := Panel.load(Path(file)))
        return keep_laboratory(run, panel) if panel.recalibration else None
    if typed[LABORATORY] != OWN and typed[LABORATORY] not in laboratories_of(run):
        raise InputError("That laboratory's panel has been deleted. Reload the page.")
    return laboratories_of(run).get(typed[LABORATORY])
