"""Up to two thousand genes in one picture, in the styles that the browser draws fastest."""

from markerloom.components.gene_network import correlation_data, gene_nodes, signed_links, with_ids
from markerloom.components.graphs import Element, edge, rule
from markerloom.components.palette import ANTICORRELATED, HIGHLIGHT
from markerloom.engine.runs.folder import Run

RULES = [
    rule("node", width=26, height=26, border_width=0, min_zoomed_font_size=8),
    rule(".panel", width=34, height=34, border_width=2.5, z_index=1, min_zoomed_font_size=0),
    # Straight lines take a fraction of the time of curved ones.
    rule("edge", curve_style="haystack", haystack_radius=0, opacity=0.45, width=1.5),
    rule("node.focus", underlay_color=HIGHLIGHT, underlay_padding=9, underlay_opacity=0.6, underlay_shape="ellipse"),
    rule("edge.focus", line_color=HIGHLIGHT, opacity=1, width=3, z_index=1),
    rule(".negative", line_color=ANTICORRELATED, opacity=1, width=3),
]


def whole_elements(run: Run) -> list[Element]:
    genes = with_ids(run).dropna(subset="whole_x")
    ids, links = genes["id"], signed_links(run, "whole_edges")
    links = links.assign(gene_a=links["gene_a"].map(ids), gene_b=links["gene_b"].map(ids))
    return gene_nodes(run, genes.assign(x=genes["whole_x"], y=genes["whole_y"])) + [
        edge(link.gene_a, link.gene_b, "negative" * (link.correlation < 0), **correlation_data(link.correlation))
        for link in links.itertuples()
    ]
