"""Several cohorts as one, on the genes that all of them measure."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from markerloom.engine.core.errors import InputError, joined
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.knowledge.mouse import orthologues

STUDY = "study"
_FEWEST_SHARED = 20


def combine_cohorts(cohorts: Sequence[Cohort]) -> Cohort:
    """Return the cohorts' samples side by side, uncorrected, with each one's cohort in the column `study`.

    Columns of the same name are joined. Where two cohorts use one sample id, all ids get their cohort's name.
    """
    names = [cohort.name for cohort in cohorts]
    if len(set(names)) < max(2, len(names)):
        raise InputError("Choose two or more cohorts, with different names.")
    if len({cohort.mouse_genes is None for cohort in cohorts}) > 1:
        raise InputError("Some of these cohorts are of mice and some of people. Combine cohorts of one species.")
    by_symbol = len({tuple(sorted(cohort.expression.columns)) for cohort in cohorts}) > 1
    parts = [_by_gene(cohort) if by_symbol else cohort.expression for cohort in cohorts]
    expression = pd.concat(parts, join="inner")
    if expression.shape[1] < _FEWEST_SHARED:
        known = joined([f"{cohort.name} has {part.shape[1]:,}" for cohort, part in zip(cohorts, parts, strict=True)])
        raise InputError(f"These cohorts share {expression.shape[1]} genes: {known}. Import arrays with a probe map.")
    tables = [cohort.samples.rename(columns={STUDY: f"original {STUDY}"}) for cohort in cohorts]
    samples = pd.concat([table.assign(**{STUDY: name}) for name, table in zip(names, tables, strict=True)])
    if samples.index.has_duplicates:
        samples.index = expression.index = pd.Index(samples[STUDY] + " " + samples.index, name="sample")
    genes = expression.columns.to_series() if by_symbol else cohorts[0].symbols[expression.columns]
    pooled = Cohort(expression, genes.rename("gene"), samples.astype("str"), name=" + ".join(names))
    if cohorts[0].mouse_genes is None:
        return pooled
    return replace(pooled, genes=pooled.genes.map(orthologues()), mouse_genes=pooled.genes)


def _by_gene(cohort: Cohort) -> pd.DataFrame:
    """Return the values under their genes' symbols. Of a gene's features, the one with the highest mean is kept."""
    order = cohort.expression.mean().dropna().sort_values(ascending=False, kind="stable").index
    symbols = cohort.symbols[order].dropna().drop_duplicates().sort_values()
    return cohort.expression[symbols.index].set_axis(pd.Index(symbols, name="feature"), axis="columns")
