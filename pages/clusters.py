"""The Clusters page: modules of the network, which open to show their leading genes."""

from typing import Any

from dash import Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component

from markerloom.components import cluster_network, gene_network, graphs
from markerloom.components.cards import columns, empty_state, facts, field, grid, select
from markerloom.components.figures import method_charts
from markerloom.components.tables import P_VALUE, Column, table_card
from markerloom.engine.runs.folder import Run
from markerloom.pages.shell.context import SHOWN, Context
from markerloom.pages.shell.page import page

GRAPH = "cluster-network"
OPENED, DETAILS, MEMBERS = "cluster-opened", "cluster-details", "cluster-members"
CLOSED = "none"


@page("/clusters", "Clusters", "bounding-box-circles", "Which modules matter?")
def layout(context: Context) -> Component:
    run = context.run
    clusters = run.table("clusters")
    if clusters.empty:
        advice = (
            "The top genes have too few links to form modules. A probe map or a network of your own would add links."
        )
        return empty_state("No clusters", advice, "Go to Discover", context.link("/discover"))
    shown = [
        Column("cluster", "Cluster", "d", 0.8),
        Column("best_gene", "Best gene", width=1.1),
        Column("genes", "Genes", "d", 0.8),
        Column("panel_genes", "In the panel", "d", 0.8),
        Column("term", "Top pathway", width=3.2),
        Column("adjusted_p", "Adjusted p", P_VALUE, 1.05),
    ]
    charts = method_charts(run, "clusters", span=5)
    return grid(
        *live_view(context),
        table_card(
            "All clusters",
            clusters,
            shown,
            "A pathway is named only where it is significant after correction.",
            span=7 if charts else 12,
        ),
        *charts,
    )


def live_view(context: Context) -> list[Component]:
    run, clusters = context.run, context.run.table("clusters")
    options = {CLOSED: "All closed"} | {
        str(row.cluster): f"{row.cluster} · {row.best_gene}" for row in clusters.itertuples()
    }
    signs = gene_network.sign_keys(gene_network.signed_links(run), [gene_network.NEGATIVE])
    side = html.Section(
        [field("Open a cluster", select(OPENED, options)), html.Div(id=DETAILS)], className="panel-card"
    )
    return [
        graphs.graph_card(
            "Clusters of the network",
            GRAPH,
            *graphs.graph(GRAPH, [], cluster_network.RULES),
            gene_network.class_legend(run, *signs, "Grey bands are the strongest ties between clusters"),
            reading="Clusters are named for their best gene, and solid ones hold panel genes. Click to open or close.",
            span=8,
        ),
        html.Div([side, html.Div(id=MEMBERS, className="stack")], className="stack", style=columns(4)),
    ]


@callback(
    Output(OPENED, "value"),
    Input(graphs.part_id("view", GRAPH), "tapNodeData"),
    State(OPENED, "value"),
    prevent_initial_call=True,
)
def toggle(tapped: dict[str, Any] | None, opened: str) -> Any:
    if not tapped or "cluster" not in tapped:
        return no_update
    return CLOSED if str(tapped["cluster"]) == opened else str(tapped["cluster"])


@callback(
    Output(graphs.part_id("view", GRAPH), "elements"),
    Output(graphs.part_id("view", GRAPH), "layout"),
    Output(DETAILS, "children"),
    Output(MEMBERS, "children"),
    Input(OPENED, "value"),
    State(SHOWN, "data"),
)
def show_cluster(choice: str, shown: dict[str, str]) -> tuple[Any, Any, Any, Component]:
    context = Context.of(shown)
    run, opened = context.run, None if choice == CLOSED else int(choice)
    elements, refit = graphs.new_view(cluster_network.cluster_elements(run, opened), choice)
    if opened is None:
        return elements, refit, None, _members(run, None)
    cluster = run.table("clusters").set_index("cluster").loc[opened]
    pathways = dcc.Link(
        cluster["term"] if isinstance(cluster["term"], str) else "None significant",
        href=context.link("/enrichment", list=f"Cluster {opened}"),
    )
    return elements, refit, facts({"Genes": str(cluster["genes"]), "Top pathway": pathways}), _members(run, opened)


def _members(run: Run, opened: int | None) -> Component:
    genes = run.table("genes").dropna(subset="cluster")
    genes = genes[genes["key"]] if opened is None else genes[genes["cluster"] == opened]
    role = genes["in_panel"].map({True: "Panel"}).fillna(genes["key"].map({True: "Leading"}))
    shown = [
        Column("gene", "Gene", width=1.3),
        Column("cluster", "Cluster", "d"),
        Column("rank", "Rank", "d", 0.85),
        Column("role", "Role", width=1.1),
    ]
    title = "Leading genes" if opened is None else f"Genes of cluster {opened}"
    return table_card(
        title,
        genes.assign(role=role, gene=genes["gene"].map(run.summary.marked)),
        shown,
        name="cluster-genes",
        rows=14 if opened is None else 12,
    )
