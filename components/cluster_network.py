"""Clusters as supernodes on a ring, of which one may be open in the middle."""

from typing import Any

import numpy as np
import pandas as pd

from markerloom.components.evidence_figures import short_term
from markerloom.components.gene_network import gene_nodes, link_edges, with_ids
from markerloom.components.graphs import Element, edge, node, rule
from markerloom.components.palette import ACCENT
from markerloom.engine.runs.folder import Run

LINKS_EACH = 2
RULES = [
    rule(".cluster", width="data(diameter)", height="data(diameter)", text_wrap="wrap", text_max_width=150),
    rule(".cluster", background_color=ACCENT, background_opacity=0.2, border_color=ACCENT, border_width=2),
    rule(".with-panel", background_opacity=0.9),
    rule(".above", text_valign="top", text_margin_y=-4),
    rule(".left", text_valign="center", text_halign="left", text_margin_x=-6, text_margin_y=0),
    rule(".right", text_valign="center", text_halign="right", text_margin_x=6, text_margin_y=0),
    rule(".open", shape="round-rectangle", background_color=ACCENT, background_opacity=0.07, padding=10),
    rule(".open", border_color=ACCENT, text_valign="top", text_margin_y=-4, font_weight="bold", font_size=15),
    rule(".between", opacity=0.35),
    # A link that crosses an open cluster would otherwise take the click that closes it.
    rule("edge", events="no"),
]


def cluster_elements(run: Run, opened: int | None) -> list[Element]:
    clusters, links = run.table("clusters"), run.table("cluster_links")
    if opened is None:
        return _ring(clusters) + _link_edges(_strongest(links))
    genes = with_ids(run).dropna(subset="cluster_x")
    genes = genes[genes["cluster"] == opened].assign(x=genes["cluster_x"], y=genes["cluster_y"])
    parent = {"data": {"id": f"c{opened}", "label": f"Cluster {opened}", "cluster": opened}, "classes": "open"}
    closed = clusters[clusters["cluster"] != opened]
    across, down = genes[["x", "y"]].abs().max() + 90
    # The closed clusters wait in a row above the open one and a row below it.
    upper = (len(closed) + 1) // 2
    across = max(across - 50, 42 * (upper - 1))
    places = [(x, -down, "above") for x in np.linspace(-across, across, upper)]
    places += [(x, down, "") for x in np.linspace(-across, across, len(closed) - upper)]
    waiting = [_supernode(row, *place, diameter=26) for row, place in zip(closed.itertuples(), places, strict=True)]
    outward = links[(links["cluster_a"] == opened) | (links["cluster_b"] == opened)]
    return [
        parent,
        *gene_nodes(run, genes, parent=f"c{opened}"),
        *link_edges(run, genes),
        *waiting,
        *_link_edges(outward),
    ]


def _ring(clusters: pd.DataFrame) -> list[Element]:
    """The first cluster is on top and the rest go down the right side and up the left, with labels outside."""
    on_right = len(clusters) // 2
    on_left = len(clusters) - 1 - on_right
    radius = max(170, 30 * on_right)
    places: list[tuple[float, float, str]] = [(0.0, -radius, "above")]
    for side, count, sign in [("right", on_right, 1), ("left", on_left, -1)]:
        heights = sign * (2 * (np.arange(count) + 0.5) / max(count, 1) - 1) * 0.95 + 0.1
        places += [(sign * 165 * np.sqrt(1.05 - y**2), y * radius, side) for y in heights]
    diameters = 18 + 26 * np.sqrt(clusters["genes"] / clusters["genes"].max())
    return [
        _supernode(row, *place, diameter, f"\n{short_term(row.term, 40)}" if isinstance(row.term, str) else "")
        for row, place, diameter in zip(clusters.itertuples(), places, diameters, strict=True)
    ]


def _supernode(row: Any, x: float, y: float, side: str, diameter: float, theme: str = "") -> Element:
    classes = f"cluster {side}" + " with-panel" * (row.panel_genes > 0)
    label = f"{row.cluster} · {row.best_gene}{theme}"
    return node(f"c{row.cluster}", label, x, y, classes, cluster=row.cluster, diameter=diameter, genes=row.genes)


def _strongest(links: pd.DataFrame) -> pd.DataFrame:
    ends = links.melt(id_vars="links", ignore_index=False).sort_values("links", ascending=False)
    return links.loc[ends.groupby("value").head(LINKS_EACH).index.unique()]


def _link_edges(links: pd.DataFrame) -> list[Element]:
    most = links["links"].max()
    return [
        edge(
            f"c{row.cluster_a}", f"c{row.cluster_b}", "between", thickness=0.5 + 6 * row.links / most, weight=row.links
        )
        for row in links.itertuples()
    ]
