"""What a panel measures."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, PositiveFloat, model_validator

from markerloom.engine.arrays import Flags, Floats
from markerloom.engine.errors import InputError, quoted
from markerloom.engine.networks.update import correlation_change, deviations, factors


class Gene(BaseModel, frozen=True, allow_inf_nan=False):
    """A gene, the column that measures it, and the training mean that fills its gaps."""

    name: str
    column: str
    mean: float


class PairReference(BaseModel, frozen=True, allow_inf_nan=False):
    """Two genes in the reference group. `roots` are those of their centred sums of squares."""

    size: int = Field(gt=1)
    means: tuple[float, float]
    roots: tuple[PositiveFloat, PositiveFloat]
    correlation: float
    cutoff: float


class Feature(BaseModel, frozen=True, allow_inf_nan=False):
    """One input of a panel: a gene's expression, or the significant change a sample makes to a pair's correlation."""

    genes: tuple[Gene, ...]
    reference: PairReference | None = None

    @model_validator(mode="after")
    def _is_gene_or_pair(self) -> Self:
        if len(self.genes) != (1 if self.reference is None else 2):
            raise ValueError("A feature is one gene, or two with their reference.")
        return self

    @property
    def name(self) -> str:
        return "|".join(gene.name for gene in self.genes)

    @property
    def column(self) -> str:
        return "|".join(gene.column for gene in self.genes)

    @property
    def unit(self) -> str:
        return "genes" if len(self.genes) == 1 else "pairs"

    def measure(self, expression: Floats, in_reference: Flags | bool = False) -> Floats:
        """The feature's value, from its genes' expression shaped (samples, genes)."""
        if (reference := self.reference) is None:
            return expression[:, 0]
        sign = np.where(in_reference, -1, 1)
        first, second = (
            factors(deviations(values, mean, root, reference.size, sign), sign)
            for values, mean, root in zip(expression.T, reference.means, reference.roots, strict=True)
        )
        change = correlation_change(reference.correlation, first, second, sign)
        return np.where(np.abs(change) > reference.cutoff, change, 0)


def training_means(genes: Sequence[Gene]) -> Floats:
    return np.array([gene.mean for gene in genes], np.float32)


def gene_values(x: pd.DataFrame, genes: Sequence[Gene]) -> Floats:
    """These genes' columns of `x`, with gaps filled by the training means."""
    positions = x.columns.get_indexer([gene.column for gene in genes])
    if (positions < 0).any():
        absent = [gene.column for gene, position in zip(genes, positions, strict=True) if position < 0]
        raise InputError(f"The samples lack the features {quoted(absent)}, which the model needs.")
    values = x.take(positions, axis="columns").to_numpy(np.float32, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError("The samples hold infinity. Leave such cells empty instead.")
    return np.where(np.isnan(values), training_means(genes), values)


def feature_values(x: pd.DataFrame, features: Sequence[Feature]) -> Floats:
    """Samples by features."""
    expression = gene_values(x, [gene for feature in features for gene in feature.genes]).astype(np.float64)
    blocks = np.split(expression, np.cumsum([len(feature.genes) for feature in features])[:-1], axis=1)
    return np.column_stack([feature.measure(block) for feature, block in zip(features, blocks, strict=True)])
