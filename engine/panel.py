"""A frozen panel: everything needed to score a new sample, and nothing about any one patient."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from markerloom.engine.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.features import Feature, feature_values
from markerloom.engine.methods.base import Removal

REGULARISATION = 0.1


class Panel(BaseModel, frozen=True):
    """A logistic regression on standardised features, which weighs all classes equally."""

    format_version: Literal[1] = 1
    classes: list[str]
    features: list[Feature]
    centres: list[float]
    spreads: list[float]
    weights: list[list[float]]
    intercepts: list[float]

    @classmethod
    def fit(cls, features: Sequence[Feature], values: Floats, labels: Ints, classes: Texts) -> "Panel":
        """`values` holds the features' training values, shaped (samples, features)."""
        values = values.astype(np.float64)
        centres, spreads = values.mean(axis=0), values.std(axis=0)
        spreads[spreads == 0] = 1
        model = panel_model().fit((values - centres) / spreads, labels)
        weights, intercepts = model.coef_, model.intercept_
        if len(classes) == 2:
            weights, intercepts = np.vstack([-weights, weights]) / 2, np.r_[-intercepts, intercepts] / 2
        return cls(
            classes=[str(name) for name in classes],
            features=list(features),
            centres=centres.tolist(),
            spreads=spreads.tolist(),
            weights=weights.tolist(),
            intercepts=intercepts.tolist(),
        )

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def gene_names(self) -> set[str]:
        return {gene.name for feature in self.features for gene in feature.genes}

    def standardised(self, x: pd.DataFrame) -> Floats:
        return (feature_values(x, self.features) - self.centres) / self.spreads

    def class_scores(self, x: pd.DataFrame, removed: Flags | None = None) -> Floats:
        """A removed feature takes its training mean."""
        values = self.standardised(x) if removed is None else self.standardised(x) * ~removed
        return values @ np.transpose(self.weights) + self.intercepts

    def probabilities(self, x: pd.DataFrame) -> Floats:
        return softmax(self.class_scores(x), axis=1)

    def removals(self, x: pd.DataFrame) -> Iterator[Removal]:
        yield Removal.of(self.features[0].unit, np.arange(len(self.features)))


def panel_model() -> LogisticRegression:
    return LogisticRegression(C=REGULARISATION, class_weight="balanced", max_iter=1000)
