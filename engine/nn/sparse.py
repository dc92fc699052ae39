"""Sparse matrices whose products stay sparse in the backward pass too.

Torch's own gradients transpose the matrix at every step, or build it densely.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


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
    def transposed(self) -> tuple["Pattern", Tensor]:
        """The transposed pattern, and the order in which it holds this one's entries."""
        columns, order = self.columns.sort(stable=True)
        return Pattern(columns, self.rows.index_select(0, order), self.shape[::-1]), order

    def filled(self, values: Tensor, transpose: bool = False) -> Tensor:
        if transpose:
            pattern, order = self.transposed
            return pattern.filled(values.index_select(0, order))
        return torch.sparse_csr_tensor(self.row_starts, self.columns, values, self.shape, check_invariants=False)

    def sample(self, left: Tensor, right: Tensor) -> Tensor:
        """The entries of left @ right.T at these positions."""
        return _Sample.apply(self, left, right)


@dataclass(frozen=True)
class Sparse:
    pattern: Pattern
    values: Tensor
    is_transposed: bool = False

    @property
    def T(self) -> "Sparse":
        return Sparse(self.pattern, self.values, not self.is_transposed)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self.pattern, self.is_transposed, self.values, dense)


def _sample(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    blank = pattern.filled(left.new_zeros(len(pattern.columns)))
    return torch.sparse.sampled_addmm(blank, left, right.T).values()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, transpose: bool, values: Tensor, dense: Tensor) -> Tensor:
        ctx.pattern, ctx.transpose = pattern, transpose
        ctx.save_for_backward(values, dense := dense.contiguous())
        return pattern.filled(values, transpose) @ dense

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (values, dense), gradient = ctx.saved_tensors, gradients[0].contiguous()
        sides = (dense, gradient) if ctx.transpose else (gradient, dense)
        of_values = _sample(ctx.pattern, *sides) if ctx.needs_input_grad[2] else None
        return None, None, of_values, ctx.pattern.filled(values, not ctx.transpose) @ gradient


class _Sample(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(left, right)
        return _sample(pattern, left, right).clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (left, right), gradient = ctx.saved_tensors, gradients[0].contiguous()
        return None, ctx.pattern.filled(gradient) @ right, ctx.pattern.filled(gradient, transpose=True) @ left
