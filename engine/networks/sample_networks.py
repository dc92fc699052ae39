"""Each sample's own network, measured against a reference group: plain (SSN) and partial (P-SSN)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from markerloom.engine.core.arrays import Flags, Floats, Ints
from markerloom.engine.preparation.correlation_change import (
    Test,
    change_cutoff,
    correlation_change,
    deviations,
    factors,
)

CONDITIONING_GENES = 5
# Edges are taken a block at a time: small enough for the CPU's cache, or large enough to fill a GPU.
_BLOCK_CELLS = {"cpu": 1 << 17, "cuda": 1 << 25}


def informative_genes(reference: Floats) -> Flags:
    """Mark the genes that are not at one value, such as zero, in most of the reference."""
    return (reference == np.median(reference, axis=0)).mean(axis=0) <= 0.5


@dataclass(frozen=True)
class Reference:
    """`unit` holds each gene's centred values scaled to length 1, shaped (genes, samples)."""

    means: Floats
    roots: Floats
    unit: Floats

    @classmethod
    def of(cls, values: Floats) -> Reference:
        means = values.mean(axis=0, dtype=np.float64)
        roots = np.linalg.norm(values - means, axis=0)
        return cls(means, roots, np.ascontiguousarray(((values - means) / roots).T))

    @property
    def size(self) -> int:
        return self.unit.shape[1]

    def correlations(self, ends: Ints) -> Floats:
        blocks = np.array_split(ends, 1 + ends.shape[1] // 1024, axis=1)
        return np.concatenate([np.einsum("es,es->e", self.unit[a], self.unit[b]) for a, b in blocks])

    def deviations(self, values: Floats, members: Flags | None) -> tuple[Floats, Floats | None]:
        """u shaped (genes, samples), and each sample's sign if any is a member of the reference."""
        sign = 1 - 2 * members.astype(np.float32) if members is not None and members.any() else None
        means, roots = (part.astype(np.float32)[:, None] for part in (self.means, self.roots))
        by_gene = np.ascontiguousarray(values.T, np.float32)
        return deviations(by_gene, means, roots, self.size, 1 if sign is None else sign), sign


class SampleNetworks:
    """The change that a sample makes to the reference correlation of each given edge."""

    def __init__(self, reference: Reference, ends: Ints, alpha: float, test: Test, device: torch.device) -> None:
        self.reference, self.ends, self.device = reference, ends, device
        self.correlations = reference.correlations(ends)
        self.cutoffs = change_cutoff(self.correlations, reference.size, alpha, test)

    def changes(self, values: Floats, members: Flags | None = None) -> Iterator[tuple[slice, Tensor]]:
        """Blocks of edges, each with its changes shaped (edges, samples)."""
        u, signs = self.reference.deviations(values, members)
        by_gene = [_tensor(factor, self.device) for factor in factors(u, 1 if signs is None else signs)]
        sign = None if signs is None else _tensor(signs, self.device)
        ends, r = torch.as_tensor(self.ends, device=self.device), _tensor(self.correlations[:, None], self.device)
        for block in _blocks(len(r), len(values), self.device):
            first, second = ((by_gene[0].index_select(0, e), by_gene[1].index_select(0, e)) for e in ends[:, block])
            yield block, correlation_change(r[block], first, second, sign)

    def significant_changes(self, values: Floats, members: Flags | None = None) -> Iterator[tuple[slice, Tensor]]:
        """As `changes`, with 0 where a change is not significant."""
        cutoffs = _tensor(self.cutoffs[:, None], self.device)
        for block, change in self.changes(values, members):
            yield block, change.mul_(change.abs().gt_(cutoffs[block]))


class PartialNetworks:
    """An edge of the background is a sample's if it changes significantly given each of five other genes."""

    def __init__(self, reference: Reference, strength: float, alpha: float, test: Test, device: torch.device) -> None:
        self.reference, self.device = reference, device
        r = reference.unit @ reference.unit.T
        self.ends = np.stack(np.nonzero(np.triu(np.abs(r) >= strength, 1)))
        self.conditioning = _conditioning_genes(np.abs(r), self.ends)
        # Copies of a gene correlate perfectly, and would leave nothing to divide by.
        self.slopes = r[self.ends[:, :, None], self.conditioning].clip(-1 + 1e-7, 1 - 1e-7)
        leftover = np.sqrt(1 - self.slopes**2)
        self.partial = ((r[tuple(self.ends)][:, None] - self.slopes.prod(axis=0)) / leftover.prod(axis=0)).clip(-1, 1)
        self.cutoffs = change_cutoff(self.partial, reference.size, alpha, test, conditioned=1)

    def significant_changes(self, values: Floats, members: Flags | None = None) -> Iterator[tuple[slice, Tensor]]:
        """Blocks of edges, each with the mean change in partial correlation, or 0, shaped (edges, samples)."""
        deviation, signs = self.reference.deviations(values, members)
        u, sign = _tensor(deviation, self.device), None if signs is None else _tensor(signs, self.device)
        ends, given = (torch.as_tensor(part, device=self.device) for part in (self.ends, self.conditioning))
        slopes, stretch, partial, cutoffs = (
            _tensor(part[..., None], self.device)
            for part in (self.slopes, (1 - self.slopes**2) ** -0.5, self.partial, self.cutoffs)
        )
        for block in _blocks(len(partial), len(values) * CONDITIONING_GENES, self.device):
            residuals = (u[ends[:, block]][:, :, None] - slopes[:, block] * u[given[block]]) * stretch[:, block]
            first, second = (factors(residual, 1 if sign is None else sign) for residual in residuals)
            change = correlation_change(partial[block], first, second, sign)
            yield block, change.mean(1) * ((change.abs() - cutoffs[block]).amin(1) > 0)


def _conditioning_genes(strengths: Floats, ends: Ints) -> Ints:
    """For each edge, the other genes with the largest |r_ik| + |r_jk|."""
    count = min(CONDITIONING_GENES, len(strengths) - 2)
    others = torch.as_tensor(strengths).fill_diagonal_(-torch.inf)
    blocks = torch.as_tensor(ends).split(256, dim=1)
    return torch.cat([(others[first] + others[second]).topk(count).indices for first, second in blocks]).numpy()


def _blocks(edges: int, cells_each: int, device: torch.device) -> Iterator[slice]:
    step = max(1, _BLOCK_CELLS.get(device.type, _BLOCK_CELLS["cuda"]) // max(cells_each, 1))
    return (slice(start, start + step) for start in range(0, edges, step))


def _tensor(array: Floats, device: torch.device) -> Tensor:
    return torch.as_tensor(array, dtype=torch.float32, device=device)
