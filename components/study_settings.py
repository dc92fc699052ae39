"""The settings that shape a comparison, in words."""

from typing import Any

from markerloom.components.run_form import STAGE_CHOICES
from markerloom.engine.runs.describe import as_typed
from markerloom.engine.runs.request import Request

TITLES = {
    "stages": "Stages",
    "drop": "Classes left out",
    "merge": "Classes renamed",
    "patient": "Patient column",
    "reference": "Reference group",
    "exclude": "Never in the panel",
    "candidates": "Candidate genes",
    "network": "Your network",
    "prespecified": "Candidates fixed before seeing these samples",
    "clinical": "Clinical columns",
    "adjust": "Adjusted for",
    "batch": "Studies or batches",
    "not_batch": "Not technical",
    "device": "Device",
    "scheduler": "Dask scheduler",
}


def unusual_settings(request: Request) -> dict[str, Any]:
    """Those of `TITLES` that differ from their defaults."""
    return request.model_dump(include=set(TITLES), exclude_defaults=True)


def in_words(name: str, value: Any) -> str:
    if value is True:
        return TITLES[name]
    if isinstance(value, dict):
        value = [f"{old} to {new}" for old, new in value.items()]
    if isinstance(value, list):
        value = as_typed(value)
    return f"{TITLES[name]}: {STAGE_CHOICES[value] if name == 'stages' else value}"


def settings_line(request: Request) -> str:
    """Everything that a comparison was run with."""
    parts = [
        f"Outcome: {request.outcome_name}",
        f"Panel size: {request.size or 'chosen by each method'}",
        f"Folds: {request.folds}",
        f"Repeats: {request.repeats}",
        f"Seed: {request.seed}",
        *(in_words(name, value) for name, value in unusual_settings(request).items()),
    ]
    return " · ".join(parts)
