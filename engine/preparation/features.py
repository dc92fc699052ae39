"""What a panel measures."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, PositiveFloat

from markerloom.engine.core.arrays import Flags, Floats
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.knowledge.mouse import orthologues
from markerloom.engine.preparation.correlation_change import correlation_change, deviations, factors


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


class _Feature(BaseModel, frozen=True, allow_inf_nan=False):
    genes: tuple[Gene, ...]

    @property
    def name(self) -> str:
        return "|".join(gene.name for gene in self.genes)

    @property
    def column(self) -> str:
        return "|".join(gene.column for gene in self.genes)


class GeneFeature(_Feature, frozen=True):
    """One gene's expression."""

    kind: Literal["gene"] = "gene"
    genes: tuple[Gene]

    def measure(self, expression: Floats) -> Floats:
        """Return the feature's value, from expression shaped (samples, 1)."""
        return expression[:, 0]


class PairFeature(_Feature, frozen=True):
    """The change that a sample makes to two genes' correlation in the reference, or 0 if that is not significant."""

    kind: Literal["pair"] = "pair"
    genes: tuple[Gene, Gene]
    reference: PairReference

    def measure(self, expression: Floats, in_reference: Flags | bool = False) -> Floats:
        """Return the feature's value, from expression shaped (samples, 2)."""
        reference, sign = self.reference, np.where(in_reference, -1, 1)
        first, second = (
            factors(deviations(values, mean, root, reference.size, sign), sign)
            for values, mean, root in zip(expression.T, reference.means, reference.roots, strict=True)
        )
        change = correlation_change(reference.correlation, first, second, sign)
        return np.where(np.abs(change) > reference.cutoff, change, 0)


# One input of a panel.
type Feature = Annotated[GeneFeature | PairFeature, Field(discriminator="kind")]


def gene_names(features: Sequence[Feature]) -> list[str]:
    """Return the genes of these features, each once, in order."""
    return list(dict.fromkeys(gene.name for feature in features for gene in feature.genes))


def training_means(genes: Sequence[Gene]) -> Floats:
    return np.array([gene.mean for gene in genes], np.float32)


def match_genes(x: pd.DataFrame, symbols: pd.Series, genes: Sequence[Gene]) -> Floats:
    """Each gene's values by its own column, else by symbol, else missing. Of several probes, each sample's highest."""
    names = symbols.reindex(x.columns).to_numpy(object, na_value=None)
    own = x.columns.get_indexer([gene.column for gene in genes]) if genes else []
    wanted, probes = {gene.name for gene in genes}, dict[str, list[int]]()
    for position, name in enumerate(names):
        if name in wanted:
            probes.setdefault(name, []).append(position)
    source, values = x.to_numpy(), np.full((len(x), len(genes)), np.nan)
    for index, (gene, position) in enumerate(zip(genes, own, strict=True)):
        # Another platform may use the same id for another gene.
        symbol = names[position] if position >= 0 else ""
        is_same = symbol in (None, gene.name, gene.column) or gene.name == gene.column
        is_own = position >= 0 and (is_same or orthologues().get(symbol) == gene.name)
        if columns := [position] if is_own else probes.get(gene.name):
            values[:, index] = np.fmax.reduce(source[:, columns], axis=1)
    return values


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
