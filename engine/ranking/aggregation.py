"""Robust rank aggregation (Kolde et al. 2012)."""

import math

import torch
from torch import Tensor


def relative_ranks(scores: Tensor) -> Tensor:
    """Rank over gene count for scores shaped (lists, genes). Tied genes share their worst rank."""
    descending = -scores.contiguous()
    return torch.searchsorted(descending.sort().values, descending, right=True).double() / scores.shape[1]


def rho(ranks: Tensor) -> Tensor:
    """The least over k of BetaCDF(r_k; k, m - k + 1), where r_k is a gene's k-th best of m relative ranks.

    The published score is min(1, m rho). Most genes tie at 1 on it, so genes are sorted by rho itself.
    """
    lists = len(ranks)
    ordered = ranks.sort(0).values
    # With whole-number parameters the beta distribution function is a binomial tail.
    tails = torch.zeros_like(ordered)
    for hits in range(1, lists + 1):
        tails[:hits] += math.comb(lists, hits) * ordered[:hits] ** hits * (1 - ordered[:hits]) ** (lists - hits)
    return tails.amin(0)
