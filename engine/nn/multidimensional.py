"""The multidimensional graph filter, which embeds genes from several layers at once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from markerloom.engine.core.edges import Edges
from markerloom.engine.nn.geometric import EdgeIndex


def neighbour_means(layers: Sequence[Edges], genes: int, device: torch.device) -> tuple[EdgeIndex, Tensor]:
    """Return the entries and weights of a matrix that averages neighbours.

    It has one block for each layer, so that a single sparse product propagates them all.
    """
    ends = np.hstack([edges.ends + index * genes for index, edges in enumerate(layers)])
    rows, columns = np.hstack([ends, ends[::-1]])
    weights = np.tile(np.hstack([edges.weights for edges in layers]), 2)
    order, size = np.lexsort((columns, rows)), len(layers) * genes
    positions = torch.as_tensor(np.stack([rows, columns])[:, order], device=device).contiguous()
    shares = torch.as_tensor((weights / np.bincount(rows, weights)[rows])[order], dtype=torch.float32, device=device)
    return EdgeIndex(positions, sparse_size=(size, size), sort_order="row").fill_cache_(), shares


class MultidimensionalFilter(nn.Module):
    """In layer d, with F_d = ReLU(F Theta_d):

        H_d = eta * mean of the neighbours' F_d + (1 - eta) * sum_g softmax_g(tr(Theta_g' W Theta_d)) F_g

    The H_d are concatenated, mapped linearly and scaled to unit length.
    """

    def __init__(self, inputs: int, width: int, layers: int, eta: float) -> None:
        super().__init__()
        self.eta = eta
        self.theta = nn.Parameter(torch.randn(layers, inputs, width) / inputs**0.5)
        self.attention = nn.Parameter(torch.eye(inputs) / width)
        self.combine = nn.Linear(layers * width, width)

    def forward(self, features: Tensor, neighbours: tuple[EdgeIndex, Tensor]) -> Tensor:
        """From (genes, inputs) to (genes, width)."""
        projected = (features @ self.theta).relu()
        within = neighbours[0].matmul(projected.flatten(0, 1), neighbours[1]).view_as(projected)
        influence = ((self.attention @ self.theta).flatten(1) @ self.theta.flatten(1).T).softmax(1)
        across = (influence @ projected.flatten(1)).view_as(projected)
        mixed = torch.lerp(across, within, self.eta)
        return nn.functional.normalize(self.combine(mixed.transpose(0, 1).flatten(1)), dim=1)
