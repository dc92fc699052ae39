"""The review of how a dialog's files are read: their first values, and a menu for each decision."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dash_bootstrap_components as dbc
import pandas as pd
from dash import ClientsideFunction, Input, Output, State, callback, clientside_callback, ctx, html, no_update
from dash.development.base_component import Component

from markerloom.components.cards import SCALES, bullets, field, folded, notice, typed_path
from markerloom.engine.core.errors import InputError
from markerloom.engine.data.decisions import TITLES, Choices, Decision
from markerloom.engine.io.formats.registry import FORMATS
from markerloom.engine.io.source import Source, folder_name
from markerloom.engine.workspace.review import NO_PATIENTS, Review, review_source
from markerloom.pages.shell.uploads import WITHDRAWN, is_copy

ROLES = ("expression", "samples", "platform")
AS_FOUND = "(as found)"
_MOST_ANNOTATIONS = 3
_LABELS = {
    "format": {name: each.title for name, each in FORMATS.items()},
    "orientation": {"genes-in-rows": "Genes in rows", "samples-in-rows": "Samples in rows"},
    "scale": SCALES,
    "species": {"human": "Human", "mouse": "Mouse"},
    "array": {"none": "None"},
    "patient": {NO_PATIENTS: "Each sample is another patient"},
}


@dataclass(frozen=True)
class ReviewForm:
    """Each control's id is the dialog's `prefix` and the name of a file's role or of a decision."""

    prefix: str
    names: tuple[str, ...]

    def id(self, name: str) -> str:
        return f"{self.prefix}-{name}"

    @property
    def states(self) -> list[State]:
        return [State(self.id(name), "value") for name in (*ROLES, *self.names)]

    def source(self, values: tuple[str | None, ...], **given: str | None) -> tuple[Source, str | None]:
        """Return the source and the patient column that the values of `states` describe."""
        files = dict(zip(ROLES, map(typed_path, values), strict=False))
        if files["expression"] is None:
            raise InputError("Choose an expression file first.")
        typed = zip(self.names, values[len(ROLES) :], strict=True)
        chosen = {name: value for name, value in typed if value and value != AS_FOUND}
        patient, scale = chosen.pop("patient", None), chosen.pop("scale", None)
        # The folder of a copy is named for its time, and not for its cohort.
        name = given.pop("name", None) or (None if is_copy(files["expression"]) else folder_name(files["expression"]))
        return Source.model_validate(
            files | {"name": name, "scale": scale, "choices": Choices(**chosen)} | given
        ), patient

    def parts(self) -> list[Component]:
        menus = [
            html.Div(
                field(TITLES[name], dbc.Select(id=self.id(name), value=AS_FOUND)),
                id=self.id(f"{name}-field"),
                hidden=True,
            )
            for name in self.names
        ]
        return [
            html.Div(menus, className="fields decisions"),
            html.Div(id=self.id("preview")),
        ]

    def follow_files(self, problem: str, **given: str) -> None:
        """Declare the callback that reads the files again at each change, and shows any fault in the `problem`."""
        controls = [Input(self.id(name), "value") for name in (*ROLES, *self.names)]
        cleared = [
            Output(problem, "children", allow_duplicate=True),
            *(Output(self.id(n), "value") for n in self.names),
        ]
        clientside_callback(
            ClientsideFunction("markerloom", "clearReview"), cleared, controls, prevent_initial_call=True
        )

        @callback(
            output={
                "preview": Output(self.id("preview"), "children"),
                "problem": Output(problem, "children", allow_duplicate=True),
                "menus": [
                    [
                        Output(self.id(name), "options"),
                        Output(self.id(name), "invalid"),
                        Output(self.id(f"{name}-field"), "hidden"),
                    ]
                    for name in self.names
                ],
            },
            inputs={"values": controls},
            prevent_initial_call=True,
        )
        def review(values: list[str | None]) -> dict[str, Any]:
            chosen = dict(zip(self.names, values[len(ROLES) :], strict=True))
            found = Review({}, pd.DataFrame())
            if typed_path(values[0]):
                found = review_source(*self.source(tuple(values), **given))
            is_told = not found.problem or any(each["value"] is WITHDRAWN for each in ctx.triggered)
            return {
                "preview": _preview(found),
                "problem": no_update if is_told else notice(found.problem, "warn" if found.is_question else "bad"),
                "menus": [_menu(name, value or AS_FOUND, found) for name, value in chosen.items()],
            }


def _menu(name: str, value: str, found: Review) -> list[Any]:
    """Return a menu's options, whether it awaits an answer, and whether it is hidden."""
    decision, labels = found.decisions.get(name), _LABELS.get(name, dict[str, str]())
    is_open = decision is not None and decision.value is None and name != "patient"
    options = dict.fromkeys([*(decision.options if decision else []), *[value] * (value != AS_FOUND)])
    first = "As found" if value != AS_FOUND else "Choose one" if is_open else _found(decision, labels)
    listed = [
        {"value": AS_FOUND, "label": first},
        *({"value": each, "label": labels.get(each, each)} for each in options),
    ]
    return [listed, is_open, decision is None and value == AS_FOUND]


def _found(decision: Decision | None, labels: Mapping[str, str]) -> str:
    if decision is None or decision.value is None:
        return "None found"
    return f"{labels.get(decision.value, decision.value)} (found)"


def _preview(found: Review) -> list[Component]:
    if found.preview.empty:
        return []

    def rows(table: pd.DataFrame, **props: str) -> list[Component]:
        return [html.Tr([html.Th(name), *map(html.Td, cells)], **props) for name, *cells in table.itertuples()]  # type: ignore[arg-type]

    notes = found.preview.head(0) if found.annotations is None else found.annotations.head(_MOST_ANNOTATIONS).fillna("")
    values = found.preview.map(lambda value: "" if pd.isna(value) else f"{value:.6g}")
    header = html.Thead(html.Tr([html.Td(), *map(html.Th, values.columns)]))
    table = html.Table([header, html.Tbody([*rows(notes, className="muted"), *rows(values)])], className="preview")
    size = f"{found.size}. " if found.size else ""
    parts = [html.P(f"{size}These are the first values as read, before any logarithm.", className="muted"), table]
    return [*parts, folded("What is repaired", bullets(found.repairs), is_open=True)] if found.repairs else parts
