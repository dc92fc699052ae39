"""The Perturbation page: what happens to held-out calls as the top inputs are removed."""

import pandas as pd
from dash import Input, Output, State, callback, html
from dash.development.base_component import Component

from markerloom.components.cards import field, grid, notice, select
from markerloom.components.evidence_figures import removal_curves
from markerloom.components.figures import figure_card
from markerloom.components.palette import class_colours
from markerloom.components.tables import Column, table_card
from markerloom.pages.shell.context import SHOWN, Context
from markerloom.pages.shell.page import page

EXPERIMENT, RESULTS = "experiment", "perturbation-results"
MODELS = {"panel": "the panel", "graph": "the graph network"}
MEASURES = {
    "probability_change": (
        "Confidence",
        "Change in the true class's probability",
        "A solid line that falls faster than its dotted twin shows that the model relies on them.",
    ),
    "flipped": (
        "Calls that change",
        "Share of calls",
        "The share of held-out samples whose call differs from the intact model's.",
    ),
    "relative_score_change": (
        "Raw class score",
        "Median relative change",
        "The true class's score before it becomes a probability.",
    ),
}


def _experiment_keys(table: pd.DataFrame) -> pd.Series:
    return table["unit"].str.capitalize() + " from " + table["model"].map(MODELS)


@page("/perturbation", "Perturbation", "activity", "Does the model rely on them?")
def layout(context: Context) -> Component:
    experiments = _experiment_keys(
        context.run.table("perturbation").sort_values(["model", "unit"], ascending=[True, False])
    )
    return grid(
        html.Div(field("Remove", select(EXPERIMENT, experiments.unique().tolist())), className="toolbar"),
        grid(id=RESULTS),
    )


@callback(Output(RESULTS, "children"), Input(EXPERIMENT, "value"), State(SHOWN, "data"))
def show_experiment(experiment: str, shown: dict[str, str]) -> list[Component]:
    run = Context.of(shown).run
    table = run.table("perturbation")
    table = table[_experiment_keys(table) == experiment]
    colours = class_colours(run.classes)
    charts = [
        figure_card(title, removal_curves(table, measure, axis, colours), reading, height=380)
        for measure, (title, axis, reading) in MEASURES.items()
    ]
    listed = [Column("class", "Class"), Column("order", "Order"), Column("removed", "Removed", "d")]
    listed += [Column(measure, title, ".1%", 1.2) for measure, (title, *_) in MEASURES.items()]
    values = table_card("The figures", table, listed, "Means over all held-out samples of each class.", span=6, rows=11)
    return [notice(_in_a_sentence(table)), *charts, values]


def _in_a_sentence(table: pd.DataFrame) -> str:
    removed = max(1, table["removed"].max() // 2)
    unit = table["unit"].iloc[0]
    what = f"{removed} {unit}" if removed > 1 else unit.removesuffix("s")
    change = 100 * table[table["removed"] == removed].groupby("order")["probability_change"].mean()
    return (
        f"Removing the top {what} moves the probability of the true class by "
        f"{change['top']:+.1f} points on held-out samples, against {change['random']:+.1f} for random ones."
    )
