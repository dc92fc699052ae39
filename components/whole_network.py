"""Up to two thousand genes in one picture, in the styles that the browser draws fastest."""

from markerloom.components.gene_network import gene_nodes, with_ids
from markerloom.components.graphs import Element, edge, rule
from markerloom.components.palette import HIGHLIGHT
from markerloom.engine.runs.folder import Run

RULES = [
    rule("node", width=26, height=26, border_width=0, min_zoomed_font_size=8),
    rule(".panel", width=34, height=34, border_width=2.5, z_index=1, min_zoomed_font_size=0),
    # Straight lines take a fraction of the time of curved ones.
    rule("edge", curve_style="haystack", haystack_radius=0, opacity=0.45, width=1.5),
    rule("node.focus", underlay_color=HIGHLIGHT, underlay_padding=9, underlay_opacity=0.6, underlay_shape="ellipse"),
    rule("edge.focus", line_color=HIGHLIGHT, opacity=1, width=3, z_index=1),
]


def whole_elements(run: Run) -> list[Element]:
    genes = with_ids(run).dropna(subset="whole_x")
    ids, links = genes["id"], run.table("whole_edges")
    ends = zip(links["gene_a"].map(ids), links["gene_b"].map(ids), strict=True)
    return gene_nodes(run, genes.assign(x=genes["whole_x"], y=genes["whole_y"])) + [edge(*pair) for pair in ends]
