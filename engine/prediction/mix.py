"""The mix of groups among a laboratory's unlabelled samples, which may be one group alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from markerloom.engine.core.arrays import Floats
from markerloom.engine.core.errors import InputError
from markerloom.engine.prediction.witness_scores import WitnessScores

DRAWS, _MOST_SAMPLES, _KEPT_DRAWS = 8192, 150, 200
# The means of a normal distribution's halves, in standard deviations.
HALVES_APART = np.sqrt(8 / np.pi)
# No real class has a textbook shape, so the shape of more samples than this counts for no more.
_SHAPE_SAMPLES = 50
_FREEDOM, _LEAST_SHARE = 4, 1e-3
# Beforehand, this share of cohorts are of one class alone, and the rest follow a Dirichlet distribution.
_ALONE, _EVENNESS = 0.2, 0.7
# Another platform keeps about this share of the gap between groups. The spreads are those of logarithms.
_GAP, _GAP_SPREAD, _SEPARATION_SPREAD = 0.75, 0.5, 0.4
# Another platform keeps about this share of what tells the groups' variances apart, give or take the second.
_VARIATION, _VARIATION_ERROR = 0.25, 0.1
# A mix is not believed if the gap is under so many errors of the position, and under so many deviations of a sample.
# Nor is it if some share has more than this standard error.
_LEAST_RESOLUTION, _CLEAR_SEPARATION, _MOST_DOUBT = 2, 3.5, 0.27
# How far a cohort's mean score is expected to lie from the training cohort's, in gaps between the two halves.
_SHIFT = 0.5
# The usual correlation between the witnesses' score and a panel's.
_FOLLOWING = 0.8
# Under this likeness the values are ratios, whose reference sample moves the position by an unknown amount.
_LEVELS_LIKENESS, _BIAS_OF_RATIOS = 0.45, 2


@dataclass(frozen=True)
class Mix:
    """The groups' `shares` and their `centres` among the scores, with the variance of a sample's `noise`.

    `doubt` is the variance of the point between the centres.
    """

    shares: Floats
    centres: Floats
    noise: float
    doubt: float

    @property
    def gap(self) -> float:
        return _gap(self.centres)

    def discriminant(self) -> tuple[Floats, Floats]:
        """Return each group's weights on the scores and its intercept, with all groups equally likely.

        They are made less sure by the doubt, as in MacKay (1992).
        """
        variance = self.noise * np.sqrt(1 + np.pi / 8 * self.doubt * (self.gap / self.noise) ** 2)
        return self.centres / variance, -np.square(self.centres).sum(axis=1) / (2 * variance)


def mix_of_classes(evidence: WitnessScores) -> Mix:
    """Weigh many drawn mixes by how well they explain the scores, the cohort's position and its genes' variances."""
    rng, (classes, dimensions), scores = np.random.default_rng(0), evidence.corners.shape, evidence.scores
    counted = min(len(scores), _SHAPE_SAMPLES)
    shares, alone = rng.dirichlet(np.full(classes, _EVENNESS), DRAWS), round(_ALONE * DRAWS)
    shares[:alone] = np.eye(classes)[np.arange(alone) % classes]
    means, separations = shares @ evidence.corners, evidence.reliability * rng.lognormal(0, _SEPARATION_SPREAD, DRAWS)
    between = shares @ np.square(evidence.corners).sum(axis=1) - np.square(means).sum(axis=1)
    noises = scores.var(axis=0).sum() / (dimensions + separations**2 * between)
    noises *= rng.lognormal(0, 1.4 / np.sqrt(counted), DRAWS)
    gaps = np.sqrt(noises) * separations
    centres = gaps[:, None, None] * (evidence.corners - means[:, None])

    def joint(samples: Floats, draws: np.ndarray) -> Floats:
        """Return log densities shaped (classes, draws, samples)."""
        placed, spread = (
            centres[draws].swapaxes(0, 1),
            noises[draws, None] * (1 - 2 / _FREEDOM),
        )
        distances = np.square(placed).sum(axis=2)[..., None] - 2 * placed @ samples.T + np.square(samples).sum(axis=1)
        priors = np.log(shares[draws].T.clip(_LEAST_SHARE))[..., None]
        return priors - dimensions / 2 * np.log(spread) + _log_student(distances / spread, dimensions)

    ordered = scores[np.lexsort(scores.T)]
    spaced = ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), _MOST_SAMPLES)).round().astype(int)]
    misplaced = evidence.position - gaps[:, None] * means
    misplaced = (misplaced @ np.linalg.inv(evidence.position_error) * misplaced).sum(axis=1)
    # In gaps between two groups, as the corners of an even simplex.
    varied = (evidence.variation - _VARIATION * means) @ np.linalg.pinv(evidence.corners)
    varied = np.square(varied).sum(axis=1) / (2 * _VARIATION_ERROR**2 * (1 + 12 / len(scores)))
    weights = softmax(
        counted * np.log(np.exp(joint(spaced, np.arange(DRAWS))).sum(axis=0)).mean(axis=1)
        + _log_student(misplaced, dimensions)
        + _log_student(varied, dimensions)
        - np.square(np.log(gaps / (_GAP * evidence.reliability)) / _GAP_SPREAD) / 2
    )
    kept = weights.cumsum().searchsorted((np.arange(_KEPT_DRAWS) + 0.5) / _KEPT_DRAWS)
    mix = Mix(
        shares=softmax(joint(scores, kept), axis=0).mean(axis=(1, 2)),
        centres=centres[kept].mean(axis=0),
        noise=float(noises[kept].mean()),
        doubt=float(centres[kept].mean(axis=1).var(axis=0).mean()),
    )
    resolution = _GAP * evidence.reliability * _gap(evidence.corners) / np.diag(evidence.position_error).mean() ** 0.5
    is_blind = resolution < _LEAST_RESOLUTION and mix.gap < _CLEAR_SEPARATION * mix.noise**0.5
    if is_blind or shares[kept].std(axis=0).max() > _MOST_DOUBT:
        raise InputError(
            "These samples give too little evidence: the panel's witness genes cannot tell whether they are of one "
            "class or a mix. Give more samples, or recalibrate on samples of known class."
        )
    return mix


def mix_of_halves(evidence: WitnessScores) -> Mix:
    """Place a cohort along a score that has no classes, and so no shape to go by. Its shares may pass 0 and 1."""
    width, spread = np.ptp(evidence.corners), evidence.scores.var()
    gap = HALVES_APART * np.sqrt(spread)
    bias = _BIAS_OF_RATIOS * width * max(0, _LEVELS_LIKENESS - evidence.likeness)
    error = (evidence.position_error.item() + bias**2) / (_FOLLOWING * gap) ** 2
    trust = _SHIFT**2 / (_SHIFT**2 + error)
    shift = trust * evidence.position.item() / (_FOLLOWING * gap)
    centres = gap * (np.array([[-0.5], [0.5]]) - shift)
    return Mix(np.array([0.5 - shift, 0.5 + shift]), centres, spread - gap**2 / 4, trust * error * gap**2)


def _gap(centres: Floats) -> float:
    """Return the typical distance between two of these points."""
    return float(np.sqrt(2 * centres.var(axis=0, ddof=1).sum()))


def _log_student(squared: Floats, dimensions: int) -> Floats:
    return -(_FREEDOM + dimensions) / 2 * np.log1p(squared.clip(0) / _FREEDOM)
