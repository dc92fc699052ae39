"""A batch of patients' graphs on the same genes, and the graphs that pooling makes of them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from markerloom.engine.nn.geometric import Batch, Data
from markerloom.engine.nn.sparse import Pattern, Sparse

BATCH = 32


@dataclass(frozen=True)
class PatientGraphs:
    """A graph for each sample, kept on the CPU, and the device that their batches go to."""

    graphs: list[Data]
    device: torch.device

    @classmethod
    def build(cls, values: Tensor, links: Tensor, ends: Tensor) -> PatientGraphs:
        """Make the graphs from `values` shaped (samples, genes), and `links` marking each sample's edges in `ends`."""
        both_ways = torch.cat([ends, ends.flip(0)], 1).cpu()
        order = (both_ways[0] * values.shape[1] + both_ways[1]).argsort()
        edges, owned = both_ways[:, order].int(), links.cpu()[:, order % max(ends.shape[1], 1)]
        graphs = [Data(x=x[:, None], edge_index=edges[:, own]) for x, own in zip(values.cpu(), owned, strict=True)]
        return cls(graphs, values.device)

    def __len__(self) -> int:
        return len(self.graphs)

    def __getitem__(self, rows: Tensor) -> PatientGraphs:
        return PatientGraphs([self.graphs[row] for row in torch.arange(len(self))[rows].tolist()], self.device)

    def batches(self) -> list[tuple[slice, Batch]]:
        """Return batches of even sizes, each with its rows. All are copied now, so no training step waits for one."""
        count = -(-len(self) // BATCH)
        parts = (slice(part * len(self) // count, (part + 1) * len(self) // count) for part in range(count))
        return [(rows, Batch.from_data_list(self.graphs[rows]).to(self.device)) for rows in parts]


def batch_adjacency(batch: Batch, present: Tensor | None = None) -> Sparse:
    """Return a matrix with one block for each sample, without the edges of genes that are not `present`."""
    ends = batch.edge_index if present is None else batch.edge_index[:, present.flatten()[batch.edge_index].all(0)]
    return Sparse(Pattern(ends[0], ends[1], (batch.num_nodes, batch.num_nodes)), batch.x.new_ones(ends.shape[1]))


@dataclass(frozen=True)
class PooledGraphs:
    """The adjacency S'AS, kept as its sparse factors: multiplied out, it would be nearly dense."""

    adjacency: Sparse | PooledGraphs
    assignment: Sparse

    def __matmul__(self, nodes: Tensor) -> Tensor:
        return self.assignment.T @ (self.adjacency @ (self.assignment @ nodes))


def with_neighbours(nodes: Tensor, adjacency: Sparse | PooledGraphs) -> Tensor:
    """Return each node beside the mean of its neighbours, which a linear map turns into a mean GraphSAGE layer."""
    flat = nodes.flatten(0, 1)
    # A column of ones carries the degrees through the same products.
    sums, degrees = (adjacency @ torch.nn.functional.pad(flat, (0, 1), value=1)).split([flat.shape[1], 1], 1)
    return torch.cat([flat, sums * degrees.clamp_min(1).reciprocal()], 1).unflatten(0, nodes.shape[:2])
