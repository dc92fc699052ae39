"""What the witness genes say of a laboratory's samples, and of where they lie as a whole.

Each gene has its own offset on each platform, often larger than its difference between groups. Offsets do not follow
that difference, so they average out over some hundreds of genes.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.core.errors import InputError
from markerloom.engine.models.laboratory import LEAST_RANKED, quartiles
from markerloom.engine.models.portability import (
    FEWEST_WITNESSES,
    Witnesses,
    floored_variances,
    most_telling,
    voter_count,
)
from markerloom.engine.models.ranks import by_rank, mean_quantiles, quantiles_among
from markerloom.engine.models.suitability import usual_range
from markerloom.engine.preparation.features import Gene, match_genes

# How far the training samples' axes are trusted to be those of another laboratory's noise.
_TRUST_IN_AXES = 0.3
# In gaps between two groups: the error of a cohort's position that no number of genes removes, and the least noise
# in a sample's score.
_POSITION_ERROR, _LEAST_NOISE = 0.15, 0.1
# In doublings. Normalised samples share their quartiles, but a later batch need not.
_LEAST_MARGIN = 0.5
_LEAST_LIKENESS, _MOST_GAPS, _AT_THE_FLOOR = 0.1, 0.2, 0.9


@dataclass(frozen=True)
class WitnessScores:
    """Scores have one dimension fewer than there are groups, and the training samples' noise in each is 1.

    Attributes:
        genes, own_quantiles, training_quantiles, ranges, places: As in a `Vote`.
        weights: From the voting genes, less their means, to the scores.
        scores: The samples', which have a mean of 0.
        corners: The groups' scores in training, which have a mean of 0.
        position: The laboratory's mean profile among those corners, with the covariance of its `position_error`.
        variation: Where the genes' variances place the laboratory among the corners. No offset can move it.
        likeness: The correlation of the genes' levels there with those in training.
        reliability: The share of the corners' distances that new samples can be expected to keep.
    """

    genes: list[Gene]
    own_quantiles: Floats
    training_quantiles: Floats
    ranges: list[tuple[float, float]]
    places: Ints
    weights: Floats
    scores: Floats
    corners: Floats
    position: Floats
    position_error: Floats
    variation: Floats
    likeness: float
    reliability: float

    @classmethod
    def of(cls, witnesses: Witnesses, x: pd.DataFrame, symbols: pd.Series) -> WitnessScores:
        values = match_genes(x, symbols, witnesses.genes)
        shared = _measured(values)
        values = values[:, shared][np.isnan(values[:, shared]).mean(axis=1) <= 1 - LEAST_RANKED]
        all_means = np.array(witnesses.levels.means)
        means, levels = all_means[:, shared], all_means.mean(axis=0)[shared]
        quantiles = quantiles_among(np.array(witnesses.quantiles), all_means.mean(axis=0), levels)
        mapped = by_rank(values, quantiles)
        profile = np.nanmean(mapped, axis=0, dtype=float)
        likeness = np.corrcoef(levels, profile)[0, 1] if profile.std() > 1e-4 * levels.std() else 0
        if _is_centred(x) or not likeness >= max(_LEAST_LIKENESS, 3 / np.sqrt(len(shared))):
            raise InputError(
                "These samples' genes do not keep their usual levels, as when each gene has been centred. "
                "The mix of the samples then cannot be told. Give the values from before centring."
            )

        scales = np.array(witnesses.levels.scales)[:, shared]
        variances, variation = floored_variances(scales), _variation(means, scales, np.nanstd(mapped, axis=0))
        places = most_telling(means, variances, voter_count(int((shared < witnesses.telling).sum()), len(shared)))
        axes = np.reshape(witnesses.axes, (-1, len(witnesses.genes)))[:, shared[places]].T
        gaps, variances, trusted = (means[1:] - means[0]).T[places], variances[places], _TRUST_IN_AXES**0.5 * axes
        weights = _least_squares_weights(gaps, variances, trusted)
        # Every two groups lie one gap apart, so this is an equal variance along each such line.
        even = 2 * (np.eye(len(means) - 1) - 1 / len(means))
        own = np.maximum(variances - np.square(axes).sum(axis=1), variances / 6)
        noise = (weights.T * own) @ weights + weights.T @ axes @ axes.T @ weights + _LEAST_NOISE**2 * even
        whiten = np.linalg.cholesky(np.linalg.inv(noise))

        # A platform also shifts and squeezes all levels, which must not move the position.
        offsets = levels.var() * (1 - likeness**2)
        trend = 100 * np.column_stack([np.ones(len(levels)), (levels - levels.mean()) / levels.std()])[places]
        placing = _least_squares_weights(gaps, offsets + variances, np.hstack([trusted, trend]))
        corners = np.vstack([np.zeros(gaps.shape[1]), np.eye(gaps.shape[1])])
        return cls(
            genes=[witnesses.genes[g].model_copy(update={"mean": m}) for g, m in zip(shared, profile, strict=True)],
            own_quantiles=mean_quantiles(np.where(np.isnan(values), np.nanmean(values, axis=0), values)),
            training_quantiles=quantiles,
            ranges=[(centre, max(margin, _LEAST_MARGIN)) for centre, margin in map(usual_range, quartiles(values).T)],
            places=places,
            weights=weights @ whiten,
            scores=np.nan_to_num(mapped - profile)[:, places] @ weights @ whiten,
            corners=(corners - corners.mean(axis=0)) @ whiten,
            position=(profile - levels)[places] @ placing @ whiten,
            position_error=whiten.T @ (offsets * placing.T @ placing + _POSITION_ERROR**2 * even) @ whiten,
            variation=variation @ whiten,
            likeness=float(likeness),
            reliability=witnesses.reliability,
        )


def _is_centred(x: pd.DataFrame) -> bool:
    """Tell whether the features' means differ by little more than sampling alone would make them."""
    some = x.iloc[:, :: 1 + x.shape[1] // 2000]
    return bool(some.mean().std() < some.std().median() * (0.2 + 1.3 / np.sqrt(len(x))))


def _measured(values: Floats) -> Ints:
    """Return the genes that most samples have, and that rise above the floor of detection in some."""
    at_floor = (values <= np.fmin.reduce(values, axis=None)).mean(axis=0)
    shared = np.flatnonzero((np.isnan(values).mean(axis=0) <= _MOST_GAPS) & (at_floor < _AT_THE_FLOOR))
    if len(shared) < FEWEST_WITNESSES:
        raise InputError(
            f"These samples measure {len(shared)} of the panel's witness genes, and it takes {FEWEST_WITNESSES} to "
            "learn a laboratory without labels. Give whole profiles, with a probe map if they need one, or give "
            "samples of known class."
        )
    return shared


def _variation(means: Floats, scales: Floats, observed: Floats) -> Floats:
    """Regress the genes' log variances on how those differ between the first group and each other one."""
    floored = floored_variances(scales)
    logs, levels = np.log(np.square(scales) + floored - np.square(scales).mean(axis=0)), means.mean(axis=0)
    others = [np.log1p(means.var(axis=0) / floored), logs.mean(axis=0), levels**0, levels, levels**2]
    design = np.column_stack([*(logs[1:] - logs[0]), *others])
    return np.linalg.lstsq(design, np.log(floored_variances(observed[None])))[0][: len(means) - 1]


def _least_squares_weights(gaps: Floats, variances: Floats, axes: Floats) -> Floats:
    """Return the weights that read each gap as 1 and the others as 0, with the least noise.

    The genes' covariance is their own `variances`, plus the products of the `axes`.
    """
    solved = np.linalg.solve(np.diag(variances) + axes @ axes.T, gaps)
    return solved @ np.linalg.pinv(gaps.T @ solved)
