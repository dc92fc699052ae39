"""The form that describes a run. Each control's id names the field of the request that it fills."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Literal, get_args, get_origin

import dash_bootstrap_components as dbc
import pandas as pd
from dash import dcc, html
from dash.development.base_component import Component

from markerloom.components.cards import field, fields, file_input, folded, select
from markerloom.components.outcome_form import (
    FOLLOW_UP,
    chosen_outcome,
    follow_up_fields,
    outcome_select,
    outcome_values,
)
from markerloom.engine.cli.options import listed
from markerloom.engine.design.annotations import INDEPENDENT, outcome_columns, patient_column
from markerloom.engine.design.artefacts import MEASURES
from markerloom.engine.methods.registry import METHODS, Method
from markerloom.engine.runs.describe import as_typed
from markerloom.engine.runs.request import Request

CLASSES, SETTINGS, ABOUT, NETWORK = "form-classes", "form-settings", "form-about", "form-network"
GENE_SETS, CANDIDATES = "form-gene-sets", "form-candidates"
STAGES, REFERENCE, CLINICAL = "form-stages", "form-reference", "form-clinical"
BATCH, NOT_BATCH, PRESPECIFIED = "form-batch", "form-not-batch", "form-prespecified"
SURVIVAL_FIELDS, ADJUST = "form-follow-up", "form-adjust"
NONE = "(none)"
STAGE_CHOICES = {
    NONE: "As written",
    "early-late": "Early (I-II) against late (III-IV)",
    "numbered": "I, II, III and IV",
}


def control_id(group: str, name: Any) -> dict[str, Any]:
    """Return a control's id, where `group` is "request", "setting" or "class"."""
    return {"form": group, "name": name}


def _text(name: str, value: object, placeholder: str = "", group: str = "request") -> Component:
    # Text, so that a value such as 2.5 folds reaches the request's check and is not silently blanked by the browser.
    text = "" if value is None else str(value)
    return dbc.Input(id=control_id(group, name), value=text, placeholder=placeholder)


def _choice(name: str, options: Mapping[str, str] | list[str], value: str | None) -> Component:
    return select(control_id("request", name), options, value)


def prespecified_box(identifier: str) -> Component:
    """A verdict on such genes needs it. It is never ticked beforehand, as it is about this run's genes."""
    label = "Any forced or candidate genes were fixed before anyone saw these samples"
    return dbc.Checkbox(id=identifier, label=label, value=False, className="my-2")


def _columns(identifier: str, names: Iterable[str], chosen: list[str]) -> Component:
    return dcc.Dropdown(list(names), chosen, multi=True, id=identifier, placeholder="None")


def run_form(samples: pd.DataFrame, request: Request) -> list[Component]:
    outcomes = outcome_columns(samples)
    references = [f"{column}={value}" for column in outcomes for value in sorted(samples[column].dropna().unique())]
    methods = {method.name: f"{method.name}: {method.title}" for method in METHODS.values()}
    patients = {NONE: patient_column(samples) or "Found from ids and profiles"}
    patients |= {INDEPENDENT[0]: "Each sample is another patient"} | {name: name for name in samples}
    return [
        fields(
            field("Outcome", outcome_select(control_id("request", "label"), samples, chosen_outcome(request))),
            field("Panel size", _text("size", request.size, "Let the method choose")),
            html.Div(
                html.Div(follow_up_fields(samples, request, partial(control_id, "request")), className="toolbar"),
                id=SURVIVAL_FIELDS,
                className="field wide",
                hidden=True,
            ),
            field("Method", _choice("method", methods, request.method), html.Span(id=ABOUT), wide=True),
            html.Div(field("Stages", _choice("stages", STAGE_CHOICES, request.stages)), id=STAGES, hidden=True),
            html.Div(
                field(
                    "Reference group",
                    _choice("reference", [NONE, *references], request.reference),
                    "Usually normal tissue.",
                ),
                id=REFERENCE,
                hidden=True,
            ),
            field(
                "Adjust for",
                _columns(ADJUST, samples, request.adjust),
                "Such as age or stage: the genes are chosen to add to them.",
                wide=True,
            ),
        ),
        folded(
            "Classes and patients",
            html.Div(id=CLASSES),
            fields(
                field(
                    "Patient column",
                    _choice("patient", patients, request.patient),
                    "A patient's samples stay in one fold.",
                ),
            ),
        ),
        folded(
            "Force genes in or out",
            fields(
                field("Always in the panel", _text("include", as_typed(request.include), "Symbols, with commas")),
                field("Never in the panel", _text("exclude", as_typed(request.exclude), "Symbols, with commas")),
                field(
                    "Candidate genes",
                    file_input(CANDIDATES, request.candidates),
                    "Only these may be chosen.",
                    wide=True,
                ),
            ),
            prespecified_box(PRESPECIFIED),
            is_open=bool(request.include or request.exclude or request.candidates),
        ),
        folded(
            "Validation",
            fields(
                field("Folds", _text("folds", request.folds)),
                field("Repeats", _text("repeats", request.repeats)),
                field(
                    "Label shuffles",
                    _text("permutations", request.permutations, "19 to 39"),
                    "0 skips the verdict.",
                ),
                field("Seed", _text("seed", request.seed)),
                field(
                    "Clinical columns",
                    _columns(CLINICAL, samples, request.clinical),
                    "Such as age or stage: the verdict also scores them alone.",
                    wide=True,
                ),
                field(
                    "Studies or batches",
                    _columns(BATCH, samples, request.batch),
                    "Each is corrected and held out in turn. A signal must hold within them.",
                ),
                field(
                    "Not technical",
                    _columns(NOT_BATCH, [*samples, *MEASURES], request.not_batch),
                    "What looks technical, but is biology.",
                ),
            ),
            is_open=bool(request.batch),
        ),
        folded(
            "Method settings",
            fields(id=SETTINGS),
            fields(
                field(
                    "Device",
                    _choice("device", {"auto": "GPU if there is one", "cpu": "CPU", "cuda": "GPU"}, request.device),
                ),
                field(
                    "Dask scheduler",
                    _text("scheduler", request.scheduler, "This computer"),
                    "The cohort is sent to its workers.",
                ),
            ),
        ),
        folded(
            "Your own network and gene sets",
            fields(
                field(
                    "Network",
                    file_input(NETWORK, request.network),
                    "STRING, GeneMANIA, BioGRID, SIF or an edge list.",
                    wide=True,
                ),
                field(
                    "Gene sets",
                    file_input(GENE_SETS, next(iter(request.gene_sets), None)),
                    "A GMT file, for enrichment.",
                    wide=True,
                ),
            ),
            is_open=bool(request.network or request.gene_sets),
        ),
    ]


def class_fields(labels: pd.Series, request: Request) -> list[Component]:
    sizes = labels.value_counts().sort_index()
    names = {name: "" if name in request.drop else request.merge.get(name, name) for name in sizes.index}
    inputs = [
        field(
            f"{name} ({size} samples)",
            dbc.Input(id=control_id("class", name), value=names[name], placeholder="Left out"),
        )
        for name, size in sizes.items()
    ]
    positive = field(
        "Positive class",
        _choice("positive", {NONE: "As the names suggest"} | {name: name for name in sizes.index}, request.positive),
        "The one that sensitivity is about.",
    )
    return [
        html.P("Give classes one name to merge them, or clear a name to leave it out.", className="muted mt-2"),
        fields(*inputs, positive),
    ]


def setting_fields(method: Method, values: Mapping[str, Any]) -> list[Component]:
    controls = []
    for name, info in method.settings.model_fields.items():
        value = values.get(name, info.default)
        if info.annotation is bool:
            control = select(control_id("setting", name), {"True": "Yes", "False": "No"}, str(value))
        elif get_origin(info.annotation) is Literal:
            control = select(control_id("setting", name), list(get_args(info.annotation)), value)
        else:
            control = _text(name, value, group="setting")
        controls.append(field(info.title or name, control, info.description))
    return controls


def filled_values(groups: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The fields of a request, from each group's values by name. Empty controls keep their defaults."""
    typed = {group: {name: (value or "").strip() for name, value in values.items()} for group, values in groups.items()}
    if positive := typed["class"].get(typed["request"].get("positive", "")):
        typed["request"]["positive"] = positive
    outcome = outcome_values(typed["request"].pop("label"), {name: typed["request"].pop(name) for name in FOLLOW_UP})
    return (
        {name: value for name, value in typed["request"].items() if value not in ("", NONE)}
        | outcome
        | {
            "include": listed([typed["request"]["include"]]),
            "exclude": listed([typed["request"]["exclude"]]),
            "settings": {name: value for name, value in typed["setting"].items() if value},
            "drop": [name for name, new in typed["class"].items() if not new],
            "merge": {name: new for name, new in typed["class"].items() if new and new != name},
        }
    )
