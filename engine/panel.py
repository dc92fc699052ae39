"""A frozen panel: everything needed to score a new sample, and nothing about any one patient."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, model_validator
from scipy.special import softmax

from markerloom.engine.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.errors import InputError
from markerloom.engine.features import Feature, feature_values
from markerloom.engine.io.scale import Scale
from markerloom.engine.io.text import read_errors
from markerloom.engine.limits import check_size
from markerloom.engine.logistic import Logistic
from markerloom.engine.methods.base import Removal
from markerloom.engine.migration import migrated_panel
from markerloom.engine.prediction.suitability import Profile

FORMAT_VERSION = 2
# Beyond this lead in log-odds, scores are compressed so that probabilities never round to a tie at 1.
_CERTAIN = 12


class Origin(BaseModel, frozen=True, allow_inf_nan=False):
    """The run that a panel came from, and how it read its cohort. `withheld` says why it may make no calls."""

    cohort: str
    label: str
    scale: Scale
    stages: str | None
    merge: dict[str, str]
    auc: float
    auc_interval: tuple[float, float]
    withheld: str


class Recalibration(BaseModel, frozen=True, allow_inf_nan=False):
    """Another laboratory's value x of a gene is read as slope * x + that gene's offset."""

    cohort: str
    samples: int
    slope: float
    offsets: dict[str, float]


class Panel(BaseModel, frozen=True, allow_inf_nan=False):
    """A logistic regression on standardised features, fitted with all classes weighing the same.

    Its scores are multiplied by `sharpness` and added to `log_priors`, which calibrates them to the training cohort.
    """

    format_version: int = FORMAT_VERSION
    classes: list[str]
    features: list[Feature]
    centres: list[float]
    spreads: list[float]
    weights: list[list[float]]
    intercepts: list[float]
    sharpness: float = Field(default=1, gt=0)
    log_priors: list[float]
    profile: Profile | None = None
    origin: Origin | None = None
    recalibration: Recalibration | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        """An edited or damaged file must be refused, as arrays of the wrong size could broadcast into a wrong call."""
        classes, features = len(set(self.classes)), len(self.features)
        shapes: list[tuple[Any, tuple[int, ...]]] = [
            (self.classes, (classes,)),
            (self.centres, (features,)),
            (self.spreads, (features,)),
            (self.weights, (classes, features)),
            (self.intercepts, (classes,)),
            (self.log_priors, (classes,)),
        ]
        if profile := self.profile:
            genes = len(self.gene_names)
            shapes += [
                (profile.class_means, (classes, genes)),
                (profile.covariance, (genes, genes)),
                (profile.landmark_spreads, (len(profile.landmarks),)),
            ]
            if {gene for feature in self.features for gene in feature.genes} != set(profile.genes):
                raise ValueError("The profile is of other genes.")
            marks, places = len(profile.landmarks), profile.reference.places if profile.reference else []
            if max(places, default=-1) >= marks or (profile.resemblance and not profile.resemblance.fits(marks)):
                raise ValueError("The profile is of other landmarks.")
        if classes < 2 or min(self.spreads) <= 0 or any(np.shape(part) != shape for part, shape in shapes):
            raise ValueError("The parts of the panel do not fit together.")
        return self

    @classmethod
    def fit(cls, features: Sequence[Feature], values: Floats, labels: Ints, classes: Texts) -> Panel:
        """Uncalibrated. `values` holds the features' training values, shaped (samples, features)."""
        model = Logistic.fit(values, labels)
        return cls(
            classes=[str(name) for name in classes],
            features=list(features),
            log_priors=[0] * len(classes),
            **{name: part.tolist() for name, part in vars(model).items()},
        )

    @classmethod
    def load(cls, path: Path) -> Panel:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the panel.json of a run.")
        with read_errors(path):
            check_size(path.stat().st_size, path)
            stored = path.read_bytes()
        try:
            if (parts := json.loads(stored))["format_version"] <= FORMAT_VERSION:
                return cls.model_validate(migrated_panel(parts))
        except ValueError, KeyError, TypeError, RecursionError:
            raise InputError(f"{path.name} is not a panel, or is damaged. Give the panel.json of a run.") from None
        raise InputError(f"{path.name} was made by a newer Markerloom. Upgrade to use it.")

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def gene_names(self) -> list[str]:
        return list(dict.fromkeys(gene.name for feature in self.features for gene in feature.genes))

    def checked_profile(self) -> Profile:
        if self.profile is None:
            raise InputError("This panel has no record of its training samples, so it cannot make calls.")
        return self.profile

    def standardised(self, x: pd.DataFrame) -> Floats:
        return (feature_values(x, self.features) - self.centres) / self.spreads

    def class_scores(self, x: pd.DataFrame, removed: Flags | None = None) -> Floats:
        """A removed feature takes its training mean."""
        values = self.standardised(x) if removed is None else self.standardised(x) * ~removed
        # A sum along each row gives a sample the same bits alone as in a batch, which a matrix product would not.
        scores = (np.ascontiguousarray(values)[:, None] * np.array(self.weights)).sum(axis=2) + self.intercepts
        return self.sharpness * scores + self.log_priors

    def probabilities(self, x: pd.DataFrame) -> Floats:
        scores = self.class_scores(x)
        gaps = scores.max(axis=1, keepdims=True) - scores
        return softmax(-np.minimum(gaps, _CERTAIN) - np.log1p(np.maximum(gaps - _CERTAIN, 0)), axis=1)

    def removals(self, x: pd.DataFrame) -> Iterator[Removal]:
        yield Removal.of(self.features[0].unit, np.arange(len(self.features)))
