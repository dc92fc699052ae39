"""The multidimensional graph network with supernodes. The step numbers are those of docs/methods.md."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from markerloom.engine.core.arrays import Flags, Floats, Ints
from markerloom.engine.core.edges import Edges, edge_table
from markerloom.engine.knowledge.layers import PREDICTED
from markerloom.engine.methods.base import Chart, Evidence, Recipe, Selection
from markerloom.engine.methods.registry import SupernodeSettings
from markerloom.engine.models.removal import Removal
from markerloom.engine.networks.coexpression import build_layers
from markerloom.engine.networks.purify import purify
from markerloom.engine.networks.spectral import Clustering, spectral_clusters
from markerloom.engine.nn.device import choose_device, repeatable, with_cpu_fallback
from markerloom.engine.nn.link_prediction import LinkModel, learn_links, predict_links
from markerloom.engine.nn.objective import Objective
from markerloom.engine.nn.pooling import PoolingClassifier, train_pooling
from markerloom.engine.preparation.features import Gene, gene_values, training_means
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.aggregation import relative_ranks, rho
from markerloom.engine.ranking.evaluators import evaluate_genes

FEWEST_OF_A_CLUSTER = 3


@dataclass(frozen=True)
class GeneGraph:
    """The outcome of steps 1 to 7. Nodes are numbered by fused rank; `genes` holds their training columns."""

    genes: Ints
    layers: dict[str, Edges]
    links: LinkModel
    clustering: Clustering


@with_cpu_fallback
def select(training: TrainingData, recipe: Recipe, settings: SupernodeSettings) -> Selection:
    device = choose_device(recipe.device)
    x, objective = torch.as_tensor(training.standardised, device=device), Objective.of(training.outcome, device)
    with repeatable(recipe.seed, device):
        graph = build_graph(training, x, recipe, settings)
        edges = Edges.union(graph.layers.values())
        by_grade, supernodes = choose_supernodes(
            graph, edges, settings.gamma, max(settings.supernodes, recipe.size or 0)
        )
        adjacency = torch.as_tensor(edges.dense(supernodes), device=device)
        network, pooling_scores = train_pooling(x[:, graph.genes[supernodes]], objective, adjacency)

    scores = np.zeros(len(graph.genes))
    scores[supernodes] = pooling_scores.cpu().numpy()
    places = np.argsort(-scores[supernodes], kind="stable")
    nodes = np.r_[supernodes[places], by_grade[~np.isin(by_grade, supernodes)]]
    # Clusters are numbered from 0 in the order of their best genes.
    clusters = np.empty_like(nodes)
    clusters[nodes] = pd.factorize(graph.clustering.labels[nodes])[0]
    columns = graph.genes[supernodes]
    model = SupernodeModel(
        network,
        objective,
        [training.gene(c) for c in columns],
        training.scales[columns],
        np.argsort(places),
        clusters[supernodes],
    )

    def evidence() -> Evidence:
        names = training.names[graph.genes]
        members = {"gene": names[nodes], "cluster": clusters[nodes] + 1, "key": np.isin(nodes, supernodes)}
        return Evidence(edge_table(graph.layers, names), pd.DataFrame(members), list(_charts(graph)))

    return Selection.of_genes(training, recipe, graph.genes[nodes], scores[nodes], graph_model=model, evidence=evidence)


def build_graph(training: TrainingData, x: torch.Tensor, recipe: Recipe, settings: SupernodeSettings) -> GeneGraph:
    rng = np.random.default_rng(recipe.seed)
    ranks = relative_ranks(torch.stack(list(evaluate_genes(x, training.outcome, recipe.seed).values())))
    fused = rho(ranks).argsort(stable=True).cpu().numpy()
    genes = fused[: max(settings.genes, recipe.size or 0)] if settings.genes else fused

    layers = build_layers(recipe.layers, training.names[genes], training.standardised[:, genes])
    layers = {name: purify(edges, settings.energy, x.device) for name, edges in layers.items()}

    links = learn_links(x[:, genes], list(layers.values()), settings.eta, rng)
    layers[PREDICTED] = predict_links(links.embeddings, Edges.union(layers.values()))

    return GeneGraph(genes, layers, links, spectral_clusters(links.embeddings, rng, settings.clusters))


def choose_supernodes(graph: GeneGraph, edges: Edges, gamma: float, count: int) -> tuple[Ints, Ints]:
    """All nodes by grade, and the supernodes: each cluster's best few, then the best of the rest."""
    nodes, clusters = len(graph.genes), graph.clustering.labels
    degrees = pd.Series(edges.degrees(nodes))
    grades = gamma * (1 - np.arange(1, nodes + 1) / nodes) + degrees / degrees.groupby(clusters).transform("max").clip(
        1
    )
    by_grade = np.argsort(-grades.to_numpy(), kind="stable")
    leads = pd.Series(by_grade).groupby(clusters[by_grade]).cumcount().to_numpy() < FEWEST_OF_A_CLUSTER
    return by_grade, by_grade[np.sort(np.argsort(~leads, kind="stable")[:count])]


@dataclass(frozen=True)
class SupernodeModel:
    """The pooling network on new samples. `places` and `clusters` give each supernode's rank and cluster."""

    network: PoolingClassifier
    objective: Objective
    genes: list[Gene]
    scales: Floats
    places: Ints
    clusters: Ints

    def scores(self, x: pd.DataFrame, removed: Flags | None = None) -> Floats:
        device = self.network.embedding.device
        standardised = (gene_values(x, self.genes) - training_means(self.genes)) / self.scales
        values = torch.as_tensor(standardised, device=device)
        present = None if removed is None else torch.as_tensor(~removed, device=device).expand_as(values).contiguous()
        with torch.no_grad():
            return self.objective.outputs(self.network(values, present)[0])

    def removals(self, x: pd.DataFrame) -> Iterator[Removal]:
        yield Removal.of("genes", self.places)
        yield Removal.of("clusters", self.clusters)


def _charts(graph: GeneGraph) -> Iterator[Chart]:
    inertias = graph.clustering.inertias
    yield Chart(
        "clusters",
        "Elbow plot",
        "More clusters always fit better; the dashed line marks the number used, where the gain levels off.",
        pd.DataFrame({"Clusters": np.arange(1, len(inertias) + 1), "Spread within clusters": inertias}),
        chosen=graph.clustering.labels.max() + 1,
    )
    if graph.links.reciprocal_rank is not None:
        ranks = [graph.links.reciprocal_rank, graph.links.degree_reciprocal_rank]
        yield Chart(
            "network",
            "How far to trust predicted links",
            "Some links were hidden in training; a higher bar means they were found nearer the top of the list.",
            pd.DataFrame({"Ranked by": ["Link prediction", "Number of links alone"], "Mean reciprocal rank": ranks}),
            kind="bar",
        )
