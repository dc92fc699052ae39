"""Sparse propagation over a fixed graph."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor


class SparseOperator:
    """A constant sparse matrix to multiply by. Its transpose is stored, as torch would rebuild it at every step."""

    def __init__(self, matrix: scipy.sparse.sparray, device: torch.device) -> None:
        self.matrix, self.transposed = _to_torch(matrix, device), _to_torch(matrix.T, device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, dense)


def row_means(matrix: scipy.sparse.sparray) -> scipy.sparse.sparray:
    """Scale rows to sum to 1, so that a product takes weighted means of neighbours."""
    return scipy.sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1e-12)) @ matrix


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operator: SparseOperator, dense: Tensor) -> Tensor:
        ctx.operator = operator
        return operator.matrix @ dense

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, ctx.operator.transposed @ gradients[0].contiguous()


def _to_torch(matrix: scipy.sparse.sparray, device: torch.device) -> Tensor:
    rows = scipy.sparse.csr_array(matrix, dtype=np.float32)
    rows.sum_duplicates()
    parts = [torch.as_tensor(part, device=device) for part in (rows.indptr, rows.indices, rows.data)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(parts[0], parts[1], parts[2], rows.shape, check_invariants=False)
