"""The cards of Kaplan-Meier curves and of hazard ratios."""

from dash.development.base_component import Component

from markerloom.components import survival_figures
from markerloom.components.figures import figure_card
from markerloom.components.palette import RISK_COLOURS, class_colours
from markerloom.components.tables import p_text
from markerloom.engine.explain.survival import names_follow_up
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.runs.folder import Run
from markerloom.engine.workspace.batches import Batch


def survival_card(
    run: Run, batch: Batch | None = None, span: int = 12, height: int | str = 380, suffix: str = ""
) -> Component | None:
    """Return the curves of the run's or a batch's calls, less what a run of format 1 may have got wrong."""
    source = batch or run
    if "survival" not in source.table_names or run.summary.withheld:
        return None
    stored = source.table("survival")
    called = stored[stored["call"] != NO_CALL]
    # Format 1 took any `days` and `status` for follow-up, and did not record the event's column.
    is_follow_up = "event_column" in stored or names_follow_up(stored["column"].iloc[0])
    if not is_follow_up or called["call"].nunique() < 2:
        return None
    p = p_text(stored["log_rank_p"].iloc[0])
    test = f"Log-rank p {p}." if p.startswith("<") else f"Log-rank p = {p}."
    if len(called) < len(stored):
        test = "Run it again for a log-rank test: the stored one counted them as a group."
    event = f" of {stored['event_column'].iloc[0]}" if "event_column" in stored else ""
    whose = "call" if batch else "held-out call"
    reading = f"Kaplan-Meier curves{event} by each patient's {whose}, leaving out those with no call. {test}"
    is_of_risk = run.summary.outcome == Survival.kind
    curves = survival_figures.kaplan_meier(called, RISK_COLOURS if is_of_risk else class_colours(run.classes))
    title = "Risk groups" if is_of_risk else "Follow-up"
    return figure_card(title + (", external" if batch else suffix), curves, reading, span=span, height=height)


def hazard_ratio_card(run: Run) -> Component | None:
    if "hazard_ratios" not in run.table_names:
        return None
    table = run.table("hazard_ratios")
    beside = ", beside the clinical terms in grey" if table["is_clinical"].any() else ""
    reading = f"For one standard deviation of each {run.summary.unit[:-1]}{beside}."
    reading += " These patients chose the panel, so the ratios flatter it."
    plot = survival_figures.hazard_ratios(table, run.summary)
    return figure_card("Hazard ratios", plot, reading, span=12, height=min(110 + 22 * len(table), 800))
