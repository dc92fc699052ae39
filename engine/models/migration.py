"""Panels of earlier formats, brought up to date as they are read. Their files are never changed."""

from typing import Any

from markerloom.engine.outcomes.words import NO_SIGNAL

type Stored = dict[str, Any]

_NAMES_IN_FORMAT_3 = {
    "sharpness": "inverse_temperature",
    "spreads": "scales",
    "landmark_spreads": "landmark_scales",
    "axis_spreads": "axis_scales",
    "residual_spreads": "residual_scales",
    "auc": "score",
    "auc_interval": "score_interval",
}
_MODEL = ("classes", "centres", "scales", "weights", "intercepts", "inverse_temperature", "log_priors")


def migrated_panel(panel: Stored) -> Stored:
    """Return a stored panel in today's format."""
    if panel["format_version"] < 2 and (origin := panel.get("origin")):
        panel |= {"origin": origin | {"withheld": NO_SIGNAL if origin["is_chance"] else ""}}
    if panel["format_version"] < 3:
        panel = _renamed(panel)
        panel["model"] = {"kind": "classes"} | {name: panel.pop(name) for name in _MODEL}
        panel["features"] = [each | {"kind": "pair" if each["reference"] else "gene"} for each in panel["features"]]
    if panel["format_version"] < 4 and (laboratory := panel.get("recalibration")):
        slopes = dict.fromkeys(laboratory["offsets"], laboratory["slope"])
        panel |= {"recalibration": laboratory | {"name": laboratory["cohort"], "slopes": slopes}}
    return panel | {"format_version": 4}


def _renamed(part: Stored) -> Stored:
    # Other parts have the user's own names for keys.
    nested = {name: _renamed(part[name]) for name in ("origin", "profile", "resemblance") if part.get(name)}
    return {_NAMES_IN_FORMAT_3.get(name, name): value for name, value in (part | nested).items()}
