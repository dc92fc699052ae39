"""The networks that the pages draw: the panel with its neighbours, and each cluster."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from markerloom.engine.core.edges import Edges, edge_table
from markerloom.engine.discovery.fitting import Fit
from markerloom.engine.knowledge.layers import COEXPRESSION, PANEL_PAIR, PREDICTED, Layers
from markerloom.engine.networks.coexpression import build_layers
from markerloom.engine.networks.layout import lay_out
from markerloom.engine.preparation.features import gene_names
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.correlation import f_statistics

POOL = 1000
NODES_SHOWN = 46
MEMBERS_SHOWN = 18
MOST_NODES = 2000
LINKS_A_GENE = 3
MOST_PROMINENT = 30
ENDS = ["gene_a", "gene_b"]


def ranked_genes(fit: Fit, features: int | None = None) -> list[str]:
    """The genes of the leading features, best first."""
    return gene_names(fit.selection.features[:features])


def default_edges(fit: Fit, ranked: Sequence[str], layers: Layers) -> pd.DataFrame:
    """All layers among the ranked genes and those that differ most between the classes, and the panel's own pairs."""
    training = fit.training
    differing = np.argsort(-f_statistics(training.values, training.outcome), kind="stable")
    pool = np.union1d(differing[:POOL], training.positions(ranked))
    names = training.names[pool]
    edges = build_layers(layers, names, training.standardised[:, pool])
    paired = [gene.name for feature in fit.panel.features if feature.kind == "pair" for gene in feature.genes]
    ends = pd.Index(names).get_indexer(paired).reshape(-1, 2).T
    return edge_table({PANEL_PAIR: Edges.undirected(ends, np.ones(ends.shape[1]))} | edges, names)


def with_correlations(edges: pd.DataFrame, training: TrainingData) -> pd.DataFrame:
    """Give each link of co-expression its signed `correlation`, since a `weight` is only a strength."""
    linked = (edges["layer"] == COEXPRESSION).to_numpy()
    first, second = (training.standardised[:, training.positions(edges[end][linked])] for end in ENDS)
    correlations = np.full(len(edges), np.nan)
    correlations[linked] = np.einsum("se,se->e", first, second) / len(first)
    return edges.assign(correlation=correlations)


def neighbourhood(panel: Sequence[str], edges: pd.DataFrame, standing: pd.Series) -> list[str]:
    """The panel, then its genes' best neighbours in turn. A low `standing` is good; known links count double."""
    both_ways = pd.concat([edges, edges.rename(columns={"gene_a": "gene_b", "gene_b": "gene_a"})])
    outward = both_ways[both_ways["gene_a"].isin(panel) & ~both_ways["gene_b"].isin(panel)]
    support = np.where(outward["layer"].isin([COEXPRESSION, PREDICTED]), 1, 2)
    merit = pd.Series(support).groupby(outward["gene_b"].to_numpy()).sum() - standing.rank(pct=True)
    links = outward[ENDS].drop_duplicates()
    links = links.assign(merit=links["gene_b"].map(merit)).sort_values(["merit", *ENDS], ascending=False)
    in_turn = links.assign(turn=links.groupby("gene_a").cumcount()).sort_values("turn", kind="stable")["gene_b"]
    return [*panel, *in_turn.unique()[: max(NODES_SHOWN - len(panel), 10)]]


def whole_network(panel: Sequence[str], edges: pd.DataFrame, standing: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The positions of the panel and the best other linked genes, and each one's strongest links."""
    linked = standing[standing.index.isin(edges["gene_a"]) | standing.index.isin(edges["gene_b"])]
    genes = list(dict.fromkeys([*panel, *linked.sort_values(kind="stable").index]))[:MOST_NODES]
    links = edges_among(edges, genes).sort_values("weight", ascending=False, kind="stable")
    # A link that several layers agree on counts for more, and is drawn once, as its heaviest.
    links = links.groupby(ENDS, sort=False).agg({"layer": "first", "weight": "sum", "correlation": "first"})
    links = links.reset_index()
    links = links.sort_values("weight", ascending=False, kind="stable")
    ends = pd.Series(links[ENDS].to_numpy().ravel())
    links = links[(ends.groupby(ends).cumcount() < LINKS_A_GENE).to_numpy().reshape(-1, 2).any(axis=1)]
    return lay_out(genes, links, aspect=1.4, prominent=min(len(panel), MOST_PROMINENT)), links


def edges_among(edges: pd.DataFrame, genes: Sequence[str]) -> pd.DataFrame:
    return edges[edges["gene_a"].isin(genes) & edges["gene_b"].isin(genes)]


def class_correlations(training: TrainingData, edges: pd.DataFrame) -> pd.DataFrame:
    """Each linked pair's correlation inside each class."""
    pairs = edges[ENDS].drop_duplicates()
    first, second = (pd.Index(training.names).get_indexer(pairs[end]) for end in ENDS)
    tables = []
    for label, name in enumerate(training.groups.names):
        values = training.values[training.groups.labels == label]
        values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-6)
        tables.append(pairs.assign(**{"class": name, "r": (values[:, first] * values[:, second]).mean(axis=0)}))
    return pd.concat(tables)


def cluster_positions(clusters: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """Where each cluster's leading genes lie when it is opened."""
    shown = clusters.sort_values("key", ascending=False, kind="stable").groupby("cluster").head(MEMBERS_SHOWN)
    layouts = [lay_out(members["gene"].tolist(), edges, aspect=1.7) for _, members in shown.groupby("cluster")]
    return pd.concat([pd.DataFrame(columns=["x", "y"], dtype=float), *layouts])


def cluster_links(clusters: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """The number of links between each two clusters."""
    cluster_of = clusters.set_index("gene")["cluster"]
    pairs = edges_among(edges, cluster_of.index)[ENDS].drop_duplicates()
    ends = np.sort([cluster_of[pairs[end]].to_numpy(int) for end in ENDS], axis=0)
    between = pd.DataFrame(ends.T[ends[0] != ends[1]], columns=["cluster_a", "cluster_b"])
    return between.value_counts().sort_index().rename("links").reset_index()
