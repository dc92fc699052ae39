"""Several studies in one cohort: which samples and genes they can be compared on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Ints
from markerloom.engine.core.errors import InputError, joined, quoted
from markerloom.engine.data.columns import column_of
from markerloom.engine.data.design import Design
from markerloom.engine.design.folds import study_folds
from markerloom.engine.design.task import Task
from markerloom.engine.outcomes.base import Outcome

FEWEST_IN_A_STUDY, MOST_STUDIES = 10, 20
# Where more of the samples than this lie in small groups, those are plates or days, and no studies.
_IN_SMALL_GROUPS = 0.2


def with_studies(task: Task, samples: pd.DataFrame, design: Design, notes: list[str]) -> Task:
    """Return the task with the groups of its first batch column that can serve as studies, if one can."""
    sources = [source.name for source in design.outcome_sources(samples)]
    columns = [column_of(samples, name, "batch").loc[task.samples] for name in design.batch]
    for column in columns:
        if column.name in sources:
            raise InputError(f"'{column.name}' is the outcome itself, so it cannot be a batch.")
        _check_separable(task.outcome[task.labelled], column.iloc[task.labelled])
    for column in columns:
        if divided := _divided(task, column, notes):
            return divided
    if columns:
        notes.append(
            f"The groups of {quoted([column.name for column in columns])} are not corrected or left out in turn, which "
            f"takes two with {FEWEST_IN_A_STUDY} samples and differing outcomes. The signal must hold within them."
        )
    return task


def _check_separable(outcome: Outcome, column: pd.Series) -> None:
    levels = pd.factorize(column, use_na_sentinel=False)[0]
    if column.nunique() > len(column) / 2 or outcome.sizes(levels).all():
        return
    held = pd.Series(outcome.groups.of_samples).groupby(column.fillna("").to_numpy()).unique()
    alone = [f"'{name}' holds only {quoted(groups)}" for name, groups in held.items() if len(groups) == 1]
    raise InputError(
        f"The outcome cannot be told apart from '{column.name}': {joined(alone[:4] or ['it is the same in each'])}. "
        "A panel would learn the study, and correcting for the study would remove the outcome. "
        "Add samples so that each outcome shares a study with another."
    )


def _divided(task: Task, column: pd.Series, notes: list[str]) -> Task | None:
    studies, names = pd.factorize(column, sort=True)
    if not 1 < len(names) <= MOST_STUDIES:
        return None
    outcomes = [task.outcome[task.outcome.known & (studies == study)] for study in range(len(names))]
    large = [study for study, outcome in enumerate(outcomes) if len(outcome) >= FEWEST_IN_A_STUDY]
    usable = [study for study in large if _has_contrast(outcomes[study])]
    if len(usable) < 2 or np.isin(studies[task.labelled], large, invert=True).mean() > _IN_SMALL_GROUPS:
        return None
    is_kept = np.isin(studies, usable)
    divided = replace(task, studies=column.to_numpy(object), study_column=str(column.name))
    divided = divided.subset(np.flatnonzero(is_kept))
    if not all(_can_teach(divided, np.intersect1d(fold.train, divided.labelled)) for fold in study_folds(divided)):
        return None
    if lost := (task.outcome.known & ~is_kept).sum():
        notes.append(
            f"Left out {lost} samples whose '{column.name}' is {quoted(column[~is_kept].fillna('').unique())}: a study "
            f"with one outcome, or with under {FEWEST_IN_A_STUDY} samples, cannot be told from its own offsets."
        )
    matched = _on_shared_genes(divided)
    notes.append(
        f"Took the groups of '{column.name}' for {len(usable)} studies, which share "
        f"{len(np.unique(matched.gene_numbers)):,} genes. Each is held out in turn."
    )
    return matched


def _can_teach(task: Task, rows: Ints) -> bool:
    """Tell whether a fold's training rows suffice, which they may not where patients lie in several studies."""
    sizes = np.unique(np.asarray(task.studies)[rows], return_counts=True)[1]
    has_others = len(sizes) == len(set(np.asarray(task.studies))) - 1
    return has_others and int(sizes.min()) >= FEWEST_IN_A_STUDY / 2 and not task.outcome[rows].fault()


def _has_contrast(outcome: Outcome) -> bool:
    return not outcome.fault() if outcome.class_labels is None else len(set(outcome.class_labels)) > 1


def _on_shared_genes(task: Task) -> Task:
    """Keep the genes that every study measures. Where no one feature does, each study's highest stands for the gene."""
    table = pd.DataFrame(task.values).groupby(task.studies)
    is_measured = (table.count().to_numpy() >= table.size().to_numpy()[:, None] / 2) & (table.std().to_numpy() > 0)
    levels = table.mean().where(is_measured, -np.inf)
    best = levels.T.groupby(task.gene_numbers).idxmax()
    is_common = is_measured.all(axis=0)
    everywhere = np.take_along_axis(is_measured, best.to_numpy().T, axis=1).all(axis=0)
    best = best[everywhere & ~best.index.isin(task.gene_numbers[is_common])]
    values, columns, places = task.values.copy(), task.columns.to_numpy(object, copy=True), best.iloc[:, 0].to_numpy()
    for study, own in best.items():
        values[np.ix_(task.studies == study, places)] = task.values[np.ix_(task.studies == study, own)]
    columns[places], is_common[places] = task.names[places], True
    if not is_common.any():
        raise InputError(
            f"No gene is measured in every group of '{task.study_column}'. Give a probe map for each platform."
        )
    kept = pd.Index(columns[is_common], dtype=object)
    # pandas builds an index's lookup table on first use, which is not safe from several threads at once.
    kept.get_indexer(kept[:1])
    return replace(
        task,
        values=values.compress(is_common, axis=1),
        columns=kept,
        names=task.names[is_common],
        gene_numbers=task.gene_numbers[is_common],
    )
