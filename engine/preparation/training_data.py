"""The fitted preparation that every method starts from: filters, probe choice, gap filling and scaling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.core.errors import InputError
from markerloom.engine.data.clinical import with_covariates
from markerloom.engine.design.task import Task
from markerloom.engine.knowledge.genes import descriptions_in_any_species
from markerloom.engine.outcomes.base import UNKNOWN, Groups, Outcome
from markerloom.engine.preparation.alignment import fit_maps
from markerloom.engine.preparation.features import Feature, Gene, GeneFeature

MAX_MISSING_SHARE = 0.5
_ENOUGH_NAMED = 1000


@dataclass(frozen=True)
class TrainingData:
    """Labelled training samples with one gap-free, varying column for each gene, in the order of their names.

    Attributes:
        reference: The values of all reference samples, labelled or not.
        in_reference: Which of the labelled samples are among them.
        covariates: Their clinical terms, with each one's mean in its gaps.
    """

    values: Floats
    names: Texts
    columns: Texts
    means: Floats
    samples: Texts
    outcome: Outcome
    patients: Ints
    reference: Floats
    in_reference: Flags
    covariates: Floats

    @classmethod
    def prepare(cls, task: Task, exclude: Sequence[str] = ()) -> TrainingData:
        # Ordering samples by content makes every random draw independent of the order they came in.
        codes = task.outcome.codes
        rows = np.array(sorted(range(len(codes)), key=lambda i: (task.values[i].tobytes(), codes[i])))
        labelled, reference = rows[codes[rows] != UNKNOWN], rows[task.reference[rows]]
        values = task.values[labelled]
        totals, counts = values.sum(axis=0, dtype=np.float64), np.full(values.shape[1], len(values))
        if len(gappy := np.flatnonzero(np.isnan(totals))):
            totals[gappy] = np.nansum(values[:, gappy], axis=0, dtype=np.float64)
            counts[gappy] -= np.isnan(values[:, gappy]).sum(axis=0)
        means = (totals / np.maximum(counts, 1)).astype(np.float32)
        varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
        if exclude:
            varies &= ~pd.Index(task.names).isin(exclude)
        usable = np.flatnonzero(varies & (counts >= (1 - MAX_MISSING_SHARE) * len(values)))
        if not len(usable):
            raise InputError("No feature varies between the training samples, so none can be selected.")
        kept = usable[_highest_of_each_gene(task.gene_numbers[usable], means[usable])]
        terms = task.covariates[labelled]
        return cls(
            values=_filled(values.take(kept, axis=1), means[kept]),
            names=task.names[kept],
            columns=task.columns.to_numpy()[kept],
            means=means[kept],
            samples=task.samples[labelled],
            outcome=task.outcome[labelled],
            patients=pd.factorize(task.patients[labelled])[0],
            reference=_filled(task.values[reference].take(kept, axis=1), means[kept]),
            in_reference=task.reference[labelled],
            covariates=_filled(terms, np.nansum(terms, axis=0) / (~np.isnan(terms)).sum(axis=0).clip(1)),
        )

    def among(self, names: Sequence[str]) -> TrainingData:
        if not len(kept := np.unique(self.positions(names))):
            raise InputError("No candidate gene varies between the training samples, so none can be selected.")
        return replace(
            self,
            values=self.values[:, kept],
            names=self.names[kept],
            columns=self.columns[kept],
            means=self.means[kept],
            reference=self.reference[:, kept],
        )

    def left_out(self, task: Task) -> dict[str, Floats]:
        """The values of each kind of sample that the task leaves out, in these columns."""
        columns = task.columns.get_indexer(self.columns)
        return {
            kind: _filled(task.values[np.ix_(task.kinds == kind, columns)], self.means)
            for kind in sorted(set(task.kinds) - {""})
        }

    def held_out(self, task: Task, rows: Ints) -> pd.DataFrame:
        """Return a fold's samples as its models expect them.

        A held-out study is given the training samples' means and spreads, which takes none of its outcomes.
        """
        if task.studies is None:
            return task.frame(rows)
        values = task.values[np.ix_(rows, task.columns.get_indexer(self.columns))]
        slopes, offsets = fit_maps(values, self.means, self.scales)
        x = pd.DataFrame((slopes * values + offsets).astype(np.float32), columns=self.columns)
        return with_covariates(x, task.adjusted_for, task.covariates[rows])

    @property
    def groups(self) -> Groups:
        return self.outcome.groups

    @cached_property
    def scales(self) -> Floats:
        return self.values.std(axis=0)

    @cached_property
    def standardised(self) -> Floats:
        centred = self.values - self.means
        return np.divide(centred, self.scales, out=centred)

    def positions(self, names: Sequence[str]) -> Ints:
        """The columns of those of these genes that are usable here."""
        wanted = np.array(names, object)
        found = self.names.searchsorted(wanted).clip(max=len(self.names) - 1)
        return found[self.names[found] == wanted]

    def portable_genes(self) -> Ints:
        """Return the columns whose symbol other platforms would know, or all where few have one."""
        named = np.flatnonzero(np.fromiter(map(descriptions_in_any_species().__contains__, self.names), bool))
        return named if len(named) >= min(_ENOUGH_NAMED, len(self.names) / 4) else np.arange(len(self.names))

    def gene(self, index: int) -> Gene:
        return Gene(name=self.names[index], column=self.columns[index], mean=float(self.means[index]))

    def feature(self, index: int) -> Feature:
        return GeneFeature(genes=(self.gene(index),))


def _filled(values: Floats, means: Floats) -> Floats:
    np.copyto(values, means, where=np.isnan(values))
    return values


def _highest_of_each_gene(sorted_genes: Ints, means: Floats) -> Ints:
    starts = np.flatnonzero(np.diff(sorted_genes, prepend=-1))
    highest = np.flatnonzero(means == np.maximum.reduceat(means, starts).repeat(np.diff(starts, append=len(means))))
    return highest[np.diff(sorted_genes[highest], prepend=-1) > 0]
