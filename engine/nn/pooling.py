"""A classifier that pools one shared gene graph hierarchically, keeping its top nodes twice."""

import math

import torch
from torch import Tensor, nn

from markerloom.engine.nn.objective import Objective
from markerloom.engine.nn.sparse import Sparse
from markerloom.engine.nn.top_k import TopKBlock

RATIO = 0.5
DROPOUT = 0.1
STEPS = 100
BATCH = 64
LEARNING_RATE = 0.001
# Adam moves a weight by about the learning rate a step, too little for embeddings to part ways without this factor.
EMBEDDING_GAIN = 5
# The penalty on the best and on the last supernode: a gene with a poor grade must do more to earn its place.
SHRINKAGE = (0.12, 0.6)


class PoolingClassifier(nn.Module):
    """A node is its gene's standardised expression times a learned embedding, which says which gene it is."""

    def __init__(self, adjacency: Tensor, correlations: Tensor) -> None:
        """`correlations` between genes and classes, shaped (genes, classes), give training its start."""
        super().__init__()
        classes = correlations.shape[1]
        # Channels come in pairs of opposite sign, so that evidence for and against a class both pass the ReLU.
        pattern = torch.kron(torch.eye(classes), torch.tensor([[1.0, -1.0]])).repeat(1, max(1, 4 // classes))
        width = pattern.shape[1]
        start = correlations.cpu() @ pattern
        start = 0.3 * start / start.square().mean().sqrt().clamp_min(1e-6) + 0.02 * torch.randn_like(start)
        self.embedding = nn.Parameter(start / EMBEDDING_GAIN)
        self.adjacency = Sparse.of(adjacency / adjacency.sum(1, keepdim=True).clamp_min(1)).repeated(width)
        self.blocks = nn.ModuleList([TopKBlock(width), TopKBlock(width)])
        self.classify = nn.Linear(2 * width, classes)
        with torch.no_grad():
            self.classify.weight.copy_(0.25 * pattern.repeat(1, 2))
            self.classify.bias.zero_()

    def forward(self, x: Tensor, present: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """From (samples, genes) to class scores and each gene's pooling score in each sample."""
        values = x.T.contiguous()
        kept = None if present is None else present.T.contiguous().to(x.dtype)
        nodes = self.gene_embeddings().T.contiguous()[..., None] * (values if kept is None else values * kept)
        readouts, scores, keep = [], [], len(values)
        for block in self.blocks:
            keep = math.ceil(RATIO * keep)
            nodes, kept, block_scores = block(nodes, self.adjacency, kept, keep)
            readouts.append(nodes.sum(1))
            scores.append(block_scores)
        return self.classify(torch.cat(readouts).T), torch.add(*scores).T

    def gene_embeddings(self) -> Tensor:
        return EMBEDDING_GAIN * self.embedding


def train_pooling(x: Tensor, objective: Objective, adjacency: Tensor) -> tuple[PoolingClassifier, Tensor]:
    """Train on standardised `x`, its genes in order of grade. Also returns their mean pooling scores."""
    model = PoolingClassifier(adjacency, x.T @ objective.targets / len(x)).to(x.device)
    shrinkage = torch.linspace(*SHRINKAGE, x.shape[1], device=x.device)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    # Drawn beforehand on the CPU, so that every device sees the same numbers and no step waits for a copy.
    batches = torch.rand(STEPS, len(x)).argsort(1)[:, :BATCH].to(x.device)
    survivors = (torch.rand(*batches.shape, x.shape[1]) > DROPOUT).to(x.device)
    for batch, survives in zip(batches, survivors, strict=True):
        scores = model(x[batch] * survives / (1 - DROPOUT))[0]
        loss = objective[batch].loss(scores)
        # A gene acts through its embedding twice, as signal and as gate, so this square works like a lasso penalty.
        loss = loss + shrinkage @ model.gene_embeddings().square().mean(1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        return model, objective.weights @ model(x)[1] / objective.weights.sum()
