"""Clusters for methods that have none of their own."""

from collections.abc import Sequence

import networkx as nx
import pandas as pd

KEY_GENES = 12
SMALLEST_CLUSTER = 3
MOST_CLUSTERS = 12


def communities(genes: Sequence[str], edges: pd.DataFrame) -> pd.DataFrame:
    """Louvain communities among genes given best first, numbered in the order of their best genes."""
    position = pd.Series(range(len(genes)), index=genes)
    inside = edges[edges["gene_a"].isin(genes) & edges["gene_b"].isin(genes)]
    joined = inside.groupby([inside["gene_a"].map(position), inside["gene_b"].map(position)])["weight"].sum()
    graph = nx.Graph()
    graph.add_weighted_edges_from((a, b, float(weight)) for (a, b), weight in joined.items())
    found = nx.community.louvain_communities(graph, seed=0) if len(joined) else []
    groups = sorted(sorted(group) for group in found if len(group) >= SMALLEST_CLUSTER)[:MOST_CLUSTERS]
    rows = [
        (genes[member], number, place < KEY_GENES)
        for number, group in enumerate(groups, 1)
        for place, member in enumerate(group)
    ]
    return pd.DataFrame(rows, columns=["gene", "cluster", "key"]).astype({"gene": "str", "cluster": int, "key": bool})
