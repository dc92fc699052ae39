"""The tables of the Panel page."""

import pandas as pd
from dash.development.base_component import Component

from markerloom.components.tables import P_VALUE, Column, table_card
from markerloom.engine.runs.folder import Run


def panel_table(run: Run, is_brief: bool = False) -> Component:
    ranking = run.table("ranking").assign(feature=lambda table: table["feature"].map(run.summary.marked))
    is_pairs = run.summary.unit == "pairs"
    shown = [
        Column("rank", "#", "d", 0.3),
        Column("feature", "Pair" if is_pairs else "Gene", width=1.7 if is_pairs else 1.4 if run.summary.forced else 1),
        Column("description", "About" if is_pairs else "Name", width=3),
        Column("higher_in", "Highest in", width=1.1),
        Column("difference", "Lead in correlation" if is_pairs else "Log2 fold change", ".2f", 1),
        Column("adjusted_p", "Adjusted p", P_VALUE, 1.1),
        Column("selection_frequency", "Chosen in folds", ".0%", 0.85),
        Column("substitutes", "Could stand in (correlation)", width=3),
    ]
    if is_brief:
        brief = [column for column in shown if column.source in ("feature", "higher_in", "selection_frequency")]
        return table_card("The panel", ranking[ranking["in_panel"]], brief, "Best first.", span=5, rows=14)
    reading = "Best first. Trust most those that many folds chose; differences and p describe this cohort only."
    return table_card("The panel", ranking[ranking["in_panel"]], shown, reading, rows=20)


def score_table(run: Run) -> Component:
    scores, words = run.summary.validation.model_dump(), run.summary.words
    titles = {
        "score": words.title,
        "graph_score": f"Graph {words.score}",
        "clinical_score": f"Clinical columns' {words.score}",
    }
    shown = [
        Column(name, title, ".3f")
        for name, title in {**titles, **words.metrics}.items()
        if scores.get(name) is not None
    ]
    return table_card(
        "All scores", pd.DataFrame([scores]), shown, f"All from held-out patients. {words.about_metrics(scores)}"
    )
