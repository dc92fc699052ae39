"""The panel's network as Cytoscape elements, and the card of one gene."""

from collections.abc import Mapping, Sequence

import pandas as pd
from dash import html
from dash.development.base_component import Component

from markerloom.components.cards import bullets, facts, legend, swatch
from markerloom.components.clinical_evidence import TARGET_KEY, gene_background
from markerloom.components.graphs import NEGATIVE_STROKE, Element, Rule, edge, node, rule
from markerloom.components.palette import ANTICORRELATED, NEUTRAL, class_colours, diverging
from markerloom.components.tables import p_text
from markerloom.engine.knowledge.clinical_evidence import drugs_of
from markerloom.engine.knowledge.layers import COEXPRESSION, PANEL_PAIR, PHYSICAL, PREDICTED
from markerloom.engine.runs.folder import Run

POSITIVE, NEGATIVE, UNSIGNED = "Positive co-expression", "Negative co-expression", "Co-expression, either sign"
LAYER_COLOURS = {
    PANEL_PAIR: "#d6336c",
    PHYSICAL: "#4c6ef5",
    "Pathway": "#9c4dcc",
    "Co-localisation": "#1f9e89",
    "Shared domain": "#b5651d",
    **dict.fromkeys([COEXPRESSION, POSITIVE, UNSIGNED], "#9aa6b2"),
    NEGATIVE: ANTICORRELATED,
    PREDICTED: "#d6336c",
}
OTHER_LAYER = "#6a8f2f"


def network_genes(run: Run) -> pd.DataFrame:
    """The genes that the Network page draws, indexed by name, with their element ids."""
    return with_ids(run).dropna(subset="x")


def panel_genes(run: Run) -> list[str]:
    return run.table("genes").query("in_panel")["gene"].tolist()


def with_ids(run: Run) -> pd.DataFrame:
    genes = run.table("genes")
    return genes.assign(id="n" + genes.index.astype(str)).set_index("gene")


def signed_links(run: Run, table: str = "edges") -> pd.DataFrame:
    """Links with their `kind`: the layer, and for co-expression its sign, which runs of format 1 did not store."""
    links = run.table(table)
    links = links.assign(correlation=links.get("correlation", float("nan")))
    signs = [(links["correlation"] > 0, POSITIVE), (links["correlation"] < 0, NEGATIVE)]
    return links.assign(kind=links["layer"].replace(COEXPRESSION, UNSIGNED).case_when(signs))


def links_among(run: Run, genes: pd.Index) -> pd.DataFrame:
    edges = signed_links(run)
    return edges[edges["gene_a"].isin(genes) & edges["gene_b"].isin(genes)]


def layer_classes(run: Run) -> dict[str, str]:
    return {layer: f"layer{index}" for index, layer in enumerate(run.table("edges")["layer"].unique())}


def layer_label(layer: str) -> Component:
    style = {"borderTopColor": LAYER_COLOURS.get(layer, OTHER_LAYER)}
    style["borderTopStyle"] = {PREDICTED: "dashed", NEGATIVE: "dotted"}.get(layer, "solid")
    return html.Span([html.Span(className="stroke", style=style), layer])


def sign_keys(links: pd.DataFrame, kinds: Sequence[str] = (POSITIVE, NEGATIVE, UNSIGNED)) -> list[Component]:
    """The key to the signs of co-expression among these links."""
    return [layer_label(kind) for kind in kinds if (links["kind"] == kind).any()]


def correlation_data(correlation: float) -> dict[str, float]:
    return {} if pd.isna(correlation) else {"correlation": correlation}


def class_legend(run: Run, *remarks: str | Component) -> Component:
    return legend(
        {f"Highest in {name}": colour for name, colour in class_colours(run.classes).items()}, TARGET_KEY, *remarks
    )


def gene_nodes(run: Run, genes: pd.DataFrame, **shared: str) -> list[Element]:
    """Return nodes coloured by the class in which each gene is highest."""
    colours, targets = class_colours(run.classes), set(drugs_of(genes.index.tolist())["gene"])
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
            is_drug_target=g.Index in targets,
            **shared,
            **({"caption": run.summary.marked(g.Index)} if g.Index in run.summary.forced else {}),
        )
        for g in genes.itertuples()
    ]


def link_edges(run: Run, genes: pd.DataFrame) -> list[Element]:
    links = links_among(run, genes.index)
    strokes = {PREDICTED: " dashed", PANEL_PAIR: " heavy"}
    classes = {layer: name + strokes.get(layer, "") for layer, name in layer_classes(run).items()}
    return [
        edge(
            genes.at[link.gene_a, "id"],
            genes.at[link.gene_b, "id"],
            classes[link.layer] + " negative" * (link.kind == NEGATIVE),
            colour=LAYER_COLOURS.get(link.kind, OTHER_LAYER),
            layer=link.layer,
            weight=link.weight,
            **correlation_data(link.correlation),
        )
        for link in links.itertuples()
    ]


def class_rules(run: Run, name: str) -> list[Rule]:
    """One class's view: nodes take its mean expression, and links the strength and sign of their correlation."""
    ids = network_genes(run)["id"]
    means, correlations = run.table("class_means"), run.table("class_correlations")
    means = means[(means["class"] == name) & means["gene"].isin(ids.index)]
    rules = [rule(f"#{ids[row.gene]}", background_color=diverging(row.standardised)) for row in means.itertuples()]
    # The sign within a class can be the opposite of that across all samples, which the links have until now.
    rules.append(rule(".negative", line_color=LAYER_COLOURS[POSITIVE], line_style="solid"))
    for row in correlations[correlations["class"] == name].itertuples():
        stroke = NEGATIVE_STROKE if row.r < 0 else {}
        pair = f'edge[source = "{ids[row.gene_a]}"][target = "{ids[row.gene_b]}"]'
        rules.append(rule(pair, width=0.3 + 5 * row.r**2, **stroke))
    return rules


def neighbours(links: pd.DataFrame, gene: str) -> Mapping[str, list[str]]:
    """The gene's neighbours, each with the layers that join them and the correlation of any co-expression."""
    links = links[(links["gene_a"] == gene) | (links["gene_b"] == gene)]
    others = links["gene_a"].where(links["gene_a"] != gene, links["gene_b"])
    strengths = links["correlation"].map(" ({:+.2f})".format, na_action="ignore").astype("str").fillna("")
    # The whole network holds a pair once, under its heaviest layer, even if it is co-expressed as well.
    is_both = links["correlation"].notna() & (links["layer"] != COEXPRESSION)
    kinds = links["kind"].mask(is_both, links["layer"] + ", " + links["kind"])
    return (kinds + strengths).groupby(others).agg(list).to_dict()


def gene_details(run: Run, gene: str, linked: Mapping[str, list[str]]) -> list[Component]:
    row = with_ids(run).loc[gene]
    frequency = run.table("ranking").set_index("feature")["selection_frequency"]
    items = {
        "Role": "Forced into the panel"
        if gene in run.summary.forced
        else "In the panel"
        if row["in_panel"]
        else "Neighbour",
        "Rank": None if pd.isna(row["rank"]) else f"{row['rank']:.0f}",
        "Highest in": swatch(class_colours(run.classes).get(row["higher_in"], NEUTRAL), row["higher_in"]),
        "Log2 fold change": f"{row['difference']:.2f}",
        "Adjusted p": p_text(row["adjusted_p"]),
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
        *gene_background(gene),
        html.H3("Linked to"),
        bullets(joined) if joined else html.P("No gene in the layers shown.", className="muted"),
    ]
