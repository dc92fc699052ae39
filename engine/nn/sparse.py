"""Sparse matrices whose products stay sparse in the backward pass too.

Torch's own gradients transpose the matrix at every step, or build it densely. With torch-geometric's EdgeIndex.matmul,
a whole `hgnn` fit takes 81% longer with vertical truncation and 247% with horizontal (benchmarks/library_forms.py).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


@dataclass(frozen=True)
class Pattern:
    """The positions of a matrix's entries, sorted by row and then by column."""

    rows: Tensor
    columns: Tensor
    shape: tuple[int, int]

    @cached_property
    def row_starts(self) -> Tensor:
        counts = torch.zeros(self.shape[0] + 1, dtype=torch.int32, device=self.rows.device)
        return counts.index_add_(0, self.rows + 1, torch.ones_like(self.rows)).cumsum(0, dtype=torch.int32)

    @cached_property
    def transposed(self) -> tuple[Pattern, Tensor]:
        """The transposed pattern, and the order in which it holds this one's entries."""
        columns, order = self.columns.sort(stable=True)
        return Pattern(columns, self.rows.index_select(0, order), self.shape[::-1]), order

    def sample(self, left: Tensor, right: Tensor) -> Tensor:
        """Return the entries of left @ right.T at these positions.

        With gathered rows under autograd, an `hgnn` fit takes 12% longer (vertical truncation) or 73% (horizontal).
        """
        return _Sample.apply(self, left, right)


@dataclass(frozen=True)
class Sparse:
    pattern: Pattern
    values: Tensor
    is_transposed: bool = False

    @classmethod
    def of(cls, dense: Tensor) -> Sparse:
        rows, columns = dense.nonzero().T.int().contiguous()
        return cls(Pattern(rows, columns, (dense.shape[0], dense.shape[1])), dense[rows, columns])

    def repeated(self, times: int) -> Sparse:
        """Copies of a square matrix along the diagonal."""
        pattern, size = self.pattern, self.pattern.shape[0]
        offsets = size * torch.arange(times, dtype=torch.int32, device=self.values.device)[:, None]
        ends = (pattern.rows + offsets).flatten(), (pattern.columns + offsets).flatten()
        return Sparse(Pattern(*ends, (times * size, times * size)), self.values.repeat(times))

    @cached_property
    def T(self) -> Sparse:
        return Sparse(self.pattern, self.values, not self.is_transposed)

    def times(self, dense: Tensor) -> Tensor:
        """The product, with no gradient. A weighted bag of rows is three times as fast as torch's CSR product."""
        pattern, values = self._by_row
        return embedding_bag(
            pattern.columns,
            dense.detach(),
            pattern.row_starts,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )

    @cached_property
    def _by_row(self) -> tuple[Pattern, Tensor]:
        if not self.is_transposed:
            return self.pattern, self.values.detach()
        pattern, order = self.pattern.transposed
        return pattern, self.values.detach().index_select(0, order)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, self.values, dense)


def _sample(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    zeros = left.new_zeros(len(pattern.columns))
    blank = torch.sparse_csr_tensor(pattern.row_starts, pattern.columns, zeros, pattern.shape)
    return torch.sparse.sampled_addmm(blank, left, right.T).values()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, sparse: Sparse, _values: Tensor, dense: Tensor) -> Tensor:
        ctx.sparse = sparse
        ctx.save_for_backward(dense := dense.contiguous())
        return sparse.times(dense)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        sparse, (dense,), gradient = ctx.sparse, ctx.saved_tensors, gradients[0].contiguous()
        sides = (dense, gradient) if sparse.is_transposed else (gradient, dense)
        return None, _sample(sparse.pattern, *sides) if ctx.needs_input_grad[1] else None, sparse.T.times(gradient)


class _Sample(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(left, right)
        return _sample(pattern, left, right).clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (left, right), gradient = ctx.saved_tensors, Sparse(ctx.pattern, gradients[0].contiguous())
        return None, gradient.times(right.contiguous()), gradient.T.times(left.contiguous())
