"""The Perturbation page: what happens to held-out calls as the top inputs are removed."""

from dash import Input, Output, State, callback, html
from dash.development.base_component import Component

from markerloom.components import result_cards
from markerloom.components.cards import field, grid, select
from markerloom.components.tables import Column, table_card
from markerloom.pages.shell.context import SHOWN, Context
from markerloom.pages.shell.page import page

EXPERIMENT, RESULTS = "experiment", "perturbation-results"


@page("/perturbation", "Perturbation", "activity", "Does the model rely on them?")
def layout(context: Context) -> Component:
    choice = field("Remove", select(EXPERIMENT, result_cards.experiments(context.run)))
    return grid(html.Div(choice, className="toolbar"), grid(id=RESULTS))


@callback(Output(RESULTS, "children"), Input(EXPERIMENT, "value"), State(SHOWN, "data"))
def show_experiment(experiment: str, shown: dict[str, str]) -> list[Component]:
    run = Context.of(shown).run
    listed = [Column("class", "Class"), Column("order", "Order"), Column("removed", "Removed", "d")]
    listed += [
        Column(measure, title, ".1%", 1.2) for measure, (title, *_) in run.summary.words.removal_measures.items()
    ]
    rows = result_cards.experiment_rows(run, experiment)
    values = table_card("The figures", rows, listed, "Means over all held-out samples of each class.", span=6, rows=11)
    return [result_cards.removal_sentence(run, experiment), *result_cards.removal_cards(run, experiment), values]
