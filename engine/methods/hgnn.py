"""The hierarchical graph network on each patient's partial-correlation network."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from markerloom.engine.core.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.core.errors import InputError
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.knowledge.genes import cancer_drivers
from markerloom.engine.knowledge.mouse import as_human
from markerloom.engine.methods.base import Chart, Evidence, Recipe, Selection
from markerloom.engine.methods.registry import HgnnSettings
from markerloom.engine.models.removal import Removal
from markerloom.engine.networks.patients import collect_patient_networks
from markerloom.engine.networks.sample_networks import PartialNetworks, Reference, informative_genes
from markerloom.engine.nn.device import choose_device, repeatable, with_cpu_fallback
from markerloom.engine.nn.early_stopping import train
from markerloom.engine.nn.hierarchical import HierarchicalNetwork
from markerloom.engine.nn.key_clusters import Clusters
from markerloom.engine.nn.objective import Objective, channel_targets
from markerloom.engine.nn.patient_graphs import PatientGraphs
from markerloom.engine.preparation.features import Gene, gene_values, training_means
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.correlation import take_turns, target_correlations

KEY_CLUSTERS = 5
FEWEST_GENES = 8
STOPPING_PARTS = 9
CLASS_MARKERS = 30


@with_cpu_fallback
def select(training: TrainingData, recipe: Recipe, settings: HgnnSettings) -> Selection:
    device = choose_device(recipe.device)
    with repeatable(recipe.seed, device):
        nodes = candidate_genes(training, settings)
        builder = GraphBuilder.fit(training, nodes, settings, device)
        graphs = builder.graphs(training.values[:, nodes], training.in_reference)
        network = HierarchicalNetwork(
            class_affinities(training, nodes), settings.truncation, settings.attention, settings.mask
        )
        objective = Objective.of(training.outcome, device)
        losses = train(network.to(device), graphs, objective, stopping_part(training, recipe.seed), settings.epochs)
        model = PatientModel(builder, network, objective)
        key = model.clusters(graphs).leading(KEY_CLUSTERS)

    # For each class, the share of its patients with the gene in a key cluster; the gene's weight there breaks ties.
    weights = key.gene_weights(len(nodes))
    by_class = pd.DataFrame((weights > 0) + 1e-3 * weights).groupby(training.groups.labels).mean().to_numpy()
    frequency = by_class.mean(axis=0)
    order = np.argsort(-frequency, kind="stable")

    def evidence() -> Evidence:
        names = training.names[nodes]
        changes = builder.networks.significant_changes(training.values[:, nodes], training.in_reference)
        patients = collect_patient_networks(
            training,
            nodes[builder.networks.ends],
            changes,
            key.table(training.samples, names),
            partial=builder.networks.partial.mean(axis=1),
        )
        leaders = [best[shares[best] > 0] for shares in by_class for best in [np.argsort(-shares)[:CLASS_MARKERS]]]
        return Evidence(
            clusters=key.recurring(names, order),
            charts=list(_charts(training, names[order[:15]], by_class[:, order[:15]], losses)),
            class_markers={
                name: [training.feature(gene) for gene in nodes[best]]
                for name, best in zip(training.groups.names, leaders, strict=True)
            },
            patients=patients,
        )

    return Selection.of_genes(training, recipe, nodes[order], frequency[order], graph_model=model, evidence=evidence)


def candidate_genes(training: TrainingData, settings: HgnnSettings) -> Ints:
    """The cancer drivers, topped up with the genes that best follow the outcome; best first."""
    ranked = take_turns(np.abs(target_correlations(training.standardised, training.outcome)))
    ranked = ranked[informative_genes(training.reference)[ranked]]
    is_driver = pd.Index(as_human(training.names[ranked])).isin(cancer_drivers())
    is_driver &= is_driver.cumsum() <= settings.genes // 2
    nodes = ranked[np.sort(np.argsort(~is_driver, kind="stable")[: settings.genes])]
    if len(nodes) < FEWEST_GENES:
        raise InputError(f"hgnn needs {FEWEST_GENES} candidate genes that vary in the reference, but has {len(nodes)}.")
    return nodes


def class_affinities(training: TrainingData, nodes: Ints) -> torch.Tensor:
    """Signed squared correlations with the classes, from which the gene embeddings start."""
    correlations = training.standardised[:, nodes].T @ channel_targets(training.outcome) / len(training.outcome)
    return torch.as_tensor(correlations * np.abs(correlations))


def stopping_part(training: TrainingData, seed: int) -> torch.Tensor:
    held_back = draw_folds(training, STOPPING_PARTS, seed=seed)[0].test
    return torch.as_tensor(np.isin(np.arange(len(training.outcome)), held_back))


@dataclass(frozen=True)
class GraphBuilder:
    """Turns expression into patients' graphs, with the scaling and reference of the training part."""

    genes: list[Gene]
    ranges: Floats
    networks: PartialNetworks

    @classmethod
    def fit(cls, training: TrainingData, nodes: Ints, settings: HgnnSettings, device: torch.device) -> GraphBuilder:
        reference = Reference.of(training.reference[:, nodes])
        networks = PartialNetworks(reference, settings.correlation, settings.alpha, settings.test, device)
        return cls([training.gene(node) for node in nodes], np.ptp(training.values[:, nodes], axis=0), networks)

    def graphs(self, values: Floats, members: Flags | None = None) -> PatientGraphs:
        device = self.networks.device
        links = torch.zeros(len(values), self.networks.ends.shape[1], dtype=torch.bool, device=device)
        for block, change in self.networks.significant_changes(values, members):
            links[:, block] = change.T != 0
        scaled = torch.as_tensor((values - training_means(self.genes)) / self.ranges, device=device)
        return PatientGraphs.build(scaled.clamp(-1, 1), links, torch.as_tensor(self.networks.ends, device=device))


@dataclass(frozen=True)
class PatientModel:
    builder: GraphBuilder
    network: HierarchicalNetwork
    objective: Objective

    def scores(self, x: pd.DataFrame, removed: Flags | None = None) -> Floats:
        graphs, votes = self.builder.graphs(gene_values(x, self.builder.genes)), []
        for rows, batch in graphs.batches():
            present = None if removed is None else torch.as_tensor(~removed[rows], device=graphs.device)
            with torch.no_grad():
                votes.append(self.objective.vote(self.network(batch, present).scores))
        return self.objective.outputs(torch.cat(votes))

    def clusters(self, graphs: PatientGraphs) -> Clusters:
        parts = []
        for _, batch in graphs.batches():
            with torch.no_grad():
                output = self.network(batch)
                parts.append((output.importance, *output.assignment.leading_members()))
        importance, weights, members = (torch.cat(part).cpu().numpy() for part in zip(*parts, strict=True))
        slots = np.broadcast_to(np.arange(importance.shape[1]), importance.shape)
        return Clusters(slots, importance, members, weights).take(np.argsort(-importance, axis=1, kind="stable"))

    def removals(self, x: pd.DataFrame) -> Iterator[Removal]:
        genes = len(self.builder.genes)
        clusters = self.clusters(self.builder.graphs(gene_values(x, self.builder.genes)))

        def at_random(rng: np.random.Generator) -> Ints:
            return clusters.take(rng.random(clusters.slots.shape).argsort()[:, :KEY_CLUSTERS]).removal_steps(genes)

        yield Removal("clusters", clusters.leading(KEY_CLUSTERS).removal_steps(genes), at_random)


def _charts(training: TrainingData, names: Texts, shares: Floats, losses: list[float]) -> Iterator[Chart]:
    points = {
        "Gene": np.tile(names, len(shares)),
        "Share of patients": shares.ravel().clip(max=1).round(2),
        "Class": training.groups.names.repeat(len(names)),
    }
    reading = "How often each gene is in a patient's key clusters, by class."
    yield Chart("clusters", "Genes of the key clusters", reading, pd.DataFrame(points), kind="bar")
    reading = "The loss on a ninth of the patients, held back from training; training stops once it no longer falls."
    yield Chart("panel", "Training", reading, pd.DataFrame({"Check": np.arange(1, len(losses) + 1), "Loss": losses}))
