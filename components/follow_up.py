"""The card of a run's Kaplan-Meier curves."""

from dash.development.base_component import Component

from markerloom.components import validation_figures
from markerloom.components.figures import figure_card
from markerloom.components.tables import p_text
from markerloom.engine.explain.survival import names_follow_up
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.runs.folder import Run


def survival_card(run: Run) -> Component | None:
    """The curves and their test, less what a run of format 1 may have got wrong."""
    if "survival" not in run.table_names:
        return None
    stored = run.table("survival")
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
    reading = f"Kaplan-Meier curves{event} by each patient's held-out call, leaving out those with no call. {test}"
    return figure_card("Follow-up", validation_figures.survival(called, run.classes), reading, span=12, height=320)
