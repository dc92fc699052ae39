"""How each kind of outcome is spoken of, in the verdict, the commands and the pages."""

from collections.abc import Mapping, Sequence
from typing import Any

NO_CALL = "no call"
NO_SIGNAL = "the panel has not been shown to beat chance"

type Metrics = Mapping[str, Any]
# A label, a value and a remark.
type Tile = tuple[str, str, str]


class Words:
    """The words for one kind of outcome. They need only a run's summary, so pages can ask them.

    Attributes:
        key: The score's name in `summary.json` and in tables.
        score: The score's name in a sentence.
        values: What the samples differ in.
        shuffled: What a shuffle moves.
        model: The panel's final model, as a title.
        fitting: How that model is fitted, for the methods paragraph.
        strata: What folds are stratified by.
        metrics: The titles of the scores beside the main one.
        removal_measures: A title, an axis label and a reading for each effect of removing a model's inputs.
    """

    key = score = "score"
    values = shuffled = "outcomes"
    model, fitting, strata = "Linear model", "a linear model", "outcome"
    metrics: Mapping[str, str] = {}
    removal_measures: Mapping[str, tuple[str, str, str]] = {
        "score_change": (
            "Held-out score",
            "Change in the score",
            "A line that falls shows that the model relies on them.",
        )
    }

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
