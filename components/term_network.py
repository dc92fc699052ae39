"""Enriched terms joined to their genes."""

import numpy as np
import pandas as pd

from markerloom.components.evidence_figures import short_term
from markerloom.components.gene_network import gene_nodes, with_ids
from markerloom.components.graphs import Element, edge, node, rule
from markerloom.components.palette import ACCENT
from markerloom.engine.runs.folder import Run

TERMS, GENES = 6, 13
_HEIGHT, _WIDTH = 310, 220

RULES = [
    rule("node", text_valign="center", text_halign="right", text_margin_x=5, text_margin_y=0, font_size=13),
    rule(".panel", width=18, height=18),
    rule(".term", shape="round-rectangle", background_color=ACCENT, text_halign="left", text_margin_x=-6),
    rule(".term", text_wrap="wrap", text_max_width=200, text_justification="right"),
]


def term_elements(run: Run, terms: pd.DataFrame) -> list[Element]:
    """The first terms on the left, and on the right the genes that most of them share."""
    terms = terms.head(TERMS).reset_index(drop=True)
    members = terms["genes"].str.split().explode()
    kept = members[members.isin(members.value_counts().index[:GENES])]
    # Each gene sits near the middle of its terms, which keeps crossings few.
    order = kept.index.to_series().groupby(kept.to_numpy()).mean().sort_values().index
    genes = with_ids(run).loc[order].assign(x=_WIDTH, y=_spread(len(order)))
    heights = _spread(len(terms))
    return [
        *(node(f"t{i}", short_term(term, 60), 0, heights[i], "term") for i, term in enumerate(terms["term"])),
        *gene_nodes(run, genes),
        *(edge(f"t{index}", genes.at[gene, "id"]) for index, gene in kept.items()),
    ]


def _spread(count: int) -> list[float]:
    return ((np.arange(count) + 0.5) / count * _HEIGHT).tolist()
