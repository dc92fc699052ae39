"""A frozen panel: everything needed to score a new sample, and nothing about any one patient."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, SerializeAsAny, field_validator, model_validator

from markerloom.engine.core.arrays import Flags, Floats
from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import check_size
from markerloom.engine.data.clinical import ClinicalColumn, term_ids, term_names
from markerloom.engine.data.scale import Scale
from markerloom.engine.io.text import read_errors
from markerloom.engine.models.laboratory import Recalibration
from markerloom.engine.models.migration import migrated_panel
from markerloom.engine.models.portability import Portability
from markerloom.engine.models.removal import Removal
from markerloom.engine.models.suitability import Profile
from markerloom.engine.outcomes.final_model import FinalModel
from markerloom.engine.outcomes.registry import OUTCOMES
from markerloom.engine.outcomes.words import Words
from markerloom.engine.preparation.features import Feature, feature_values, gene_names

FORMAT_VERSION = 4


class Origin(BaseModel, frozen=True, allow_inf_nan=False):
    """The run that a panel came from, and how it read its cohort. `withheld` says why it may make no calls."""

    cohort: str
    label: str
    scale: Scale
    stages: str | None
    merge: dict[str, str]
    score: float
    score_interval: tuple[float, float]
    withheld: str


class Panel(BaseModel, frozen=True, allow_inf_nan=False):
    """A few features and the model that predicts from them. Only a panel with a `profile` can make calls."""

    format_version: int = FORMAT_VERSION
    features: list[Feature] = Field(min_length=1)
    adjusted_for: list[ClinicalColumn] = []
    model: SerializeAsAny[FinalModel]
    profile: Profile | None = None
    portability: Portability | None = None
    origin: Origin | None = None
    recalibration: Recalibration | None = None

    @field_validator("model", mode="before")
    @classmethod
    def _of_its_own_kind(cls, model: Any) -> Any:
        return OUTCOMES[model["kind"]].final_model(**model) if isinstance(model, dict) else model

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        """Refuse an edited or damaged file, as arrays of the wrong size could broadcast into a wrong call."""
        shapes: list[tuple[Any, tuple[int, ...]]] = [(self.model.centres, (len(self.inputs),))]
        if profile := self.profile:
            genes, outputs = len(self.gene_names), len(self.model.intercepts)
            shapes += [
                (profile.class_means, (outputs if outputs > 1 else len(profile.class_means), genes)),
                (profile.covariance, (genes, genes)),
                (profile.landmark_scales, (len(profile.landmarks),)),
            ]
            if {gene for feature in self.features for gene in feature.genes} != set(profile.genes):
                raise ValueError("The profile is of other genes.")
            marks, places = len(profile.landmarks), profile.reference.places if profile.reference else []
            if max(places, default=-1) >= marks or (profile.resemblance and not profile.resemblance.fits(marks)):
                raise ValueError("The profile is of other landmarks.")
            if self.portability and not self.portability.fits(genes + marks):
                raise ValueError("The witnesses are of other genes.")
        if self.recalibration and (vote := self.recalibration.vote):
            shapes.append((vote.intercepts, (max(2, len(self.model.intercepts)),)))
        if any(np.shape(part) != shape for part, shape in shapes):
            raise ValueError("The parts of the panel do not fit together.")
        return self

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
    def inputs(self) -> list[str]:
        """The names of the model's inputs: the features, then any clinical terms."""
        return [*self.names, *term_names(self.adjusted_for)]

    @property
    def gene_names(self) -> list[str]:
        return gene_names(self.features)

    @property
    def unit(self) -> str:
        """What the features are, in the plural."""
        return f"{self.features[0].kind}s"

    @property
    def words(self) -> Words:
        return OUTCOMES[self.model.kind].words

    def checked_profile(self) -> Profile:
        if self.profile is None:
            raise InputError("This panel has no record of its training samples, so it cannot make calls.")
        return self.profile

    def input_values(self, x: pd.DataFrame) -> Floats:
        """Return samples by inputs. Clinical terms may have gaps."""
        values = feature_values(x, self.features)
        return np.hstack([values, x[term_ids(self.adjusted_for)].to_numpy(float)]) if self.adjusted_for else values

    def standardised(self, values: Floats) -> Floats:
        """Return the features' values, shaped (samples, features), as standard deviations from their training means."""
        size = len(self.features)
        return (values[:, :size] - self.model.centres[:size]) / self.model.scales[:size]

    def scores(self, x: pd.DataFrame, removed: Flags | None = None) -> Floats:
        """Return scores shaped (samples, outputs). A removed feature takes its training mean."""
        if removed is not None:
            removed = np.r_[removed, np.zeros(len(self.model.centres) - len(removed), bool)]
        return self.model.scores(self.input_values(x), removed)

    def predict(self, x: pd.DataFrame) -> Floats:
        """Return predictions shaped (samples, outputs), which for classes are their probabilities."""
        return self.model.link(self.scores(x))

    def removals(self, x: pd.DataFrame) -> Iterator[Removal]:
        yield Removal.of(self.unit, np.arange(len(self.features)))
