"""Clinical columns as the terms of a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel

from markerloom.engine.core.arrays import Floats
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.columns import as_numbers, column_of, parsed_numbers
from markerloom.engine.data.stages import STAGE_GROUPS, group_stages, holds_stages, stage_numerals

MOST_LEVELS = 20
# A level is stored in the panel, so it must never stand for one or two people.
FEWEST_OF_A_LEVEL = 3


class ClinicalColumn(BaseModel, frozen=True):
    """A column of numbers, or of `levels` of which each after the first is a term. Stages are grouped as I to IV."""

    name: str
    levels: list[str] = []
    is_stage: bool = False

    @classmethod
    def of(cls, values: pd.Series) -> ClinicalColumn:
        """Describe a column of text. Its commonest level is the one that the others are compared with."""
        name, is_stage = str(values.name), holds_stages(values)
        if not is_stage and (numbers := as_numbers(values)) is not None and numbers.nunique() > 1:
            return cls(name=name)
        sizes = (group_stages(values, "numbered") if is_stage else values).value_counts().sort_index()
        levels = sizes[sizes >= FEWEST_OF_A_LEVEL]
        if len(levels) < 2 or len(sizes) > MOST_LEVELS:
            raise InputError(
                f"'{name}' cannot be adjusted for. It must hold numbers, or from 2 to {MOST_LEVELS} values "
                f"that {FEWEST_OF_A_LEVEL} samples share, but it has {quoted(sizes.index) or 'none'}."
            )
        return cls(name=name, levels=[levels.idxmax(), *levels.index.drop(levels.idxmax())], is_stage=is_stage)

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}: {level}" for level in self.levels[1:]] or [self.name]

    def encode(self, values: pd.Series) -> Floats:
        """Return samples by terms, missing where a value is absent or is none of the levels."""
        if not self.levels:
            return parsed_numbers(values).to_numpy()[:, None]
        values = stage_numerals(values).map(STAGE_GROUPS["numbered"]).astype("str") if self.is_stage else values
        places = values.str.casefold().map({level.casefold(): place for place, level in enumerate(self.levels)})
        places = places.to_numpy(float, na_value=np.nan)[:, None]
        return np.where(np.isnan(places), np.nan, places == np.arange(1, len(self.levels)))


def term_names(columns: Sequence[ClinicalColumn]) -> list[str]:
    return [term for column in columns for term in column.terms]


def term_ids(columns: Sequence[ClinicalColumn]) -> list[str]:
    """Return the names under which the terms stand beside the genes in a table of samples."""
    return [f"(clinical) {term}" for term in term_names(columns)]


def encode_columns(columns: Sequence[ClinicalColumn], samples: pd.DataFrame) -> Floats:
    """Return samples by the terms of all these columns."""
    parts = [column.encode(column_of(samples, column.name, "clinical")) for column in columns]
    return np.hstack([np.zeros((len(samples), 0)), *parts])


def with_covariates(x: pd.DataFrame, columns: Sequence[ClinicalColumn], covariates: Floats) -> pd.DataFrame:
    """Return the samples' genes with their clinical terms beside them."""
    return pd.concat([x, pd.DataFrame(covariates, x.index, term_ids(columns))], axis="columns") if columns else x
