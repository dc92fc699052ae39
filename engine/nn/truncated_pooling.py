"""Differentiable pooling with a truncated, sparse assignment."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from markerloom.engine.nn.sparse import Pattern, Sparse

Truncation = Literal["vertical", "horizontal"]
KEPT = 5
_ABSENT = -1e9


@dataclass(frozen=True)
class Assignment:
    """`matrix` is S for a whole batch, shaped (samples * nodes, samples * clusters)."""

    matrix: Sparse
    samples: int

    def leading_members(self) -> tuple[Tensor, Tensor]:
        """The weights and positions of each cluster's heaviest nodes, shaped (samples, clusters, KEPT)."""
        pattern = self.matrix.pattern
        node, cluster = (
            (pattern.columns, pattern.rows) if self.matrix.is_transposed else (pattern.rows, pattern.columns)
        )
        all_nodes, all_clusters = pattern.shape[::-1] if self.matrix.is_transposed else pattern.shape
        nodes = all_nodes // self.samples
        dense = self.matrix.values.new_zeros(all_clusters, nodes).index_put_(
            (cluster, node % nodes), self.matrix.values
        )
        weights, positions = dense.unflatten(0, (self.samples, -1)).topk(min(KEPT, nodes))
        return weights, positions


class TruncatedAssignment(nn.Module):
    """S = softmax(GraphSAGE(H)) over the `KEPT` largest scores only.

    Horizontal truncation keeps that many clusters for each node, and vertical that many nodes for each cluster.
    """

    def __init__(self, width: int, clusters: int, truncation: Truncation) -> None:
        super().__init__()
        self.is_vertical = truncation == "vertical"
        self.weight = nn.Parameter(torch.randn(clusters, 2 * width) / width**0.5)

    def forward(self, nodes: Tensor, present: Tensor | None = None) -> Assignment:
        """Assign nodes to clusters.

        `nodes` comes from `with_neighbours`; those not `present` join no cluster.
        """
        if self.is_vertical:
            # Otherwise the few longest vectors would join every cluster, and all clusters would be alike.
            nodes = nodes * (nodes.square().mean(2, keepdim=True) + 0.1).rsqrt()
        clusters = self.weight.expand(len(nodes), -1, -1)
        choosers, options = (clusters, nodes) if self.is_vertical else (nodes, clusters)
        samples, count = options.shape[:2]
        kept = min(KEPT, count)
        # All scores are needed to find the best, but only the best need a gradient.
        with torch.no_grad():
            best = _best_options(choosers, options, kept, present if self.is_vertical else None)
            columns = (best + count * torch.arange(samples, device=nodes.device)[:, None, None]).flatten().int()
        rows = torch.arange(len(columns), device=nodes.device, dtype=torch.int32) // kept
        pattern = Pattern(rows, columns, (len(columns) // kept, samples * count))
        scores = pattern.sample(choosers.flatten(0, 1), options.flatten(0, 1))
        # Softmax is much quicker down a few long rows than along many short ones.
        weights = scores.view(-1, kept).T.contiguous().softmax(0).T.flatten()
        if present is not None:
            weights = weights * present.flatten()[columns if self.is_vertical else rows]
        return Assignment(Sparse(pattern, weights, self.is_vertical), samples)


def _best_options(choosers: Tensor, options: Tensor, kept: int, present: Tensor | None) -> Tensor:
    """Each chooser's highest-scoring options, in ascending order of position."""
    step = 1 if choosers.is_cpu else len(choosers)
    best = []
    for start in range(0, len(choosers), step):
        scores = choosers[start : start + step] @ options[start : start + step].mT
        if present is not None:
            scores += _ABSENT * ~present[start : start + step, None]
        best.append(_largest(scores.flatten(0, 1), kept))
    return torch.cat(best).unflatten(0, choosers.shape[:2])


def _largest(scores: Tensor, count: int) -> Tensor:
    """Return the positions of each row's `count` largest scores, in ascending order.

    One sample's scores fit in the cache, where NumPy's vectorised argmax is several times faster than torch.topk. With
    topk, an `hgnn` fit on the CPU takes 11% longer (vertical truncation) or 47% (horizontal).
    """
    if not scores.is_cpu:
        return scores.topk(count).indices.sort().values
    cells, rows, found = scores.numpy(), np.arange(len(scores)), []
    for _ in range(count):
        found.append(cells.argmax(axis=1))
        cells[rows, found[-1]] = -np.inf
    return torch.from_numpy(np.sort(np.column_stack(found)))
