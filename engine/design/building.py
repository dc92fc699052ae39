"""From a cohort's annotations to a task: the outcome, the patients and the reference group."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.clinical import ClinicalColumn, encode_columns
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.columns import as_numbers, column_and_value, column_of
from markerloom.engine.data.design import Design
from markerloom.engine.data.stages import group_stages
from markerloom.engine.design.annotations import outcome_columns, patient_column, patient_ids
from markerloom.engine.design.left_out import left_out_kinds
from markerloom.engine.design.patients import find_patients
from markerloom.engine.design.studies import with_studies
from markerloom.engine.design.task import Task
from markerloom.engine.io.barcodes import parse_barcodes
from markerloom.engine.outcomes.registry import read_outcome


def build_task(cohort: Cohort, design: Design) -> Task:
    """Return the task that the design describes, and add to the cohort's repairs what was decided on the way."""
    # Samples are sorted by id, so that the folds do not depend on the order of the files.
    samples = cohort.samples.sort_index()
    expression = cohort.expression.loc[samples.index]
    outcome = read_outcome(samples, design, cohort.repairs)
    labels = pd.Series(outcome.groups.of_samples, samples.index, dtype="str")
    column = design.patient or patient_column(samples)
    named = patient_ids(samples, column)
    if column:
        _check_patient_column(named[labels.notna()], labels.dropna(), column, cohort.repairs)
    patients, joins = find_patients(named, samples, expression, labels, is_stated=design.patient is not None)
    cohort.repairs.extend(joins)
    if shortage := outcome.shortage(patients):
        source = [f"The patients are those of '{column}'; --patient names another column."] if column else []
        raise InputError(" ".join([f"In '{design.time or design.label}', {shortage}", *source, *joins]))
    written = group_stages(design.outcome_sources(samples)[0], design.stages)
    kinds = left_out_kinds(expression, samples, labels, written.where(written.isin(design.drop)), patients)
    task = Task.build(expression, outcome, cohort.symbols, patients, _reference_mask(samples, design.reference), kinds)
    return _adjusted(with_studies(task, samples, design, cohort.repairs), cohort, design)


def _adjusted(task: Task, cohort: Cohort, design: Design) -> Task:
    samples, columns = cohort.samples.loc[task.samples], []
    for values in _clinical_columns(samples.iloc[task.labelled], design.adjust, design):
        columns.append(column := ClinicalColumn.of(values))
        gaps = np.isnan(column.encode(values)).any(axis=1).sum()
        if gaps > len(values) / 2:
            raise InputError(
                f"'{column.name}' is empty for {gaps} of {len(values)} samples, too many to adjust for it."
            )
        form = f"with {quoted(column.levels[1:], 20)} against '{column.levels[0]}'" if column.levels else "as a number"
        lacking = (
            f" For {gaps} samples with no value or a rare one, the average stands in and no call is made."
            if gaps
            else ""
        )
        cohort.repairs.append(f"Adjusted for '{column.name}', {form}.{lacking}")
    return replace(task, adjusted_for=tuple(columns), covariates=encode_columns(columns, samples))


def _clinical_columns(samples: pd.DataFrame, typed: Sequence[str], design: Design) -> list[pd.Series]:
    names = [part.strip() for name in typed for part in ([name] if name in samples else name.split(","))]
    columns = {values.name: values for name in names for values in [column_of(samples, name, "clinical")]}
    for source in design.outcome_sources(samples):
        if source.name in columns:
            raise InputError(f"'{source.name}' is the outcome itself, so it cannot be a clinical column.")
    return list(columns.values())


def clinical_table(cohort: Cohort, task: Task, design: Design) -> pd.DataFrame | None:
    """Return the clinical columns for the task's samples: numbers where nearly all values are, and otherwise text."""
    table = {
        values.name: values.fillna("").astype(object) if (numbers := as_numbers(values)) is None else numbers
        for values in _clinical_columns(cohort.samples.loc[task.samples], design.clinical, design)
    }
    return pd.DataFrame(table) if table else None


def only_outcome(cohort: Cohort) -> str:
    """The label column, where the sample table leaves no choice."""
    options = outcome_columns(cohort.samples)
    # A tissue column that only repeats the barcodes is no rival to one that the user wrote.
    if (
        len(options) == 2
        and "tissue" in options
        and cohort.samples["tissue"].equals(parse_barcodes(cohort.samples.index)["tissue"])
    ):
        options.remove("tissue")
    if len(options) == 1:
        return options[0]
    if cohort.samples.columns.empty:
        raise InputError("The samples have no classes. Give a sample table with --samples, and name it with --label.")
    raise InputError(
        f"Name the outcome with --label, or with --time and --event. The columns are {quoted(cohort.samples, 20)}."
    )


def _check_patient_column(patients: pd.Series, labels: pd.Series, column: str, repairs: list[str]) -> None:
    blank, given = patients.isna().sum(), patients.dropna()
    # Merged cells saved as text leave each id in its first row alone. Controls that all lack an id are no such case.
    typed = given.index[parse_barcodes(given.index)["patient"].isna()]
    if len(typed) > 1 and given.is_unique and patients[labels.isin(labels[typed])].isna().mean() >= 0.25:
        raise InputError(
            f"'{column}' is empty for {blank} of {len(patients)} samples and names no patient twice, as if its cells "
            "had been merged. Fill in every sample's patient, so that each patient stays in one fold."
        )
    if given.duplicated().any():
        repairs.append(f"Kept the samples of each '{column}' in one fold.")
    if blank:
        repairs.append(f"{blank} samples have no '{column}', so each counts as a patient of its own.")


def _reference_mask(samples: pd.DataFrame, reference: str | None) -> Flags | None:
    if reference is None:
        return None
    values, value = column_and_value(samples, reference, "reference") if "=" in reference else (None, None)
    if values is None or value is None:
        raise InputError(f"The reference '{reference}' must be COLUMN=VALUE, such as tissue=normal.")
    mask = (values.str.casefold() == value.casefold()).to_numpy()
    if not mask.any():
        raise InputError(
            f"No sample has '{value}' in '{values.name}'. Its values are {quoted(values.dropna().unique())}."
        )
    return mask
