"""From a cohort's annotations to a task: the outcome, the patients and the reference group."""

import pandas as pd

from markerloom.engine.core.arrays import Flags
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.columns import as_numbers, column_of
from markerloom.engine.data.design import Design
from markerloom.engine.data.stages import group_stages
from markerloom.engine.design.annotations import outcome_columns, patient_column, patient_ids
from markerloom.engine.design.left_out import left_out_kinds
from markerloom.engine.design.patients import find_patients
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
        raise InputError(" ".join([f"In '{design.label}', {shortage}", *source, *joins]))
    written = group_stages(column_of(samples, design.label, "label"), design.stages)
    kinds = left_out_kinds(expression, samples, labels, written.where(written.isin(design.drop)), patients)
    return Task.build(expression, outcome, cohort.genes, patients, _reference_mask(samples, design.reference), kinds)


def clinical_table(cohort: Cohort, task: Task, design: Design) -> pd.DataFrame | None:
    """The clinical columns for the task's samples: numbers where nearly all values are, and otherwise text."""
    names = [part for name in design.clinical for part in ([name] if name in cohort.samples else name.split(","))]
    table = {}
    for name in names:
        values = column_of(cohort.samples, name.strip(), "clinical").loc[task.samples]
        if values.name == column_of(cohort.samples, design.label, "label").name:
            raise InputError(f"'{name}' is the outcome itself, so it cannot be a clinical column.")
        numbers = as_numbers(values)
        table[name] = values.fillna("").astype(object) if numbers is None else numbers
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
    raise InputError(f"Name the outcome with --label. The columns are {quoted(options or cohort.samples, 20)}.")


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
    # A column's own name may hold an equals sign.
    named = max((name for name in samples if reference.startswith(f"{name}=")), key=len, default="")
    rest, equals, value = (part.strip() for part in reference[len(named) :].partition("="))
    column = named + rest
    if not equals:
        raise InputError(f"The reference '{reference}' must be COLUMN=VALUE, such as tissue=normal.")
    values = column_of(samples, column, "reference")
    mask = (values.str.casefold() == value.casefold()).to_numpy()
    if not mask.any():
        raise InputError(f"No sample has '{value}' in '{column}'. Its values are {quoted(values.dropna().unique())}.")
    return mask
