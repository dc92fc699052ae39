"""One step of top-k pooling on a graph that all samples share."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from markerloom.engine.nn.sparse import Sparse

_ABSENT = 1e9


class TopKBlock(nn.Module):
    """Convolve as torch_geometric's GraphConv, score nodes by y = Fp / |p|, keep the best and gate them by tanh(y).

    Dropped nodes are zeroed and not removed, so that one sparse product serves every sample.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.eye(width))
        self.neighbours = nn.Parameter(0.1 * torch.eye(width))
        self.projection = nn.Parameter(torch.ones(width))

    def forward(self, nodes: Tensor, adjacency: Sparse, present: Tensor | None, keep: int) -> tuple[Tensor, ...]:
        """From (width, genes, samples) to the gated nodes, a 1 for each node kept, and every node's score.

        `adjacency` holds a copy of the graph for each channel. `present` is 0 or 1, shaped (genes, samples).
        """
        return _Pool.apply(nodes, self.own, self.neighbours, self.projection, adjacency, present, keep)


class _Pool(torch.autograd.Function):
    """Convolve, score and gate in one step, with a hand-written gradient.

    The tensors are so small that autograd's bookkeeping costs as much as the arithmetic. A whole `supernode` fit takes
    19 to 30% longer with the library's DenseGraphConv under autograd, and 31 to 62% with its SelectTopK too
    (benchmarks/library_forms.py).
    """

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, ...]:
        nodes, own, neighbours, projection, adjacency, present, keep = inputs
        width, genes, samples = nodes.shape
        flat = nodes.reshape(width, -1)
        around = adjacency.times(flat.view(-1, samples)).view(width, -1)
        convolved = (own @ flat).addmm_(neighbours, around).relu_()
        length = projection.norm()
        direction = projection / length
        scores = (direction @ convolved).view(genes, samples)
        if present is None:
            kept = _highest(scores, keep)
        else:
            kept = _highest(scores.mul_(present).add(present - 1, alpha=_ABSENT), keep).mul_(present)
        gates = scores.tanh().mul_(kept).view(-1)
        ctx.adjacency = adjacency
        ctx.save_for_backward(flat, around, convolved, own, neighbours, direction, length, gates, kept)
        ctx.mark_non_differentiable(kept, scores)
        ctx.set_materialize_grads(False)
        return (convolved * gates).view(nodes.shape), kept, scores

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        flat, around, convolved, own, neighbours, direction, length, gates, kept = ctx.saved_tensors
        shape, of_output = gradients[0].shape, gradients[0].reshape(flat.shape)
        of_scores = (of_output * convolved).sum(0).mul_(kept.view(-1).addcmul(gates, gates, value=-1))
        of_direction = convolved @ of_scores
        of_projection = (of_direction - direction * (direction @ of_direction)) / length
        of_sum = (of_output * gates).addcmul_(direction[:, None], of_scores).mul_(convolved.sign())
        sent_back = ctx.adjacency.T.times((neighbours.T.contiguous() @ of_sum).view(-1, shape[2]))
        of_nodes = sent_back.view(flat.shape).addmm_(own.T.contiguous(), of_sum).view(shape)
        return of_nodes, of_sum @ flat.T, of_sum @ around.T, of_projection, None, None, None


def _highest(scores: Tensor, count: int) -> Tensor:
    """1 for the `count` highest of each column. Nodes that tie for the last place all go, on every device alike."""
    if count >= len(scores):
        return torch.ones_like(scores)
    if scores.is_cpu:
        # NumPy's vectorised sort is several times faster than kthvalue.
        best_dropped = torch.from_numpy(np.sort(np.ascontiguousarray(scores.numpy().T))[:, -count - 1].copy())
    else:
        best_dropped = scores.kthvalue(len(scores) - count, 0).values
    return scores.clone().gt_(best_dropped)
