"""How one sample changes a reference correlation, and how large a change chance explains.

The formulas use operators only, so NumPy arrays and torch tensors share them.
"""

from functools import cache
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri

from markerloom.engine.core.arrays import Floats

Test = Literal["calibrated", "published"]

_CORRELATIONS = (0, 0.5, 0.8, 0.99)
_DRAWS = 300_000


def deviations(values: Any, means: Any, roots: Any, size: int, sign: Any = 1) -> Any:
    """u = sqrt(n / (n + 1)) (x - mean) / sqrt(sum of squares), for a reference of n samples.

    `sign` is -1 for a sample that is itself in the reference. It is then taken out instead of added, which measures
    it against the other n - 1, just as a new sample is measured against samples other than itself.
    """
    u = values - means
    u *= (size / (size + sign)) ** 0.5 / roots
    return u


def factors(u: Any, sign: Any = 1) -> tuple[Any, Any]:
    """One gene's two factors in the update, computed once however many edges the gene has."""
    shrink = 1 / (1 + sign * u * u).clip(1e-6) ** 0.5
    return shrink, u * shrink


def correlation_change(r: Any, first: tuple[Any, Any], second: tuple[Any, Any], sign: Any = None) -> Any:
    """(r + u_i u_j) / sqrt((1 + u_i^2) (1 + u_j^2)) - r, from the two genes' `factors`."""
    change = first[0] * second[0]
    change -= 1
    change *= r
    if sign is not None:
        change *= sign
    change += first[1] * second[1]
    return change


def change_cutoff(r: Floats, size: int, alpha: float, test: Test, conditioned: int = 0) -> Floats:
    """The smallest significant |change| for correlations `r`, which are partial if `conditioned` is 1."""
    if test == "published":
        critical = -ndtri(alpha)
    else:
        critical = np.interp(np.abs(r), _CORRELATIONS, _critical_values(size, alpha, conditioned))
    return critical * (1 - np.square(r)) / (size - 1)


@cache
def _critical_values(size: int, alpha: float, conditioned: int) -> Floats:
    """The null quantile of |z| = |change| (n - 1) / (1 - r^2) at each of `_CORRELATIONS`, for Gaussian genes.

    The reference's sums of squares are drawn directly, by Bartlett's decomposition, with a fixed seed.
    """
    rng, degrees = np.random.default_rng(0), size - 1 - conditioned
    diagonal = np.sqrt(rng.chisquare([[degrees], [degrees - 1]], (2, _DRAWS)))
    below, *sample = rng.standard_normal((3, _DRAWS))
    # A residual is noisier for a sample that is far out on the conditioning gene.
    leverage = np.sqrt(1 + conditioned * rng.standard_t(size - 1, _DRAWS) ** 2 / (size - 1))
    critical = []
    for correlation in _CORRELATIONS:
        rest = np.sqrt(1 - correlation**2)
        shared = correlation * diagonal[0] + rest * below
        root = np.hypot(shared, rest * diagonal[1])
        u = sample[0] / diagonal[0], (correlation * sample[0] + rest * sample[1]) / root
        r = shared / root
        change = correlation_change(r, factors(u[0] * leverage), factors(u[1] * leverage))
        critical.append(np.quantile(np.abs(change) * (size - 1) / (1 - r * r), 1 - alpha))
    return np.array(critical)
