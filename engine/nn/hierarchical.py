"""The hierarchical graph network on patients' own networks."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from markerloom.engine.nn.geometric import Batch, global_add_pool, global_max_pool, global_mean_pool
from markerloom.engine.nn.objective import Objective
from markerloom.engine.nn.patient_graphs import PooledGraphs, batch_adjacency, with_neighbours
from markerloom.engine.nn.truncated_pooling import Assignment, TruncatedAssignment, Truncation

Attention = Literal["global", "local"]
WIDTH = 32
BLOCKS = 3
RATIO = 0.4
HEADS = 4


def level_sizes(genes: int) -> list[int]:
    """The number of clusters after each pooling."""
    return [math.ceil(genes * RATIO**level) for level in range(1, BLOCKS + 1)]


def linear(inputs: int, outputs: int) -> nn.Linear:
    """Return a linear layer that keeps a signal's size through a ReLU; training is too short to regrow it."""
    layer = nn.Linear(inputs, outputs)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    nn.init.zeros_(layer.bias)
    return layer


def convolution() -> nn.Sequential:
    """A mean GraphSAGE layer, for the output of `with_neighbours`. It starts by trusting a node over its neighbours."""
    layer = linear(2 * WIDTH, WIDTH)
    with torch.no_grad():
        layer.weight.mul_(0.1)[:, :WIDTH] += torch.eye(WIDTH)
    return nn.Sequential(layer, nn.ReLU(inplace=True))


def classifier(inputs: int, classes: int) -> nn.Sequential:
    return nn.Sequential(linear(inputs, WIDTH), nn.ReLU(), linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, classes))


class GeneEmbedding(nn.Module):
    """A node is its gene's centred expression times a learned vector, which says which gene it is."""

    def __init__(self, class_affinities: Tensor) -> None:
        """`class_affinities`, shaped (genes, classes), says how strongly high expression speaks for each class."""
        super().__init__()
        directions = torch.randn(class_affinities.shape[1], WIDTH)
        start = class_affinities.cpu() @ directions
        start = start / start.square().mean().sqrt().clamp_min(1e-6)
        self.vectors = nn.Parameter(3 * start + torch.randn_like(start))

    def forward(self, values: Tensor) -> Tensor:
        return values[..., None] * self.vectors


class AttentionReadout(nn.Module):
    """A sum of the nodes, weighted by the softmax of their mean score over several heads."""

    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self.score = nn.Linear(2 * WIDTH, HEADS)
        self.whole_graph = nn.Linear(2 * WIDTH, HEADS) if attention == "local" else None

    def forward(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """From the output of `with_neighbours` to each graph's vector and its nodes' weights."""
        own, scores = nodes[..., :WIDTH], self.score(nodes)
        if self.whole_graph is not None:
            scores = (
                scores
                + self.whole_graph(torch.cat([global_max_pool(own, None), global_mean_pool(own, None)], 1))[:, None]
            )
        # Without a bend before the mean, the whole graph's term would cancel in the softmax.
        weights = nn.functional.leaky_relu(scores, 0.2).mean(2).softmax(1)
        return global_add_pool(weights[..., None] * own, None), weights


class SoftMask(nn.Module):
    """GraphSAGE, a perceptron and a sigmoid, stretched to fill [0, 1] in each graph."""

    def __init__(self) -> None:
        super().__init__()
        last = nn.Linear(WIDTH, 1)
        # The mask starts by favouring the most active clusters.
        nn.init.constant_(last.weight, 0.5 / WIDTH)
        self.score = nn.Sequential(convolution(), linear(WIDTH, WIDTH), nn.ReLU(), last, nn.Sigmoid())

    def forward(self, nodes: Tensor) -> Tensor:
        scores = self.score(nodes)[..., 0]
        low, high = scores.amin(1, keepdim=True), scores.amax(1, keepdim=True)
        return (scores - low) / (high - low + 1e-6)


@dataclass(frozen=True)
class Output:
    """Scores are shaped (classifiers, samples, classes); `importance` rates the first pooling's clusters."""

    scores: Tensor
    masked_scores: Tensor | None
    assignment: Assignment
    importance: Tensor

    def loss(self, objective: Objective) -> Tensor:
        """Return the sum of the classifiers' losses, with and without the mask, and how far the two disagree."""
        if self.masked_scores is None:
            return torch.stack([objective.loss(scores) for scores in self.scores]).sum()
        distance = (self.scores.softmax(2) - self.masked_scores.softmax(2)).abs().sum((0, 2)).mean()
        return torch.stack([objective.loss(scores) for scores in (*self.scores, *self.masked_scores)]).sum() + distance


class HierarchicalNetwork(nn.Module):
    """Three blocks that convolve, pool, read out and classify, then a last convolution and a final classifier."""

    def __init__(self, class_affinities: Tensor, truncation: Truncation, attention: Attention, mask: bool) -> None:
        super().__init__()
        genes, classes = class_affinities.shape
        self.embedding = GeneEmbedding(class_affinities)
        self.convolutions = nn.ModuleList(convolution() for _ in range(BLOCKS + 1))
        self.assignments = nn.ModuleList(TruncatedAssignment(WIDTH, size, truncation) for size in level_sizes(genes))
        self.readouts = nn.ModuleList(AttentionReadout(attention) for _ in range(BLOCKS + 1))
        self.classifiers = nn.ModuleList(classifier(WIDTH, classes) for _ in range(BLOCKS))
        self.final_classifier = classifier((BLOCKS + 1) * WIDTH, classes)
        self.mask = SoftMask() if mask else None

    def forward(self, batch: Batch, present: Tensor | None = None) -> Output:
        adjacency = batch_adjacency(batch, present)
        genes = with_neighbours(self.embedding(batch.x.view(batch.num_graphs, -1)), adjacency)
        assignment = self.assignments[0](genes, present)
        pooled = PooledGraphs(adjacency, assignment.matrix)
        clusters = with_neighbours(self._pool(0, genes, assignment), pooled)
        scores, importance = self._classify(clusters, pooled)
        masked_scores = None
        if self.mask is not None:
            importance = self.mask(clusters)
            if self.training:
                masked = with_neighbours(clusters[..., :WIDTH] * importance[..., None], pooled)
                masked_scores = self._classify(masked, pooled)[0]
        return Output(scores, masked_scores, assignment, importance)

    def _pool(self, level: int, nodes: Tensor, assignment: Assignment) -> Tensor:
        return (assignment.matrix.T @ self.convolutions[level](nodes).flatten(0, 1)).unflatten(0, (len(nodes), -1))

    def _classify(self, nodes: Tensor, adjacency: PooledGraphs) -> tuple[Tensor, Tensor]:
        """Everything after the first pooling. Also gives the first readout's attention."""
        first, attention = self.readouts[0](nodes)
        summaries = [first]
        for level in range(1, BLOCKS):
            assignment = self.assignments[level](nodes)
            adjacency = PooledGraphs(adjacency, assignment.matrix)
            nodes = with_neighbours(self._pool(level, nodes, assignment), adjacency)
            summaries.append(self.readouts[level](nodes)[0])
        # The last readout reuses the neighbours' means from before the last convolution, saving seven products.
        last = torch.cat([self.convolutions[BLOCKS](nodes), nodes[..., WIDTH:]], 2)
        scores = [classify(summary) for classify, summary in zip(self.classifiers, summaries, strict=True)]
        scores.append(self.final_classifier(torch.cat([*summaries, self.readouts[BLOCKS](last)[0]], 1)))
        return torch.stack(scores), attention
