"""The words for survival."""

from collections.abc import Mapping, Sequence

from markerloom.engine.outcomes.survival.reading import DAYS
from markerloom.engine.outcomes.words import Metrics, Tile, Words


def time_in_words(time: float, unit: str) -> str:
    """Write a time with its unit, in years where it is a whole number of them."""
    if not unit:
        return f"time {time:g}"
    if (years := time * DAYS[unit] / DAYS["years"]) >= 0.99 and abs(years - round(years)) < 0.005:
        time, unit = round(years), "years"
    return f"{time:g} {unit.removesuffix('s') if time == 1 else unit}"


class SurvivalWords(Words):
    key, score = "c_index", "C-index"
    shuffled, strata = "follow-up", "event"
    model = "Cox model"
    fitting = "a Cox model whose slope, baseline hazard and three risk groups were set on inner folds"
    metrics: Mapping[str, str] = {
        "uno_c": "Uno's C",
        "auc_at_horizon": "AUC at the horizon",
        "brier": "Brier score",
        "null_brier": "Brier score with no panel",
    }
    result, units = "log hazard ratio", "risk"
    columns: Mapping[str, str] = {
        "risk": "Risk",
        "event_free": "Free of the event",
        "event_free_low": "95% from",
        "event_free_high": "95% to",
    }

    def question(self, panel: str, label: str, groups: Sequence[str]) -> str:
        return f"Can {panel} tell who will have the event sooner?"

    def headline(self, metrics: Metrics) -> list[Tile]:
        if metrics.get("auc_at_horizon") is None:
            return []
        horizon = time_in_words(metrics["horizon"], metrics["unit"])
        return [
            (f"AUC at {horizon}", f"{metrics['auc_at_horizon']:.2f}", f"Uno's C {metrics['uno_c']:.2f}"),
            (f"Brier score at {horizon}", f"{metrics['brier']:.3f}", f"{metrics['null_brier']:.3f} with no panel"),
        ]

    def about_metrics(self, metrics: Metrics) -> str:
        horizon = time_in_words(metrics["horizon"], metrics["unit"])
        return f"The C-index is Harrell's. The others are weighted for censoring, with a horizon of {horizon}."
