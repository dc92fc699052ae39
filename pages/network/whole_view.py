"""Every gene that the method weighed, with its strongest links."""

from typing import Any

from dash import ClientsideFunction, Input, Output, State, callback, clientside_callback, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components import gene_network, graphs
from markerloom.components.cards import columns, field, grid
from markerloom.components.whole_network import RULES, whole_elements
from markerloom.pages.shell.context import SHOWN, Context

GRAPH = "whole-network"
SEARCH, DETAILS = "whole-search", "whole-details"


def layout(context: Context) -> Component:
    run = context.run
    # Shortest first, so that typing ESR1 offers it before CELSR1.
    genes = sorted(run.table("genes").dropna(subset="whole_x")["gene"], key=lambda gene: (len(gene), gene))
    search = field("Find a gene", dcc.Dropdown(genes, id=SEARCH, placeholder="Search"))
    signs = gene_network.sign_keys(gene_network.signed_links(run, "whole_edges"), [gene_network.NEGATIVE])
    return grid(
        graphs.graph_card(
            f"{len(genes):,} genes and their strongest links",
            GRAPH,
            *graphs.graph(GRAPH, whole_elements(run), RULES),
            gene_network.class_legend(run, *signs),
            reading="Large ringed dots are the panel's genes. Zoom in to read the other names, or click a gene.",
            span=9,
        ),
        html.Section([search, html.Hr(), html.Div(id=DETAILS)], className="panel-card side", style=columns(3)),
    )


@callback(Output(SEARCH, "value"), Input(graphs.part_id("view", GRAPH), "tapNodeData"), prevent_initial_call=True)
def pick_gene(tapped: dict[str, Any] | None) -> Any:
    return tapped["label"] if tapped else no_update


# In the browser, since sending new rules would restyle every node.
clientside_callback(ClientsideFunction("markerloom", "focusGene"), Input(SEARCH, "value"), prevent_initial_call=True)
clientside_callback(
    ClientsideFunction("markerloom", "keepPanelLegible"), Input(graphs.part_id("view", GRAPH), "extent")
)


@callback(Output(DETAILS, "children"), Input(SEARCH, "value"), State(SHOWN, "data"))
def show_gene(gene: str | None, shown: dict[str, str]) -> Any:
    if not gene:
        return html.P("Choose a gene to zoom in on it and its neighbours.", className="muted")
    run = Context.of(shown).run
    links = gene_network.signed_links(run, "whole_edges")
    return gene_network.gene_details(run, gene, gene_network.neighbours(links, gene))
