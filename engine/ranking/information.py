"""The maximal information coefficient between genes and a class label."""

import math

import torch
from torch import Tensor

SLICES = 12
_GENES_AT_ONCE = 2048


def maximal_information(x: Tensor, labels: Tensor) -> Tensor:
    """The best normalised mutual information over all ways to cut each gene's axis into a few bins.

    Cuts fall between `SLICES` slices of equal frequency, and the grid has at most samples^0.6 cells.
    """
    return torch.cat([_best_grid(block, labels) for block in x.T.contiguous().split(_GENES_AT_ONCE)])


def _best_grid(genes: Tensor, labels: Tensor) -> Tensor:
    samples, classes = len(labels), int(labels.max()) + 1
    most_bins = min(max(2, int(samples**0.6 / classes)), SLICES)
    positions = (torch.arange(1, SLICES + 1, device=genes.device) * samples + SLICES - 1) // SLICES - 1
    slices = torch.searchsorted(genes.sort().values[:, positions].contiguous(), genes)
    counts = genes.new_zeros(len(genes), (SLICES + 1) * classes)
    counts.scatter_add_(1, (slices + 1) * classes + labels, torch.ones_like(genes))
    below = counts.unflatten(1, (SLICES + 1, classes)).cumsum(1).permute(2, 1, 0).contiguous()

    # cost[a, b] is the class entropy, times its size, of one bin from cut a to cut b.
    inside = (below[:, None] - below[:, :, None]).clamp_min(0)
    cost = _x_log_x(inside.sum(0)) - _x_log_x(inside).sum(0)
    cost[tuple(torch.tril_indices(SLICES + 1, SLICES + 1, -1, device=genes.device))] = torch.inf
    least, best = cost[0], genes.new_zeros(len(genes))
    for bins in range(2, most_bins + 1):
        least = (least[:, None] + cost).amin(0)
        best = best.maximum((cost[0, -1] - least[-1]) / (samples * math.log(min(bins, classes))))
    return best


def _x_log_x(counts: Tensor) -> Tensor:
    return counts * counts.clamp_min(1).log()
