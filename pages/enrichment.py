"""The Enrichment page: pathways and functions that a list of genes shares."""

from typing import Any

import pandas as pd
from dash import Input, Output, State, callback, html, no_update
from dash.development.base_component import Component

from markerloom.components import graphs, tables, term_network
from markerloom.components.cards import empty_state, field, grid, notice, select
from markerloom.components.evidence_figures import SIGNIFICANT, dot_plot
from markerloom.components.figures import figure_card
from markerloom.components.tables import P_VALUE, Column
from markerloom.pages.shell.context import SHOWN, URL, Context
from markerloom.pages.shell.page import page

LIST, LIBRARY, RESULTS = "gene-list", "library", "enrichment-results"
GRAPH, TABLE = "term-network", "enriched-terms"
ALL_LIBRARIES = "All libraries"
KINDS = ["panel", "ranking", "class", "cluster"]
PLOTTED = 12


@page("/enrichment", "Enrichment", "journal-medical", "What biology is this?")
def layout(context: Context) -> Component:
    terms = context.run.table("enrichment")
    if terms.empty:
        advice = "None of the top features is a gene that the libraries know. Import the cohort with a probe map."
        return empty_state("No genes to look up", advice, "Go to Cohort", context.link("/"))
    lists = terms.assign(significant=terms["adjusted_p"] <= SIGNIFICANT).groupby(["kind", "list"])["significant"].sum()
    ordered = sorted(lists.items(), key=lambda item: (KINDS.index(item[0][0]), len(item[0][1]), item[0][1]))
    options = {name: f"{name} ({count or 'none'} significant)" for (_, name), count in ordered}
    first = context.query.get("list") or next((name for (_, name), count in ordered if count), None)
    toolbar = [
        field("Genes", select(LIST, options, first)),
        field("Library", select(LIBRARY, [ALL_LIBRARIES, *sorted(terms["library"].unique())])),
    ]
    return grid(html.Div(toolbar, className="toolbar"), grid(id=RESULTS))


def _chosen_terms(context: Context, name: str, library: str) -> pd.DataFrame:
    terms = context.run.table("enrichment")
    return terms[(terms["list"] == name) & ((library == ALL_LIBRARIES) | (terms["library"] == library))]


@callback(Output(RESULTS, "children"), Input(LIST, "value"), Input(LIBRARY, "value"), State(SHOWN, "data"))
def show_terms(name: str, library: str, shown: dict[str, str]) -> list[Component]:
    context = Context.of(shown)
    terms = _chosen_terms(context, name, library)
    if terms.empty:
        advice = (
            "No term holds any of these genes, or the library helped to form this cluster and so cannot confirm it."
        )
        return [empty_state("Nothing in this library", advice)]
    listed = [
        Column("term", "Term", width=4),
        Column("library", "Library", width=1.3),
        Column("overlap", "Genes found", "d", 0.8),
        Column("size", "Term size", "d", 0.7),
        Column("odds_ratio", "Odds ratio", ".1f", 0.75),
        Column("adjusted_p", "Adjusted p", P_VALUE),
        *[Column("specific", "Only this class", width=0.9)] * int(terms["kind"].iloc[0] == "class"),
        Column("genes", "Genes", width=3),
    ]
    rows = terms.assign(specific=terms["class_specific"].map({True: "Yes"}))
    network = graphs.graph(GRAPH, term_network.term_elements(context.run, terms), term_network.RULES, height=330)
    cards = [
        figure_card(
            "Strongest terms",
            dot_plot(terms.head(PLOTTED)),
            "Terms right of the dashed line are significant; larger dots hold more genes.",
            height=330,
        ),
        graphs.graph_card(
            "Terms and their genes",
            GRAPH,
            *network,
            reading="Terms that share genes tell one story, not several. A diamond is the target of a drug.",
            span=6,
        ),
        tables.table_card(
            "Terms", rows, listed, "Click a term to light its genes in the network.", name=TABLE, selectable=True
        ),
    ]
    if terms["adjusted_p"].min() > SIGNIFICANT:
        cards.insert(0, notice("No term is significant after correction. Treat those below as hints only.", "warn"))
    return cards


@callback(
    Output(URL, "href", allow_duplicate=True),
    Input(tables.part_id("grid", TABLE), "selectedRows"),
    State(LIST, "value"),
    State(LIBRARY, "value"),
    State(SHOWN, "data"),
    prevent_initial_call=True,
)
def light_term(selected: list[dict[str, Any]] | None, name: str, library: str, shown: dict[str, str]) -> Any:
    if not selected:
        return no_update
    context = Context.of(shown)
    return context.link("/network", term=str(_chosen_terms(context, name, library).index[selected[0]["row"]]))
