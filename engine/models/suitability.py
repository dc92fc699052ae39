"""What the training samples looked like, to tell whether a new sample is one of their kind."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import chdtri

from markerloom.engine.core.arrays import Floats, Ints, Texts
from markerloom.engine.knowledge.genes import descriptions_in_any_species
from markerloom.engine.models.reference_genes import ReferenceGenes, offset_and_slope
from markerloom.engine.models.resemblance import FAR_OUT, UNLIKE, Resemblance
from markerloom.engine.preparation.features import Gene, training_means
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.correlation import class_means

LANDMARKS, FEWEST_LANDMARKS = 4000, 20
# So many of them are the most expressed genes, among which are those that make a tissue what it is.
HIGHEST_LANDMARKS = 1000
DEVIATIONS = 4.5
# How much better, in squared distance, another class on a shifted scale may fit before the call is withheld.
SHIFT_EVIDENCE = 3
# Markers are often far out in one patient, which is less of a worry once the whole profile has passed.
ROOM_FOR_OWN_KIND = 2

_PROFILE_FAULTS = {
    "level": "its values are shifted against the training samples'",
    "slope": "its values are on another scale than the training samples'",
    "misfit": UNLIKE,
    "extremes": FAR_OUT,
}


class Profile(BaseModel, frozen=True, allow_inf_nan=False):
    """The panel's genes by class, and landmark genes from the whole range of expression with their usual limits."""

    genes: list[Gene]
    class_means: list[list[float]]
    covariance: list[list[float]]
    distance_limit: float
    landmarks: list[Gene]
    landmark_scales: list[float]
    limits: dict[str, tuple[float, float]]
    reference: ReferenceGenes | None = None
    resemblance: Resemblance | None = None

    @classmethod
    def fit(cls, training: TrainingData, names: Sequence[str], left_out: Mapping[str, Floats]) -> Profile:
        """Describe the training samples for a panel of these genes.

        `left_out` holds the values of each kind of sample that the run left out, in the training columns.
        """
        own = training.positions(names)
        values = training.values[:, own].astype(float)
        means = class_means(values, training.groups.labels)
        within = values - means[training.groups.labels]
        covariance = 0.8 * within.T @ within / len(within) + 0.2 * np.diag(values.var(axis=0))
        distances = np.einsum("sg,gs->s", within, np.linalg.solve(covariance, within.T)) / len(own)
        # New samples lie farther out than those that the covariance was fitted to.
        limit = max(np.quantile(distances, 0.98), chdtri(len(own), 0.002) / len(own)) * (1.2 + len(own) / len(within))

        by_level = _other_genes(training, own)
        lower, highest = by_level[:-HIGHEST_LANDMARKS], by_level[-HIGHEST_LANDMARKS:]
        spaced = np.linspace(0, len(lower) - 1, min(LANDMARKS - HIGHEST_LANDMARKS, len(lower))).astype(int)
        marks = np.r_[lower[spaced], highest]
        kinds = {name: values[:, marks] for name, values in left_out.items()}
        resemblance = Resemblance.fit(training.values[:, marks], training.patients, kinds)
        return cls(
            genes=[training.gene(index) for index in own],
            class_means=means.tolist(),
            covariance=covariance.tolist(),
            distance_limit=limit,
            landmarks=[training.gene(index) for index in marks],
            reference=ReferenceGenes.fit(training.values[:, marks], training.patients),
            resemblance=resemblance,
            **_usual_limits(training.values[:, marks], training.means[marks], resemblance),
        )

    @property
    def reference_genes(self) -> list[str]:
        return [self.landmarks[place].name for place in self.reference.places] if self.reference else []

    def for_laboratory(self, values: Floats, landmarks: Floats, patients: Ints) -> Profile:
        """Return a copy for a laboratory, from its samples' genes and landmarks on the training scale.

        It keeps the landmarks that are measured there, and takes their limits from those samples.
        """
        # The laboratory's slopes and offsets are uncertain.
        room, measured = 1.5 * (1 + 1 / len(values)), ~np.isnan(landmarks).all(axis=0)
        means = np.nanmean(landmarks[:, measured], axis=0)
        landmarks = np.where(np.isnan(landmarks[:, measured]), means, landmarks[:, measured]).astype(np.float32)
        resemblance = self.resemblance and self.resemblance.for_laboratory(landmarks, patients, measured)
        usual = _usual_limits(landmarks, means, resemblance)
        usual["limits"] = {name: (centre, room * margin) for name, (centre, margin) in usual["limits"].items()}
        distances = [self._distances(row)[0].min() / present for row in values if (present := np.isfinite(row).sum())]
        kept = zip(compress(self.landmarks, measured), means.tolist(), strict=True)
        return self.model_copy(
            update=usual
            | {
                "distance_limit": room * max(self.distance_limit, np.quantile(distances, 0.9)),
                "landmarks": [gene.model_copy(update={"mean": mean}) for gene, mean in kept],
                "reference": self.reference and self.reference.among(measured, room),
                "resemblance": resemblance,
            }
        )

    def examine(self, landmarks: Floats, alone: bool) -> tuple[Floats, Texts]:
        """Return each sample's offset from the training level, missing where nothing shows it, and any fault.

        Unless each is judged `alone`, the limits are stricter in a file with many outliers.
        """
        means = training_means(self.landmarks)
        statistics = _profile_statistics(landmarks, means, np.array(self.landmark_scales))
        levels = statistics["level"].to_numpy()
        faults = self.resemblance.faults(landmarks, alone) if self.resemblance else np.full(len(landmarks), "", object)
        for name, (centre, margin) in reversed(self.limits.items()):
            if name in _PROFILE_FAULTS:
                excess = statistics[name] - centre
                excess = excess.abs() if name in ("level", "slope") else excess
                # Fewer landmarks give a noisier figure.
                faults[excess * statistics["share"] ** 0.25 > margin] = _PROFILE_FAULTS[name]
        if self.reference:
            by_reference, is_off = self.reference.examine(landmarks, means)
            faults[np.isnan(levels) & is_off] = "its reference genes are on another scale than the training samples'"
            levels = np.where(np.isnan(levels), by_reference, levels)
        return levels, faults

    def panel_fault(self, values: Floats, call: int | None, shows_scale: bool, shows_kind: bool) -> str:
        """Say why one sample's panel genes, which may have gaps, are unsuitable; nothing if they are not.

        `call` is its class, or None to take the nearest group.
        """
        present = ~np.isnan(values)
        # Tools fill in zeros for genes that they could not measure.
        if present.sum() > 2 and not values[present].any():
            return "all its panel genes are zero"
        distances, offsets, precision = self._distances(values)
        room = ROOM_FOR_OWN_KIND if shows_kind and self.resemblance else 1
        if distances.min() > room * self.distance_limit * present.sum():
            return "its panel genes lie outside the range of every class"
        # With no other genes to show the scale, ask whether a shift of all genes would explain the sample better.
        call = int(distances.argmin()) if call is None else call
        shifted = distances - (offsets @ precision.sum(axis=0)) ** 2 / precision.sum()
        if not shows_scale and shifted[call] - np.delete(shifted, call).min() > SHIFT_EVIDENCE:
            return "it also fits another class on a shifted scale"
        return ""

    def _distances(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Return a sample's squared distance and offsets from each class, and the precision of the genes it has."""
        present = ~np.isnan(values)
        precision = np.linalg.inv(np.array(self.covariance)[np.ix_(present, present)])
        offsets = (values - np.array(self.class_means))[:, present]
        return np.einsum("cg,gh,ch->c", offsets, precision, offsets), offsets, precision


def _other_genes(training: TrainingData, own: Ints) -> Ints:
    """The genes beside the panel's, from the least expressed to the most."""
    others = np.delete(np.arange(len(training.names)), own)
    # Genes with a symbol can be found on other platforms too.
    named = others[np.fromiter(map(descriptions_in_any_species().__contains__, training.names[others]), bool)]
    others = named if len(named) >= max(HIGHEST_LANDMARKS, min(LANDMARKS, len(others) / 2)) else others
    return others[np.argsort(training.means[others], kind="stable")]


def _usual_limits(landmarks: Floats, means: Floats, resemblance: Resemblance | None) -> dict[str, Any]:
    """Return a profile's `landmark_scales` and `limits`."""
    scales = landmarks.std(axis=0)
    scales = np.hypot(scales, 0.5 * np.median(scales)) if len(scales) else scales
    # A resemblance tells the same at less cost to the usual kind.
    usual = _profile_statistics(landmarks, means, scales).drop(columns=["extremes"] * bool(resemblance))
    limits = {name: usual_range(column.to_numpy()) for name, column in usual.items() if column.notna().all()}
    return {"landmark_scales": scales.tolist(), "limits": limits}


def _profile_statistics(values: Floats, means: Floats, scales: Floats) -> pd.DataFrame:
    """Each sample's mean offset from the training means, its slope against them, and its typical |z|.

    `extremes` sets the largest |z| against the typical: noise raises them all, and another tissue only a few.
    """
    present = ~np.isnan(values)
    counts = np.where(present.sum(axis=1) >= FEWEST_LANDMARKS, present.sum(axis=1), np.nan)
    deviations = np.abs(np.where(present, values - means, 0).astype(float)) / scales
    level, slope = offset_and_slope(values, means, FEWEST_LANDMARKS)
    large, typical = np.square(np.minimum(deviations, 20)).sum(axis=1), np.minimum(deviations, 1.5).sum(axis=1)
    statistics = {
        "level": level,
        "slope": slope,
        "misfit": np.minimum(deviations, 5).sum(axis=1) / counts,
        "extremes": np.log((large * counts + 1) / (typical**2 + 1)),
        "share": counts / max(len(means), 1),
    }
    return pd.DataFrame(statistics)


def usual_range(usual: Floats) -> tuple[float, float]:
    """The centre, and the margin around it that holds nearly all training samples with room to spare."""
    centre = float(np.median(usual))
    typical, farthest = np.quantile(np.abs(usual - centre), [0.5, 0.98])
    # New samples lie farther out than those that gave the means and scales, the more so the fewer those were.
    return centre, max(DEVIATIONS * 1.4826 * typical, 1.25 * farthest, 1e-6) * (1 + 8 / len(usual))
