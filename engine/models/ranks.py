"""Mapping samples by rank onto common quantiles, so that only the order of their genes counts."""

import numpy as np

from markerloom.engine.core.arrays import Floats

LEVELS = np.linspace(0, 1, 201)


def mean_quantiles(values: Floats) -> Floats:
    """Return the samples' mean quantile at each of the `LEVELS`. `values` has no gaps."""
    return np.interp(LEVELS, np.linspace(0, 1, values.shape[1]), np.sort(values, axis=1).mean(axis=0))


def quantiles_among(quantiles: Floats, means: Floats, present: Floats) -> Floats:
    """Return the quantiles of some of the genes, whose `present` means may be higher or lower than all `means`."""
    return quantiles + np.quantile(present, LEVELS) - np.quantile(means, LEVELS)


def by_rank(values: Floats, quantiles: Floats, among: Floats | None = None) -> Floats:
    """Give each value the quantile at its rank within its own sample. Ties share a rank, and gaps stay gaps.

    The rank is among the sample's `values`, or among its values of other genes.
    """
    mapped = np.full(values.shape, np.nan, np.float32)
    for row, (own, others) in enumerate(zip(values, np.sort(values if among is None else among, axis=1), strict=True)):
        others = others[: np.count_nonzero(~np.isnan(others))]
        if len(others) > 1:
            # A search is several times as fast for values in order.
            order = own.argsort()[: np.count_nonzero(~np.isnan(own))]
            ranks = (others.searchsorted(own[order]) + others.searchsorted(own[order], "right") - 1) / 2
            mapped[row, order] = np.interp(ranks / (len(others) - 1), LEVELS, quantiles)
    return mapped
