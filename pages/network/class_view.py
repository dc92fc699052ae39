"""The classes' networks side by side on one layout, with any pair's scatter over the reference."""

from typing import Any

from dash import ALL, Input, Output, State, callback, ctx, html, no_update
from dash.development.base_component import Component

from markerloom.components import change_networks, graphs
from markerloom.components.cards import columns, empty_state, field, grid, select
from markerloom.components.figures import figure_card
from markerloom.components.tables import Column, table_card
from markerloom.pages.shell.context import SHOWN, Context

PAIR, SCATTER = "pair", "pair-scatter"


def layout(context: Context) -> Component:
    run = context.run
    pairs = change_networks.class_edges(run, run.classes[0])
    if pairs.empty:
        advice = "No link changes significantly in any class. A lower background correlation would give more links."
        return empty_state("The classes' networks are empty", advice, "Go to Discover", context.link("/discover"))
    networks = [
        graphs.graph_card(
            name,
            f"class-{index + 1}-network",
            *graphs.graph(
                f"class-{index + 1}-network", change_networks.class_elements(run, name), change_networks.RULES, 410
            ),
            change_networks.change_legend(run, "Large dots are in the panel"),
            reading="Thick links differ most from the reference in this class; click one for its scatter.",
            span=6,
        )
        for index, name in enumerate(run.classes)
    ]
    options = {
        str(row.Index): f"{row.gene_a} and {row.gene_b}" + " (panel)" * row.in_panel for row in pairs.itertuples()
    }
    scatter = html.Div(
        [field("Pair", select(PAIR, options)), html.Div(id=SCATTER, className="stack")],
        className="stack",
        style=columns(6),
    )
    reading = "Coloured bars are markers of one class alone; grey ones are shared."
    overlap = figure_card("Overlap of the classes' markers", change_networks.marker_overlap(run), reading, height=330)
    listed = [Column("classes", "Classes"), Column("count", "Count", "d", 0.7), Column("markers", "Markers", width=3)]
    markers = table_card(
        "The classes' markers", run.table("marker_overlap"), listed, span=6 if len(networks) % 2 else 12
    )
    changes = run.table("class_networks").query("change != 0").sort_values("change", key=abs, ascending=False)
    links = change_networks.change_table(run, "The classes' links", changes, Column("class", "Class"))
    return grid(*networks, scatter, overlap, markers, links)


@callback(Output(PAIR, "value"), Input(graphs.part_id("view", ALL), "tapEdgeData"), prevent_initial_call=True)
def pick_pair(_tapped: list[dict[str, Any] | None]) -> Any:
    tapped = ctx.triggered[0]["value"]
    return str(tapped["pair"]) if tapped else no_update


@callback(Output(SCATTER, "children"), Input(PAIR, "value"), State(SHOWN, "data"))
def show_pair(pair: str, shown: dict[str, str]) -> Component:
    run = Context.of(shown).run
    first, second = change_networks.class_edges(run, run.classes[0]).loc[int(pair), ["gene_a", "gene_b"]]
    reading = "Rings are the reference; a sample far from their trend changes the pair's correlation."
    return figure_card(
        f"{first} against {second}", change_networks.pair_scatter(run, first, second), reading, height=330
    )
