"""A batch of patients' graphs on the same genes, and the graphs that pooling makes of them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from markerloom.engine.nn.sparse import Pattern, Sparse


@dataclass(frozen=True)
class PatientGraphs:
    """`values` is shaped (samples, genes). `links` marks, for each sample, the background edges that it has.

    `ends` lists the background in both directions, sorted, and `edge_of` gives each direction's column in `links`.
    `link_counts` stays on the CPU, so that sizing a batch never has to wait for a GPU.
    """

    values: Tensor
    links: Tensor
    ends: Tensor
    edge_of: Tensor
    link_counts: Tensor

    @classmethod
    def build(cls, values: Tensor, links: Tensor, ends: Tensor) -> PatientGraphs:
        both_ways = torch.cat([ends, ends.flip(0)], 1)
        order = (both_ways[0] * values.shape[1] + both_ways[1]).argsort()
        return cls(values, links, both_ways[:, order].int(), order % max(ends.shape[1], 1), links.sum(1).cpu())

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Tensor | slice) -> PatientGraphs:
        return PatientGraphs(self.values[rows], self.links[rows], self.ends, self.edge_of, self.link_counts[rows])

    def adjacency(self, present: Tensor | None = None) -> Sparse:
        """One block for each sample, without the edges of genes that are not `present`."""
        samples, genes = self.values.shape
        sample, edge = self.links.index_select(1, self.edge_of).nonzero_static(size=2 * int(self.link_counts.sum())).T
        ends = self.ends.index_select(1, edge) + (sample * genes).int()
        if present is not None:
            ends = ends[:, present.flatten()[ends].all(0)]
        return Sparse(
            Pattern(ends[0], ends[1], (samples * genes, samples * genes)), self.values.new_ones(ends.shape[1])
        )


@dataclass(frozen=True)
class PooledGraphs:
    """The adjacency S'AS, kept as its sparse factors: multiplied out, it would be nearly dense."""

    adjacency: Sparse | PooledGraphs
    assignment: Sparse

    def __matmul__(self, nodes: Tensor) -> Tensor:
        return self.assignment.T @ (self.adjacency @ (self.assignment @ nodes))


def with_neighbours(nodes: Tensor, adjacency: Sparse | PooledGraphs) -> Tensor:
    """Each node beside the mean of its neighbours, which a linear map turns into a mean GraphSAGE layer."""
    flat = nodes.flatten(0, 1)
    # A column of ones carries the degrees through the same products.
    sums, degrees = (adjacency @ torch.nn.functional.pad(flat, (0, 1), value=1)).split([flat.shape[1], 1], 1)
    return torch.cat([flat, sums * degrees.clamp_min(1).reciprocal()], 1).unflatten(0, nodes.shape[:2])
