"""What a recalibrated panel has learnt of another laboratory. It is frozen, and reads each sample by itself."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, model_validator
from scipy.special import softmax

from markerloom.engine.core.arrays import Flags, Floats
from markerloom.engine.models.ranks import LEVELS, by_rank
from markerloom.engine.preparation.features import Gene, match_genes, training_means

# A sample must have this share of the genes that its ranks are taken among.
LEAST_RANKED = 0.6


class StandIn(Gene, frozen=True):
    """A gene that speaks for a missing one. Its `mean` is the laboratory's own."""

    weight: float


class Vote(BaseModel, frozen=True, allow_inf_nan=False):
    """The witnesses' own model of the groups.

    Attributes:
        genes: The witnesses that the laboratory measures, with their means there on the training quantiles.
        own_quantiles, training_quantiles: Those of these genes, at the laboratory and in training.
        ranges: The usual centre and margin there of each of a sample's `quartiles`, before it is ranked.
        places: The positions in `genes` of those that vote, for which `weights` has a column each.
    """

    genes: list[Gene]
    own_quantiles: list[float] = Field(min_length=len(LEVELS), max_length=len(LEVELS))
    training_quantiles: list[float] = Field(min_length=len(LEVELS), max_length=len(LEVELS))
    ranges: list[tuple[float, float]] = Field(min_length=2, max_length=2)
    places: list[int]
    weights: list[list[float]]
    intercepts: list[float]

    @model_validator(mode="after")
    def _has_matching_parts(self) -> Self:
        is_inside = all(0 <= place < len(self.genes) for place in self.places)
        if not is_inside or np.shape(self.weights) != (len(self.intercepts), len(self.places)):
            raise ValueError("The parts of the vote do not fit together.")
        return self

    def ranked_genes(self, x: pd.DataFrame, symbols: pd.Series) -> Floats:
        """Return the values that ranks are taken among, and none for a sample that lacks too many of them."""
        values = match_genes(x, symbols, self.genes)
        values[np.isnan(values).mean(axis=1) > 1 - LEAST_RANKED] = np.nan
        return values

    def is_off_scale(self, ranked: Floats) -> Flags:
        """Tell for each sample whether its values lie outside the laboratory's usual ranges, which ranks would hide."""
        centres, margins = np.transpose(self.ranges)
        return (np.abs(quartiles(ranked) - centres) > margins).any(axis=1)

    def probabilities(self, ranked: Floats) -> Floats:
        """Return samples by groups, from their `ranked_genes`."""
        mapped = by_rank(ranked[:, self.places], np.array(self.training_quantiles), ranked)
        centred = np.nan_to_num(mapped - training_means(self.genes)[self.places])
        # A sum along each row gives a sample the same bits alone as in a batch, which a matrix product would not.
        scores = np.column_stack([(centred * weights).sum(axis=1) for weights in self.weights])
        return softmax(scores + self.intercepts, axis=1)


class Recalibration(BaseModel, frozen=True, allow_inf_nan=False):
    """The laboratory's value x of a gene is read as that gene's slope times x, plus its offset.

    Attributes:
        name: What the user calls the laboratory.
        cohort, samples: The file that it was learnt from, and the number of its samples that were used.
        stand_ins: For a gene that it does not measure, the genes whose weighted sum is x.
        vote: Where it was learnt without labels, the witnesses. Each sample is then first mapped by rank onto the
            laboratory's quantiles.
        findings: What was found, as sentences.
    """

    name: str
    cohort: str
    samples: int
    slopes: dict[str, float]
    offsets: dict[str, float]
    stand_ins: dict[str, list[StandIn]] = {}
    vote: Vote | None = None
    findings: list[str] = []

    def on_training_scale(self, x: pd.DataFrame, symbols: pd.Series, genes: Sequence[Gene]) -> Floats:
        """Return these genes' values, with gaps where the laboratory has neither the gene nor its stand-ins."""
        replaced = {place: self.stand_ins[gene.name] for place, gene in enumerate(genes) if gene.name in self.stand_ins}
        values = match_genes(x, symbols, [*genes, *(gene for group in replaced.values() for gene in group)])
        if self.vote:
            values = by_rank(values, np.array(self.vote.own_quantiles), self.vote.ranked_genes(x, symbols))
        values, *parts = np.split(values, np.cumsum([len(genes), *map(len, replaced.values())])[:-1], axis=1)
        for (place, group), part in zip(replaced.items(), parts, strict=True):
            values[:, place] = weighted_sum(part, group)
        slopes, offsets = ([each.get(gene.name, np.nan) for gene in genes] for each in (self.slopes, self.offsets))
        return values * np.array(slopes) + offsets


def quartiles(values: Floats) -> Floats:
    """Return each sample's median and upper quartile. The lower one often lies at the floor of detection."""
    return pd.DataFrame(values.T).quantile([0.5, 0.75]).to_numpy().T


def weighted_sum(values: Floats, stand_ins: Sequence[StandIn]) -> Floats:
    """Return what the stand-ins say of each sample, or a gap where it lacks most of their weight."""
    weights = np.array([gene.weight for gene in stand_ins])
    sums = np.nansum(np.ascontiguousarray(values - training_means(stand_ins)) * weights, axis=1)
    return np.where(np.isnan(values) @ np.abs(weights) > np.abs(weights).sum() / 2, np.nan, sums)
