"""The panel's network as Cytoscape elements, and the card of one gene."""

from collections.abc import Mapping

import pandas as pd
from dash import html
from dash.development.base_component import Component

from markerloom.components.cards import bullets, facts, legend, swatch
from markerloom.components.graphs import Element, Rule, edge, node, rule
from markerloom.components.palette import NEUTRAL, class_colours, diverging
from markerloom.engine.knowledge.layers import COEXPRESSION, PANEL_PAIR, PHYSICAL, PREDICTED
from markerloom.engine.runs.folder import Run

LAYER_COLOURS = {
    PANEL_PAIR: "#d6336c",
    PHYSICAL: "#4c6ef5",
    "Pathway": "#9c4dcc",
    "Co-localisation": "#1f9e89",
    "Shared domain": "#b5651d",
    COEXPRESSION: "#9aa6b2",
    PREDICTED: "#d6336c",
}
OTHER_LAYER = "#6a8f2f"


def network_genes(run: Run) -> pd.DataFrame:
    """The genes that the Network page draws, indexed by name, with their element ids."""
    return with_ids(run).dropna(subset="x")


def with_ids(run: Run) -> pd.DataFrame:
    genes = run.table("genes")
    return genes.assign(id="n" + genes.index.astype(str)).set_index("gene")


def links_among(run: Run, genes: pd.Index) -> pd.DataFrame:
    edges = run.table("edges")
    return edges[edges["gene_a"].isin(genes) & edges["gene_b"].isin(genes)]


def layer_class(run: Run, layer: str) -> str:
    return f"layer{run.table('edges')['layer'].unique().tolist().index(layer)}"


def layer_label(layer: str) -> Component:
    style = {"borderTopColor": LAYER_COLOURS.get(layer, OTHER_LAYER)}
    if layer == PREDICTED:
        style["borderTopStyle"] = "dashed"
    return html.Span([html.Span(className="stroke", style=style), layer])


def class_legend(run: Run, *remarks: str) -> Component:
    return legend({f"Highest in {name}": colour for name, colour in class_colours(run.classes).items()}, *remarks)


def gene_nodes(run: Run, genes: pd.DataFrame, **shared: str) -> list[Element]:
    """Coloured by the class in which each gene is highest."""
    colours = class_colours(run.classes)
    return [
        node(
            g.id,
            g.Index,
            g.x,
            g.y,
            "panel" * g.in_panel,
            colour=colours[g.higher_in],
            higher_in=g.higher_in,
            in_panel=g.in_panel,
            **shared,
        )
        for g in genes.itertuples()
    ]


def link_edges(run: Run, genes: pd.DataFrame) -> list[Element]:
    links = links_among(run, genes.index)
    classes = {
        layer: layer_class(run, layer) + {PREDICTED: " dashed", PANEL_PAIR: " heavy"}.get(layer, "")
        for layer in links["layer"].unique()
    }
    return [
        edge(
            genes.at[link.gene_a, "id"],
            genes.at[link.gene_b, "id"],
            classes[link.layer],
            colour=LAYER_COLOURS.get(link.layer, OTHER_LAYER),
            layer=link.layer,
            weight=link.weight,
        )
        for link in links.itertuples()
    ]


def class_rules(run: Run, name: str) -> list[Rule]:
    """One class's view: nodes take its mean expression, and links are as thick as their correlation in it."""
    ids = network_genes(run)["id"]
    means, correlations = run.table("class_means"), run.table("class_correlations")
    means = means[(means["class"] == name) & means["gene"].isin(ids.index)]
    rules = [rule(f"#{ids[row.gene]}", background_color=diverging(row.standardised)) for row in means.itertuples()]
    for row in correlations[correlations["class"] == name].itertuples():
        rules.append(
            rule(f'edge[source = "{ids[row.gene_a]}"][target = "{ids[row.gene_b]}"]', width=0.3 + 5 * row.r**2)
        )
    return rules


def neighbours(links: pd.DataFrame, gene: str) -> Mapping[str, list[str]]:
    """The gene's neighbours, each with the layers that join them."""
    links = links[(links["gene_a"] == gene) | (links["gene_b"] == gene)]
    others = links["gene_a"].where(links["gene_a"] != gene, links["gene_b"])
    return links["layer"].groupby(others).agg(list).to_dict()


def gene_details(run: Run, gene: str, linked: Mapping[str, list[str]]) -> list[Component]:
    row = with_ids(run).loc[gene]
    frequency = run.table("ranking").set_index("feature")["selection_frequency"]
    items = {
        "Role": "In the panel" if row["in_panel"] else "Neighbour",
        "Rank": None if pd.isna(row["rank"]) else f"{row['rank']:.0f}",
        "Highest in": swatch(class_colours(run.classes).get(row["higher_in"], NEUTRAL), row["higher_in"]),
        "Log2 fold change": f"{row['difference']:.2f}",
        "Adjusted p": f"{row['adjusted_p']:.2g}" if row["adjusted_p"] else "under 1e-300",
        "Chosen in": f"{frequency[gene]:.0%} of folds" if gene in frequency else None,
        "Cluster": None if pd.isna(row["cluster"]) else f"{row['cluster']:.0f}",
    }
    joined = [
        [html.B(other), html.Span(f" {', '.join(layers).lower()}", className="muted")]
        for other, layers in linked.items()
    ]
    return [
        html.H2(gene),
        html.P(row["description"] if pd.notna(row["description"]) else "No gene is known for it.", className="muted"),
        facts({name: value for name, value in items.items() if value is not None}),
        html.H3("Linked to"),
        bullets(joined) if joined else html.P("No gene in the layers shown.", className="muted"),
    ]
