"""torch_geometric's DiffPool, GIN and SAGPool, with hgnn's node features, width, depth and pooling ratio."""

import copy
from dataclasses import dataclass
from functools import cache

import torch
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn import (
    DenseSAGEConv,
    GINConv,
    GraphConv,
    SAGEConv,
    SAGPooling,
    TopKPooling,
    dense_diff_pool,
    global_add_pool,
    global_max_pool,
    global_mean_pool,
)
from torch_geometric.utils import dense_to_sparse, to_dense_adj

from markerloom.engine.nn.hierarchical import BLOCKS, RATIO, WIDTH, GeneEmbedding, classifier, level_sizes


@dataclass
class Output:
    logits: torch.Tensor
    auxiliary: torch.Tensor | float = 0

    @property
    def scores(self):
        """As a vote of one classifier."""
        return self.logits[None]

    def loss(self, objective):
        return objective.loss(self.logits) + self.auxiliary


class Peer(nn.Module):
    def __init__(self, class_affinities):
        super().__init__()
        self.embedding = GeneEmbedding(class_affinities)
        self.classify = classifier(2 * (BLOCKS + 1) * WIDTH, class_affinities.shape[1])

    def dense(self, batch):
        return self.embedding(batch.x.view(batch.num_graphs, -1))

    def flat(self, batch):
        return self.dense(batch).flatten(0, 1), batch.edge_index.long(), batch.batch


def readout(nodes, owner):
    return torch.cat([global_mean_pool(nodes, owner), global_max_pool(nodes, owner)], 1)


class DiffPool(Peer):
    """Trained with its link and entropy losses, as published."""

    def __init__(self, class_affinities):
        super().__init__(class_affinities)
        self.convolutions = nn.ModuleList(DenseSAGEConv(WIDTH, WIDTH) for _ in range(BLOCKS + 1))
        self.assignments = nn.ModuleList(DenseSAGEConv(WIDTH, size) for size in level_sizes(len(class_affinities)))

    def forward(self, batch):
        nodes, adjacency = self.dense(batch), to_dense_adj(batch.edge_index.long(), batch.batch)
        summaries, auxiliary = [], 0
        for level, convolution in enumerate(self.convolutions):
            embedded = convolution(nodes, adjacency).relu()
            summaries += [embedded.mean(1), embedded.amax(1)]
            if level < BLOCKS:
                assignment = self.assignments[level](nodes, adjacency)
                nodes, adjacency, link, entropy = dense_diff_pool(embedded, adjacency, assignment)
                auxiliary = auxiliary + link + entropy
        return Output(self.classify(torch.cat(summaries, 1)), auxiliary)


class Gin(Peer):
    def __init__(self, class_affinities):
        super().__init__(class_affinities)
        self.convolutions = nn.ModuleList(
            GINConv(nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)))
            for _ in range(BLOCKS)
        )

    def forward(self, batch):
        nodes, index, owner = self.flat(batch)
        summaries = [readout(nodes, owner)]
        for convolution in self.convolutions:
            nodes = convolution(nodes, index).relu()
            summaries.append(readout(nodes, owner))
        return Output(self.classify(torch.cat(summaries, 1)))


class SagPool(Peer):
    def __init__(self, class_affinities):
        super().__init__(class_affinities)
        self.convolutions = nn.ModuleList(SAGEConv(WIDTH, WIDTH) for _ in range(BLOCKS + 1))
        self.pools = nn.ModuleList(SAGPooling(WIDTH, RATIO) for _ in range(BLOCKS))

    def forward(self, batch):
        nodes, index, owner = self.flat(batch)
        summaries = []
        for level, convolution in enumerate(self.convolutions):
            nodes = convolution(nodes, index).relu()
            if level < BLOCKS:
                nodes, index, _, owner, *_ = self.pools[level](nodes, index, batch=owner)
            summaries.append(readout(nodes, owner))
        return Output(self.classify(torch.cat(summaries, 1)))


class BatchedTopK(nn.Module):
    """supernode's pooling classifier, with a copy of the graph for each sample. The copies' edges are built once."""

    def __init__(self, ours, adjacency):
        super().__init__()
        genes, width = ours.embedding.shape
        self.embedding, self.classify = nn.Parameter(ours.gene_embeddings().detach()), copy.deepcopy(ours.classify)
        self.convolutions = nn.ModuleList(GraphConv(width, width, bias=False) for _ in ours.blocks)
        self.pools = nn.ModuleList(TopKPooling(width, 0.5) for _ in ours.blocks)
        index, weights = dense_to_sparse((adjacency / adjacency.sum(1, keepdim=True).clamp_min(1)).T)
        self.batch = cache(
            lambda samples: Batch.from_data_list([Data(None, index, weights, num_nodes=genes)] * samples)
        )

    def forward(self, x):
        batch, nodes = self.batch(len(x)), (x[..., None] * self.embedding).flatten(0, 1)
        index, weights, owner, readouts = batch.edge_index, batch.edge_attr, batch.batch, []
        for convolution, pool in zip(self.convolutions, self.pools, strict=True):
            nodes, index, weights, owner, *_ = pool(convolution(nodes, index, weights).relu(), index, weights, owner)
            readouts.append(global_add_pool(nodes, owner))
        return self.classify(torch.cat(readouts, 1)), None
