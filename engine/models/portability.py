"""What a panel carries so that it can learn another laboratory from unlabelled samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel, PositiveFloat, PositiveInt
from scipy.special import chdtrc

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.knowledge.tissues import Tissues
from markerloom.engine.models.ranks import LEVELS, by_rank, mean_quantiles
from markerloom.engine.models.resemblance import PATIENTS_FOR_AN_AXIS
from markerloom.engine.outcomes.base import Groups
from markerloom.engine.preparation.features import Gene
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.correlation import class_means, take_turns

# Another platform may measure only a tenth of the genes, so a panel carries many more than it will use.
MOST_WITNESSES, FEWEST_WITNESSES, MOST_STAND_INS = 5000, 100, 200
LEAST_CORRELATION = 0.3
_FEWEST_VOTERS, _MOST_VOTERS, _FALSE_DISCOVERIES = 20, 400, 0.3
_STAND_INS_IN_ALL, _AXES, _MOST_OF_A_GROUP, _BORROWED, _PARTS = 8000, 10, 200, 3, 5
# A gene that lies at the floor of detection in this share of samples has no level to compare.
_AT_THE_FLOOR = 0.6


class GroupLevels(BaseModel, frozen=True, allow_inf_nan=False):
    """Some genes' means and standard deviations, shaped (groups, genes)."""

    means: list[list[float]]
    scales: list[list[float]]

    @classmethod
    def fit(cls, values: Floats, labels: Ints) -> GroupLevels:
        means = class_means(values, labels)
        variances, sizes = class_means(np.square(values - means[labels]), labels), np.bincount(labels)[:, None]
        # A small group borrows from the others.
        scales = np.sqrt((sizes * variances + _BORROWED * variances.mean(axis=0)) / (sizes - 1 + _BORROWED))
        return cls(means=_rounded(means), scales=_rounded(scales))

    def fits(self, groups: int, genes: int) -> bool:
        return np.shape(self.means) == np.shape(self.scales) == (groups, genes)


class Witnesses(BaseModel, frozen=True, allow_inf_nan=False):
    """The genes that differ most between the groups, with each training sample mapped by rank onto `quantiles`.

    `axes` are the leading directions in which they vary together within a group, each one standard deviation long.
    The genes come best first. The first `telling` of them stand above chance, and `reliability` is the share of their
    differences that held-out patients keep.
    """

    genes: list[Gene]
    quantiles: list[float]
    levels: GroupLevels
    axes: list[list[float]]
    telling: PositiveInt
    reliability: PositiveFloat

    @classmethod
    def fit(cls, training: TrainingData, pool: Ints, labels: Ints) -> Witnesses | None:
        """Choose them among the `pool`; None where it holds too few."""
        members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        rows = np.concatenate([each[:: 1 + (len(each) - 1) // _MOST_OF_A_GROUP] for each in members])
        values, labels = training.values[rows].take(pool, axis=1), labels[rows]
        is_detected = (values <= values.min(initial=np.inf)).mean(axis=0) < _AT_THE_FLOOR
        if is_detected.sum() < FEWEST_WITNESSES:
            return None
        values, pool = values[:, is_detected], pool[is_detected]
        levelled = values - values.mean(axis=1, keepdims=True)
        means = class_means(levelled, labels)
        chosen = most_telling(
            means, floored_variances((levelled - means[labels]).std(axis=0, keepdims=True)), MOST_WITNESSES
        )
        quantiles = mean_quantiles(values := values.take(chosen, axis=1))
        levels = GroupLevels.fit(mapped := by_rank(values, quantiles), labels)

        scales = np.sqrt(floored_variances(np.array(levels.scales)))
        weights = np.sqrt(len(members) * np.bincount(labels)[labels, None])
        within = (mapped - np.array(levels.means)[labels]) / weights
        count = min(_AXES, len(np.unique(training.patients[rows])) // PATIENTS_FOR_AN_AXIS)
        vectors = np.linalg.eigh((within / scales) @ (within / scales).T)[1][:, ::-1][:, :count]
        genes = [training.gene(index) for index in pool[chosen]]
        telling = _count_above_chance(np.array(levels.means) / scales, np.bincount(labels), len(pool))
        reliability = _reliability(mapped / scales, labels, training.patients[rows], telling)
        return cls(
            genes=genes,
            quantiles=_rounded(quantiles),
            levels=levels,
            axes=_rounded(vectors.T @ within),
            telling=telling,
            reliability=reliability,
        )


class Portability(BaseModel, frozen=True, allow_inf_nan=False):
    """The witnesses, the stand-ins and the tissue of a panel's training samples.

    Attributes:
        groups: The classes or, for another outcome, the samples that the genes score below and above the average.
        levels: Those of the profile's genes, followed by its landmarks.
        stand_ins: For each gene of the panel, the genes that follow it best, with their correlations.
    """

    groups: list[str]
    levels: GroupLevels
    stand_ins: dict[str, dict[str, float]]
    witnesses: Witnesses | None
    tissues: Tissues | None

    @classmethod
    def fit(
        cls, training: TrainingData, groups: Groups, genes: Sequence[Gene], landmarks: Sequence[Gene]
    ) -> Portability:
        own, marks = (training.positions([gene.name for gene in each]) for each in (genes, landmarks))
        pool = training.portable_genes()
        return cls(
            groups=list(map(str, groups.names)),
            levels=GroupLevels.fit(training.values.take(np.r_[own, marks], axis=1), groups.labels),
            stand_ins=_stand_ins(training, own, np.setdiff1d(pool, own)),
            witnesses=Witnesses.fit(training, pool, groups.labels),
            tissues=Tissues.of(pd.Series(training.means, training.names)),
        )

    def fits(self, genes: int) -> bool:
        """Tell whether every part has the size that this many genes and landmarks need."""
        if not self.levels.fits(len(self.groups), genes):
            return False
        return not (witnesses := self.witnesses) or (
            witnesses.levels.fits(len(self.groups), len(witnesses.genes))
            and len(witnesses.quantiles) == len(LEVELS)
            and all(len(axis) == len(witnesses.genes) for axis in witnesses.axes)
        )


def floored_variances(scales: Floats) -> Floats:
    """Return the genes' variances over all groups, with the smallest raised lest every change in them look large."""
    variances = np.square(scales).mean(axis=0)
    return variances + max(0.2 * np.median(variances), 1e-6)


def most_telling(means: Floats, variances: Floats, count: int) -> Ints:
    """Return the genes that each group raises and lowers most, taking turns among the groups."""
    contrasts = ((means - means.mean(axis=0)) / np.sqrt(variances)).T
    return take_turns(np.hstack([contrasts, -contrasts]), count)


def voter_count(telling: int, genes: int) -> int:
    """Return how many witnesses vote. Genes that do not stand above chance would only add noise."""
    return min(max(telling, _FEWEST_VOTERS), _MOST_VOTERS, genes // 2)


def _count_above_chance(means: Floats, sizes: Ints, tested: int) -> int:
    """Count the genes whose standardised group means differ, by the rule of Benjamini and Hochberg."""
    p = np.sort(chdtrc(len(sizes) - 1, sizes @ np.square(means - sizes @ means / sizes.sum())))
    return 1 + int(np.flatnonzero(p <= _FALSE_DISCOVERIES * np.arange(1, len(p) + 1) / tested).max(initial=0))


def _reliability(standardised: Floats, labels: Ints, patients: Ints, telling: int) -> float:
    """Regress held-out samples on their groups' differences, among voters that were chosen without them."""
    kept, claimed, parts = 0.0, 1e-9, pd.factorize(patients)[0] % _PARTS
    for is_held_out in (parts == part for part in range(_PARTS)):
        if len(np.unique(labels[~is_held_out])) > labels.max():
            means = class_means(standardised[~is_held_out], labels[~is_held_out])
            voters = most_telling(means, np.ones(means.shape[1]), voter_count(telling, means.shape[1]))
            centre, weights = means.mean(axis=0)[voters], 1 / np.bincount(labels)[labels[is_held_out]]
            expected = means[np.ix_(labels[is_held_out], voters)] - centre
            kept += weights @ (expected * (standardised[np.ix_(is_held_out, voters)] - centre)).sum(axis=1)
            claimed += weights @ np.square(expected).sum(axis=1)
    return float(np.clip(kept / claimed, 0.05, 1).round(3))


def _stand_ins(training: TrainingData, own: Ints, others: Ints) -> dict[str, dict[str, float]]:
    count, samples = min(MOST_STAND_INS, _STAND_INS_IN_ALL // len(own)), len(training.values)
    correlations = (training.standardised[:, own].T @ training.standardised)[:, others] / samples
    # Among thousands of genes, some reach three and a half standard errors by chance.
    least = max(LEAST_CORRELATION, np.tanh(3.5 / np.sqrt(max(samples - 3, 1))))
    return {
        name: {
            training.names[others[place]]: round(float(row[place]), 3)
            for place in np.argsort(-np.abs(row), kind="stable")[:count]
            if abs(row[place]) >= least
        }
        for name, row in zip(training.names[own], correlations, strict=True)
    }


def _rounded(values: Floats) -> list:
    return values.astype(float).round(3).tolist()
