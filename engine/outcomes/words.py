"""How each kind of outcome is spoken of, in the verdict, the commands and the pages."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

NO_CALL = "no call"
TOO_CLOSE = "it is too close to call"
NO_GAIN = "its genes have not been shown to add to the clinical columns"
NO_SIGNAL = "the panel has not been shown to beat chance"

# These columns of a table of predictions state a result for the patient, where the others only rank.
_ONLY_WITH_A_CALL = ["event_free", "event_free_low", "event_free_high", "low", "high"]

type Metrics = Mapping[str, Any]
# A label, a value and a remark.
type Tile = tuple[str, str, str]


def withhold(predictions: pd.DataFrame, reason: str = "") -> pd.DataFrame:
    """Return the table with no chance or range where there is no call. A `reason` takes back every call."""
    table = predictions.assign(call=NO_CALL, reason=reason) if reason else predictions
    return table.assign(**table.filter(_ONLY_WITH_A_CALL).where(table["call"] != NO_CALL))


class Words:
    """The words for one kind of outcome. They need only a run's summary, so pages can ask them.

    Attributes:
        key: The score's name in `summary.json` and in tables.
        score: The score's name in a sentence.
        values: What the samples differ in.
        shuffled: What a shuffle moves.
        group, groups: What samples are coloured and compared by.
        model: The panel's final model, as a title.
        fitting: How that model is fitted, for the methods paragraph.
        strata: What folds are stratified by.
        metrics: The titles of the scores beside the main one.
        removal_measures: A title, an axis label and a reading for each effect of removing a model's inputs.
        result, units: What the sum behind a patient's result is, and its axis label.
    """

    key = score = "score"
    values = shuffled = "outcomes"
    group, groups = "group", "groups"
    model, fitting, strata = "Linear model", "a linear model", "outcome"
    metrics: Mapping[str, str] = {}
    removal_measures: Mapping[str, tuple[str, str, str]] = {
        "score_change": (
            "Held-out score",
            "Change in the score",
            "A solid line that falls faster than its dotted twin shows that the model relies on them.",
        ),
        "shift": (
            "How far predictions move",
            "Share of their spread",
            "The mean change in a held-out patient's prediction, against the spread between patients.",
        ),
    }
    result = units = "estimate"
    columns: Mapping[str, str] = {}

    @property
    def title(self) -> str:
        """The score's name at the start of a heading."""
        return self.score[0].upper() + self.score[1:]

    @property
    def removal_subject(self) -> str:
        """What the first of the `removal_measures` is a change in."""
        return f"the {self.score}"

    def result_columns(self, groups: Sequence[str]) -> Mapping[str, str]:
        """Return the titles of the prediction table's numbers."""
        return self.columns

    def scored(self, score: float) -> str:
        """Return a score with its name, as in "AUC 0.91"."""
        return f"{self.score} {score:.2f}"

    def question(self, panel: str, label: str, groups: Sequence[str]) -> str:
        """Return the question that a run asks of a `panel`, such as "10 genes"."""
        return f"Can {panel} predict {label}?"

    def headline(self, metrics: Metrics) -> list[Tile]:
        """Return the figures to show beside the main score."""
        return []

    def digest(self, metrics: Metrics) -> list[str]:
        """Return the same as lines for a terminal."""
        return [f"{label}: {value}, {remark}" for label, value, remark in self.headline(metrics)]

    def about_metrics(self, metrics: Metrics) -> str:
        """Return a sentence on how to read the table of all scores."""
        return ""

    def curves_shown(self, metrics: Metrics, groups: Sequence[str]) -> list[str]:
        """Return the groups whose curves are worth drawing."""
        return list(groups)
