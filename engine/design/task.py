"""A task: the values, outcomes, patients and reference that validation splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from markerloom.engine.core.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.clinical import ClinicalColumn, with_covariates
from markerloom.engine.knowledge.genes import approved_symbols, column_symbols
from markerloom.engine.knowledge.mouse import as_human, orthologues
from markerloom.engine.outcomes.base import Outcome


@dataclass(frozen=True)
class Task:
    """Nothing here is fitted, so a task is built once and shared by all folds, shuffles and methods.

    Attributes:
        values: Samples by columns; may hold gaps and constant columns.
        columns: The user's feature ids, sorted by gene so that the file's order cannot matter.
        names: Each column's gene symbol, or its own id where none is known.
        gene_numbers: Equal for the columns of one gene.
        outcome: Unknown for samples that only serve as reference, or were left out.
        kinds: The kind of each sample that was left out, such as normal tissue; empty for the rest.
        covariates: Samples by the terms of the clinical columns in `adjusted_for`; may hold gaps.
        studies: Where the cohort pools several, each sample's study, as the `study_column` names it.
    """

    values: Floats
    columns: pd.Index
    names: Texts
    gene_numbers: Ints
    samples: Texts
    outcome: Outcome
    patients: Ints
    reference: Flags
    kinds: Texts
    covariates: Floats
    adjusted_for: tuple[ClinicalColumn, ...] = ()
    studies: Texts | None = None
    study_column: str | None = None

    @classmethod
    def build(
        cls,
        x: pd.DataFrame,
        outcome: Outcome,
        genes: Mapping[Any, Any] | pd.Series | None = None,
        groups: ArrayLike | None = None,
        reference: ArrayLike | None = None,
        kinds: pd.Series | None = None,
    ) -> Task:
        """Check and order the inputs. Samples with no outcome are dropped, unless they are reference or have a kind."""
        if len(outcome) != len(x):
            raise InputError(f"y has {len(outcome)} values, but x has {len(x)} samples. Give one value for each.")
        is_reference = np.zeros(len(x), bool) if reference is None else _one_per_sample(reference, x, "reference")
        if is_reference.dtype != bool:
            raise InputError("reference must be a mask of True and False, with one value for each sample.")
        patients = np.arange(len(x)) if groups is None else _number_patients(_one_per_sample(groups, x, "groups"))

        columns = column_ids(x)
        names = _gene_names(x.columns, genes)
        keys = pa.table({"name": names.array, "column": columns.array})
        order = pc.sort_indices(keys, [("name", "ascending"), ("column", "ascending")]).to_numpy()
        columns, names = columns[order].astype(object), names[order]
        # pandas builds an index's lookup table on first use, which is not safe from several threads at once.
        columns.get_indexer(columns[:1])
        values = x.to_numpy(np.float32, na_value=np.nan)
        kind = np.full(len(x), "", object) if kinds is None else kinds.to_numpy(object, na_value="")
        rows = np.flatnonzero(outcome.known | is_reference | (kind != ""))
        values = values[rows].take(order, axis=1)
        if np.isinf(values).any():
            infinite = columns[np.isinf(values).any(axis=0)]
            raise InputError(f"The values of {quoted(infinite)} hold infinity. Leave such cells empty instead.")
        return cls(
            values=values,
            columns=columns,
            names=names.to_numpy(object),
            gene_numbers=np.cumsum(np.r_[False, names[1:] != names[:-1]]),
            samples=x.index.to_numpy(object)[rows],
            outcome=outcome[rows],
            patients=patients[rows],
            reference=is_reference[rows],
            kinds=kind[rows],
            covariates=np.zeros((len(rows), 0)),
        )

    @property
    def labelled(self) -> Ints:
        """The rows whose outcome is known."""
        return np.flatnonzero(self.outcome.known)

    def find_genes(self, typed: Sequence[str]) -> tuple[str, ...]:
        """The task's names for genes typed as symbols, aliases or column ids."""
        found, absent = self.look_up(typed)
        if absent:
            raise InputError(f"The cohort does not measure {quoted(absent)}. Check the spelling.")
        return found

    def look_up(self, typed: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
        """The task's names for those of these genes that it measures, and the rest as they were typed."""
        if not typed:
            return (), []
        known = dict(zip(as_human(self.names), self.names, strict=True)) | dict(
            zip(self.columns, self.names, strict=True)
        )
        known |= dict(zip(self.names, self.names, strict=True))
        symbols = (orthologues().get(name, symbol) for name, symbol in zip(typed, approved_symbols(typed), strict=True))
        found = [known.get(name) or known.get(symbol or "") for name, symbol in zip(typed, symbols, strict=True)]
        absent = [name for name, gene in zip(typed, found, strict=True) if gene is None]
        return tuple(dict.fromkeys(filter(None, found))), absent

    def subset(self, rows: Ints) -> Task:
        return replace(
            self,
            values=self.values[rows],
            samples=self.samples[rows],
            outcome=self.outcome[rows],
            patients=self.patients[rows],
            reference=self.reference[rows],
            kinds=self.kinds[rows],
            covariates=self.covariates[rows],
            studies=None if self.studies is None else self.studies[rows],
        )

    def frame(self, rows: Ints) -> pd.DataFrame:
        """These samples as a fitted model expects them."""
        x = pd.DataFrame(self.values[rows], columns=self.columns, copy=False)
        return with_covariates(x, self.adjusted_for, self.covariates[rows])


def column_ids(x: pd.DataFrame) -> pd.Index:
    """The columns' names as text."""
    columns = x.columns.astype(str)
    if columns.has_duplicates:
        repeated = columns[columns.duplicated()].unique()
        raise InputError(f"The columns {quoted(repeated)} occur more than once. Give each column its own name.")
    return columns


def _one_per_sample(values: ArrayLike, x: pd.DataFrame, role: str) -> Texts:
    array = np.asarray(values, dtype=object if isinstance(values, list) else None)
    if array.shape != (len(x),):
        raise InputError(f"{role} has shape {array.shape}, but x has {len(x)} samples. Give one value for each.")
    return pd.Series(array, dtype=array.dtype).infer_objects().to_numpy()


def _number_patients(groups: Texts) -> Ints:
    """Number the patients. A sample with no patient id counts as a patient of its own."""
    patients = pd.factorize(groups, sort=True)[0]
    return np.where(patients < 0, len(groups) + np.arange(len(groups)), patients)


def _gene_names(columns: pd.Index, genes: Mapping[Any, Any] | pd.Series | None) -> pd.Index:
    ids = columns.astype(str)
    symbols = pd.Index(column_symbols(ids.tolist()) if genes is None else pd.Series(genes).reindex(columns), dtype=str)
    return symbols.where(symbols.notna(), ids)
