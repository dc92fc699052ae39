"""The multidimensional graph filter, which embeds genes from several layers at once."""

from collections.abc import Sequence

import scipy.sparse
import torch
from torch import Tensor, nn

from markerloom.engine.networks.edges import Edges
from markerloom.engine.nn.sparse import SparseOperator, row_means


def neighbour_means(layers: Sequence[Edges], genes: int, device: torch.device) -> SparseOperator:
    """One block for each layer, so that a single sparse product propagates them all."""
    halves = [scipy.sparse.coo_array((edges.weights, tuple(edges.ends)), shape=(genes, genes)) for edges in layers]
    return SparseOperator(row_means(scipy.sparse.block_diag([half + half.T for half in halves], "csr")), device)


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

    def forward(self, features: Tensor, neighbours: SparseOperator) -> Tensor:
        """From (genes, inputs) to (genes, width)."""
        projected = (features @ self.theta).relu()
        within = (neighbours @ projected.flatten(0, 1)).view_as(projected)
        influence = ((self.attention @ self.theta).flatten(1) @ self.theta.flatten(1).T).softmax(1)
        across = (influence @ projected.flatten(1)).view_as(projected)
        mixed = torch.lerp(across, within, self.eta)
        return nn.functional.normalize(self.combine(mixed.transpose(0, 1).flatten(1)), dim=1)
