"""The charts of a panel's predictions against known outcomes, in a run's folds or in another cohort."""

from dash.development.base_component import Component

from markerloom.components import cohort_figures, survival_figures, validation_figures
from markerloom.components.figures import Figure, figure_card
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.continuous import Continuous
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.outcomes.survival.words import time_in_words
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.summary import Summary
from markerloom.engine.workspace.batches import Batch

# Each title's figure, and how to read it.
type Charts = dict[str, tuple[Figure, str]]

_BENEFIT = "The panel helps where its line lies above the dotted and the dashed one."


def _of_classes(source: Run | Batch, summary: Summary) -> Charts:
    guide = "the band is a 95% interval" if "low" in source.table("roc") else "the diagonal is chance"
    charts = {
        "ROC curve": (
            validation_figures.roc(source.table("roc"), summary),
            f"The nearer the top left corner, the better; {guide}.",
        ),
        "Calls": (
            validation_figures.confusion(source.table("confusion")),
            "Each row shows the likeliest class of one class's held-out samples.",
        ),
        "Calibration": (
            validation_figures.calibration(source.table("calibration"), summary),
            "On the diagonal, a probability of 80% comes true 80% of the time.",
        ),
    }
    if "decision" in source.table_names:
        charts["Decision curve"] = validation_figures.decision(source.table("decision"), summary), _BENEFIT
    return charts


def _of_survival(source: Run | Batch, summary: Summary) -> Charts:
    if "auc_over_time" not in source.table_names:
        return {}
    metrics = summary.validation.metrics
    horizon = time_in_words(metrics["horizon"], metrics["unit"])
    return {
        "AUC over time": (
            survival_figures.auc_over_time(source.table("auc_over_time"), metrics["unit"]),
            "How well the risk tells who has had the event by each time.",
        ),
        "Calibration": (
            survival_figures.horizon_calibration(source.table("horizon_calibration")),
            f"At {horizon}. On the diagonal, each chance comes true.",
        ),
        "Decision curve": (validation_figures.decision(source.table("decision"), summary), f"At {horizon}. {_BENEFIT}"),
    }


def _of_numbers(source: Run | Batch, summary: Summary) -> Charts:
    rows = source.table("predictions").dropna(subset=["observed", "predicted"])
    rows = rows[~rows["sample"].isin(source.note.training_samples)] if isinstance(source, Batch) else rows
    return {
        "Estimates": (
            validation_figures.estimates(rows, summary.request.outcome_name),
            "Each dot is a sample that the panel had not seen; on the dashed line, its estimate is exact.",
        ),
        "Errors": (
            cohort_figures.histogram(rows["predicted"] - rows["observed"], "Estimate minus the true value"),
            "The narrower around zero, the better.",
        ),
    }


_CHARTS = {Classes.kind: _of_classes, Survival.kind: _of_survival, Continuous.kind: _of_numbers}


def score_cards(
    source: Run | Batch, summary: Summary, suffix: str = "", span: int | None = None, height: int | str = 290
) -> list[Component]:
    """Return the charts for the kind of outcome, the most telling first. By default they fill whole rows."""
    charts = _CHARTS[summary.outcome](source, summary)
    span = span or (4 if len(charts) == 3 else 6)
    return [figure_card(title + suffix, *chart, span=span, height=height) for title, chart in charts.items()]
