"""The scale that a file's samples share, where it holds too few genes for any one sample to show it."""

import numpy as np
from scipy.special import logsumexp

from markerloom.engine.core.arrays import Floats
from markerloom.engine.models.suitability import Profile

FEWEST_SAMPLES = 5
# Twice the log-likelihood that another scale must gain. It grows with the samples, as no real class is Gaussian.
EVIDENCE, EVIDENCE_EACH = 10, 0.5
# From a base-2 logarithm taken for a base-10 one, to the reverse.
_FACTORS = np.geomspace(0.25, 4, 33)
_OFFSETS = np.linspace(-2, 2, 41)


def on_likeliest_scale(profile: Profile, values: Floats) -> Floats:
    """The panel genes' values under the one factor and shift that fit the classes best, if that is clearly better."""
    measured = ~np.isnan(values).all(axis=0)
    whole = values[:, measured][~np.isnan(values[:, measured]).any(axis=1)]
    if len(whole) < FEWEST_SAMPLES or not whole.size:
        return values
    means, covariance = np.array(profile.class_means)[:, measured], np.array(profile.covariance)[measured][:, measured]
    whiten = np.linalg.cholesky(np.linalg.inv(covariance))
    samples = whole @ whiten

    def misfits(factor: float, shifts: Floats) -> Floats:
        """Minus twice the log-likelihood for each shift, with all classes equally likely."""
        centres = (means - shifts[:, None, None]) @ whiten
        distances = np.square(centres).sum(axis=2)[..., None] - 2 * factor * centres @ samples.T
        own = factor**2 * np.square(samples).sum() - 2 * whole.size * np.log(factor)
        return own - 2 * logsumexp(-distances / 2, axis=1).sum(axis=1)

    spread = np.sqrt((means.var(axis=0) + np.diag(covariance)).mean())
    shifts = means.mean() - _FACTORS[:, None] * whole.mean() + spread * _OFFSETS
    grid = np.array([misfits(factor, row) for factor, row in zip(_FACTORS, shifts, strict=True)])
    if misfits(1, np.zeros(1))[0] - grid.min() < EVIDENCE + EVIDENCE_EACH * len(whole):
        return values
    best = np.unravel_index(grid.argmin(), grid.shape)
    return _FACTORS[best[0]] * values + shifts[best]
