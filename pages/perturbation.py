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
    listed = [
        Column("class", run.summary.words.group.capitalize()),
        Column("order", "Order"),
        Column("removed", "Removed", "d"),
    ]
    listed += [
        Column(measure, title, ".1%", 1.2) for measure, (title, *_) in run.summary.words.removal_measures.items()
    ]
    rows = result_cards.experiment_rows(run, experiment)
    charts = result_cards.removal_cards(run, experiment)
    span = 6 if len(charts) % 2 else 12
    values = table_card("The figures", rows, listed, "Means over the held-out samples.", span=span, rows=11)
    return [result_cards.removal_sentence(run, experiment), *charts, values]
