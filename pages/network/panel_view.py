"""The panel's genes among their neighbours."""

from typing import Any

import dash_bootstrap_components as dbc
import pandas as pd
from dash import Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components import gene_network, graphs
from markerloom.components.cards import columns, field, grid, legend, notice, select
from markerloom.components.clinical_evidence import TARGET_KEY, background_cards
from markerloom.components.figures import method_charts
from markerloom.components.palette import HIGH, LOW
from markerloom.components.tables import Column, table_card
from markerloom.pages.shell.context import SHOWN, Context

GRAPH = "gene-network"
SEARCH, VIEW, LAYERS, DETAILS, LEGEND = "gene-search", "class-view", "layers", "gene-details", "network-legend"
ALL_CLASSES = "all"


def live_view(context: Context) -> list[Component]:
    run = context.run
    genes = gene_network.network_genes(run)
    links = gene_network.links_among(run, genes.index)
    layers = links["layer"].unique().tolist()
    elements = gene_network.gene_nodes(run, genes) + gene_network.link_edges(run, genes)
    views = {ALL_CLASSES: f"All {run.summary.words.groups}"} | {
        str(index): name for index, name in enumerate(run.classes)
    }
    switches: Any = [{"label": gene_network.layer_label(layer), "value": layer} for layer in layers]
    controls = [
        field("Find a gene", dcc.Dropdown(sorted(genes.index), id=SEARCH, placeholder="Search")),
        html.Div(field("View", select(VIEW, views)), className="mt-2"),
        html.H3("Layers"),
        dbc.Checklist(id=LAYERS, options=switches, value=layers, switch=True),
        html.Hr(),
        html.Div(id=DETAILS),
    ]
    return [
        graphs.graph_card(
            "The panel and its neighbours",
            GRAPH,
            *graphs.graph(GRAPH, elements),
            html.Div(id=LEGEND),
            reading="Large ringed dots are the panel's genes. Click a gene for details, drag to move, scroll to zoom.",
            span=9,
        ),
        html.Section(controls, className="panel-card side", style=columns(3)),
    ]


def layout(context: Context) -> Component:
    run = context.run
    links = gene_network.links_among(run, gene_network.network_genes(run).index)
    listed = [
        Column("gene_a", "Gene"),
        Column("gene_b", "Linked to"),
        Column("kind", "Layer", width=1.9),
        Column("weight", "Strength", ".2f"),
        *[Column("correlation", "Correlation", "+.2f")] * int(links["correlation"].notna().any()),
    ]
    charts = method_charts(run, "network", span=5)
    table = table_card("Links", links, listed, "Every link drawn above.", span=7 if charts else 12, rows=8)
    return grid(*live_view(context), table, *charts, *background_cards(gene_network.panel_genes(run)))


@callback(Output(SEARCH, "value"), Input(graphs.part_id("view", GRAPH), "tapNodeData"), prevent_initial_call=True)
def pick_gene(tapped: dict[str, Any] | None) -> Any:
    return tapped["label"] if tapped else no_update


@callback(
    Output(graphs.part_id("rules", GRAPH), "data"),
    Output(DETAILS, "children"),
    Output(LEGEND, "children"),
    Input(SEARCH, "value"),
    Input(VIEW, "value"),
    Input(LAYERS, "value"),
    State(SHOWN, "data"),
)
def restyle(
    gene: str | None, view: str, layers: list[str], shown: dict[str, str]
) -> tuple[list[graphs.Rule], Any, Component]:
    run = Context.of(shown).run
    ids = gene_network.network_genes(run)["id"]
    hidden = [name for layer, name in gene_network.layer_classes(run).items() if layer not in layers]
    rules = [graphs.hiding(name) for name in hidden]
    links = gene_network.links_among(run, ids.index)
    links = links[links["layer"].isin(layers)]
    key = gene_network.class_legend(run, *gene_network.sign_keys(links))
    if view != ALL_CLASSES:
        name = run.classes[int(view)]
        rules += gene_network.class_rules(run, name)
        key = legend(
            {f"Low in {name}": LOW, f"High in {name}": HIGH},
            TARGET_KEY,
            "Thick links are strongly correlated in this class: dotted orange ones negatively, the rest positively",
        )
    if gene:
        linked = gene_network.neighbours(links, gene)
        rules += graphs.emphasis(ids[[gene, *linked]].tolist(), [ids[gene]])
        return rules, gene_network.gene_details(run, gene, linked), key
    terms = run.table("enrichment")
    if shown.get("term", "").isdecimal() and int(shown["term"]) in terms.index:
        term = terms.loc[int(shown["term"])]
        members = pd.Index(term["genes"].split())
        lit = ids[ids.index.isin(members)]
        text = [
            html.B(term["term"]),
            html.Br(),
            f"{len(lit)} of its {len(members)} genes in '{term['list']}' are in this network.",
        ]
        return rules + graphs.emphasis(lit.tolist(), lit.tolist()), notice(text), key
    return rules, html.P("Click a gene to see what it is and what it is linked to.", className="muted"), key
