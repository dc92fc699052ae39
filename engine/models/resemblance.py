"""Whether a sample's whole profile is of the training samples' kind, whatever its scale.

Samples are mapped by rank onto the training samples' mean quantiles, so only the order of their genes counts.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
from pydantic import BaseModel

from markerloom.engine.core.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.models.ranks import LEVELS, by_rank, mean_quantiles, quantiles_among

FEWEST_GENES, FEWEST_PATIENTS = 100, 10
MOST_AXES, PATIENTS_FOR_AN_AXIS = 20, 5
# The shares of the training kind that are given up to refuse other tissues, related diseases, and left-out kinds.
SPARED, SPARED_FOR_RELATIVES, SPARED_FOR_KINDS = 0.03, 0.025, 0.01
_MOST_SAMPLES, _PARTS = 400, 5
_TAIL = 0.97
# Where the training samples have no outliers, fewer of them need be given up.
_LEAST_DEVIATIONS = 2.6
# A laboratory's first samples are often of one batch, so the margins there are wider, and most where those are few.
_ROOM_BY_PATIENTS = (30, 100), (1.5, 1.15)
_ROOM_ALONG_AXES, _KIND_DEVIATIONS = 1.3, 3

UNLIKE = "its profile is unlike the training samples', as with another tissue or platform"
FAR_OUT = "some of its genes lie far from the training samples', as with another tissue"
AMONG_OUTLIERS = "its profile is near the limit, and many of this file's samples are of another kind"
# Where so many of a file's samples are outliers, and this share of them, the others get this part of the margin.
_MANY_OUTLIERS, _SHARE_OF_OUTLIERS, _MARGIN_AMONG_OUTLIERS = 5, 1 / 3, 0.6
_FAULTS = np.array([UNLIKE, FAR_OUT, UNLIKE], object)


@dataclass(frozen=True)
class Space:
    """The rank-mapped training profiles: each gene's usual and highest levels, and their principal axes."""

    quantiles: Floats
    means: Floats
    scales: Floats
    highs: Floats
    axes: Floats
    axis_scales: Floats
    residual_scales: Floats

    @classmethod
    def fit(cls, mapped: Floats, quantiles: Floats, patients: int) -> Space:
        means, scales = mapped.mean(axis=0), _floored(mapped.std(axis=0))
        highs = _between_rows(np.sort(mapped, axis=0), _TAIL)
        scores = (mapped - means) / scales
        variances, vectors = np.linalg.eigh((scores @ scores.T).astype(float))
        leading = slice(None, -1 - max(1, min(MOST_AXES, patients // PATIENTS_FOR_AN_AXIS)), -1)
        roots = np.sqrt(variances[leading].clip(1e-6))
        axes = (vectors[:, leading] / roots).T.astype(scores.dtype) @ scores
        residuals = _floored(scales * (scores - scores @ axes.T @ axes).std(axis=0))
        return cls(quantiles, means, scales, highs, axes, roots / np.sqrt(len(mapped)), residuals)

    def mapped(self, values: Floats, present: Flags) -> Floats:
        """Map samples by rank onto the training quantiles.

        `values` holds the `present` genes only, which may be higher or lower than the genes as a whole.
        """
        return by_rank(values, quantiles_among(self.quantiles, self.means, self.means[present]))

    def outlier_scores(self, mapped: Floats, present: Flags) -> Floats:
        """Samples by three measures: the distance from the axes, genes above their range, and the distance within."""
        scores, axes = (mapped - self.means[present]) / self.scales[present], self.axes[:, present]
        # The ridge keeps a sample with few of the genes from being fitted exactly.
        places = np.linalg.solve(axes @ axes.T + np.diag(0.5 / self.axis_scales**2), axes @ scores.T).T
        # Not gene by gene: what makes a tissue is a few large departures, and noise is many small ones.
        residuals = (scores - places @ axes) * self.scales[present] / _size(self.residual_scales[present])
        count = max(5, present.sum() // 100)
        above = np.partition(mapped - self.highs[present], -count, axis=1)[:, -count:].clip(0).mean(axis=1)
        return np.column_stack([_size(residuals), above, _size(places / self.axis_scales)])


class LeftOutKind(BaseModel, frozen=True, allow_inf_nan=False):
    """A kind of sample that the run left out, as a direction among the standardised genes and a limit along it."""

    name: str
    weights: list[float]
    limit: float

    def along(self, space: Space, mapped: Floats, present: Flags) -> Floats:
        """Return how far these samples lie in the kind's direction, as if they had all the genes."""
        weights, scores = np.array(self.weights), (mapped - space.means[present]) / space.scales[present]
        return scores @ weights[present] * (weights @ weights) / max(np.square(weights[present]).sum(), 1e-12)


class Resemblance(BaseModel, frozen=True, allow_inf_nan=False):
    """A `Space` over the panel's landmarks, with the usual value of each measure and the margin allowed above it."""

    quantiles: list[float]
    means: list[float]
    scales: list[float]
    highs: list[float]
    axes: list[list[float]]
    axis_scales: list[float]
    residual_scales: list[float]
    centres: list[float]
    margins: list[float]
    left_out: list[LeftOutKind]

    @classmethod
    def fit(
        cls, values: Floats, patients: Ints, left_out: Mapping[str, Floats], fewest: int = FEWEST_PATIENTS
    ) -> Resemblance | None:
        """Fit to the landmarks of the training samples and of each left-out kind; None where there are too few."""
        step = 1 + (len(values) - 1) // _MOST_SAMPLES
        values, patients = values[::step], pd.factorize(patients[::step])[0]
        count, everything = int(patients.max()) + 1, np.ones(values.shape[1], bool)
        if values.shape[1] < FEWEST_GENES or count < fewest:
            return None
        quantiles = mean_quantiles(values)
        mapped, parts = by_rank(values, quantiles), patients % _PARTS
        held_out = np.vstack(
            [
                Space.fit(mapped[parts != part], quantiles, count).outlier_scores(mapped[parts == part], everything)
                for part in range(_PARTS)
            ]
        )
        space, centres = Space.fit(mapped, quantiles, count), np.median(held_out, axis=0)
        units = (np.quantile(held_out, _TAIL, axis=0) - centres).clip(1e-3)
        reach = np.array(
            [
                np.quantile(excess, min(1, (1 - spared) * (1 + 1 / count))).clip(1e-3)
                for excess, spared in zip(
                    _joint((held_out - centres) / units).T, (SPARED, SPARED, SPARED_FOR_RELATIVES), strict=True
                )
            ]
        )
        # Axes from more samples hold more of a new one, which matters where the samples are few.
        reach[-1] *= 1 + 8 / count
        deviations = 1.4826 * np.median(np.abs(held_out - centres), axis=0)
        own, *others = ((each - space.means) / space.scales for each in [mapped, *_ranked(left_out, quantiles)])
        kinds = [
            _told_apart(name, own, other, SPARED_FOR_KINDS / len(others))
            for name, other in zip(left_out, others, strict=True)
        ]
        return cls(
            **{name: part.astype(float).round(4).tolist() for name, part in vars(space).items()},
            centres=centres.tolist(),
            margins=np.maximum(units * reach, _LEAST_DEVIATIONS * deviations).tolist(),
            left_out=list(filter(None, kinds)),
        )

    def fits(self, genes: int) -> bool:
        """Whether every part has the size that this many landmarks need, and no scale is zero."""
        by_gene = [self.means, self.scales, self.highs, self.residual_scales, *self.axes]
        return (
            all(len(part) == genes for part in [*by_gene, *(kind.weights for kind in self.left_out)])
            and (len(self.quantiles), len(self.axis_scales)) == (len(LEVELS), len(self.axes))
            and len(self.centres) == len(self.margins) == len(_FAULTS)
            and min(*self.scales, *self.residual_scales, *self.axis_scales) > 0
        )

    def faults(self, values: Floats, alone: bool) -> Texts:
        """Say of each sample's landmarks, which may have gaps, why it is not of the training kind; else nothing.

        Unless each is judged `alone`, the limits are stricter in a file with many outliers.
        """
        faults, space = np.full(len(values), "", object), self._space()
        farthest = np.zeros(len(values))
        for rows, present, mapped in _by_genes_present(space, values):
            # Fewer genes give a noisier figure.
            room = np.array(self.margins) * (1 + 3 * (present.sum() ** -0.5 - len(present) ** -0.5))
            excess = (space.outlier_scores(mapped, present) - self.centres) / room
            farthest[rows] = _joint(excess).max(axis=1)
            faults[rows] = np.where(farthest[rows] > 1, _FAULTS[excess.argmax(axis=1)], "")
            for kind in self.left_out:
                resembles = kind.along(space, mapped, present) > kind.limit
                faults[rows[resembles]] = f"it resembles samples that the run left out ({kind.name})"
        if not alone and (farthest > 1).sum() >= max(_MANY_OUTLIERS, _SHARE_OF_OUTLIERS * len(values)):
            faults[(faults == "") & (farthest > _MARGIN_AMONG_OUTLIERS)] = AMONG_OUTLIERS
        return faults

    def for_laboratory(self, values: Floats, patients: Ints, measured: Flags) -> Resemblance | None:
        """Fit anew to a laboratory's samples, which have the `measured` landmarks, and keep the left-out kinds."""
        if (fitted := Resemblance.fit(values, patients, {}, _PARTS)) is None:
            return None
        old, new, kinds = self._space(), fitted._space(), []
        mapped = by_rank(values, new.quantiles)
        for kind in self.left_out:
            weights = np.array(kind.weights)
            own = (
                weights[measured]
                / old.scales[measured]
                * (weights @ weights)
                / (weights**2)[measured].sum().clip(1e-12)
            )
            along = (mapped - new.means) @ own
            # The user vouches for these samples, and another platform is noisier along the same direction.
            usual = np.median(along) + _KIND_DEVIATIONS * 1.4826 * np.median(np.abs(along - np.median(along)))
            kinds.append(LeftOutKind(name=kind.name, weights=(own * new.scales).tolist(), limit=max(kind.limit, usual)))
        margins = np.array(fitted.margins) * np.interp(len(np.unique(patients)), *_ROOM_BY_PATIENTS)
        # These very samples will be called, and they lie farther along the axes that they shaped.
        within = new.outlier_scores(mapped, np.ones(mapped.shape[1], bool))[:, -1]
        margins[-1] = max(margins[-1], _ROOM_ALONG_AXES * (np.quantile(within, _TAIL) - fitted.centres[-1]))
        return fitted.model_copy(update={"margins": margins.tolist(), "left_out": kinds})

    def _space(self) -> Space:
        return Space(*(np.array(getattr(self, part.name)) for part in fields(Space)))


def _joint(excess: Floats) -> Floats:
    """Return the three measures as their limits see them.

    The first two measures share one limit, as another tissue raises both. A related disease raises the third.
    """
    both = np.hypot(*excess[:, :2].clip(0).T)
    return np.column_stack([both, both, excess[:, 2]])


def _size(values: Floats) -> Floats:
    return np.sqrt(np.square(values).mean(axis=-1))


def _by_genes_present(space: Space, values: Floats) -> Iterator[tuple[Ints, Flags, Floats]]:
    """The rows that have the same genes, those genes, and their mapped values. Rows with too few are passed over."""
    patterns = pd.factorize(np.array([np.packbits(row).tobytes() for row in np.isnan(values)], object))[0]
    for pattern in np.unique(patterns):
        rows = np.flatnonzero(patterns == pattern)
        if (present := ~np.isnan(values[rows[0]])).sum() >= FEWEST_GENES:
            yield rows, present, space.mapped(values[np.ix_(rows, present)], present)


def _ranked(kinds: Mapping[str, Floats], quantiles: Floats) -> list[Floats]:
    return [by_rank(values[:: 1 + (len(values) - 1) // _MOST_SAMPLES], quantiles) for values in kinds.values()]


def _told_apart(name: str, own: Floats, other: Floats, spared: float) -> LeftOutKind | None:
    """A ridge regression between the two, judged by leaving each sample out. None if most look like the own kind."""
    x, is_other = np.vstack([own, other]).astype(float), np.arange(len(own) + len(other)) >= len(own)
    gram = x @ x.T
    inverse = np.linalg.inv(gram + np.diag(np.where(is_other, len(other) / len(own), 1).clip(max=1) * x.shape[1]))
    duals = inverse @ is_other
    left_out = is_other - duals / np.diag(inverse)
    highest_own = np.quantile(left_out[~is_other], 1 - spared)
    limit = max(highest_own, (highest_own + np.quantile(left_out[is_other], 0.02)) / 2)
    if (left_out[is_other] > limit).mean() < 0.5:
        return None
    return LeftOutKind(name=name, weights=(duals @ x).round(7).tolist(), limit=limit)


def _between_rows(ordered: Floats, level: float) -> Floats:
    row, share = divmod(level * (len(ordered) - 1), 1)
    return ordered[int(row)] * (1 - share) + ordered[int(row) + 1] * share


def _floored(scales: Floats) -> Floats:
    """Raise the smallest scales, as genes that barely move would make every small change look huge."""
    return np.hypot(scales, max(0.3 * np.median(scales), 1e-3))
