"""From a cohort's annotations to a task: the outcome's classes, the patients and the reference group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from markerloom.engine.annotations import (
    as_numbers,
    column_of,
    group_stages,
    outcome_columns,
    patient_column,
    patient_ids,
    select_classes,
    suggested_reference,
)
from markerloom.engine.arrays import Flags
from markerloom.engine.cohort import Cohort
from markerloom.engine.errors import InputError, quoted
from markerloom.engine.io.barcodes import parse_barcodes
from markerloom.engine.left_out import left_out_kinds
from markerloom.engine.methods.registry import Method
from markerloom.engine.patients import find_patients
from markerloom.engine.prediction.calls import NO_CALL
from markerloom.engine.runs.request import Request
from markerloom.engine.task import Task
from markerloom.engine.validation.folds import Fold

FEWEST_PATIENTS = 3
_ABSENCE = r"(?i)^(?:0|no|not|non\w*|false|wt|wild.?type)\b|\b(?:normal|healthy|control|benign|neg|negative)\b|-$"


def build_task(cohort: Cohort, request: Request) -> Task:
    # Samples are sorted by id, so that the folds do not depend on the order of the files.
    samples = cohort.samples.sort_index()
    expression = cohort.expression.loc[samples.index]
    labels = select_classes(written := column_of(samples, request.label, "label"), request)
    if labels.nunique() < 2:
        found = f"only one class, {quoted(labels.dropna().unique())}" if labels.nunique() else "no labelled samples"
        raise InputError(f"The column '{request.label}' has {found}. Choose an outcome with at least two classes.")
    if (labels == NO_CALL).any():
        raise InputError(f"A class cannot be called '{NO_CALL}'. Leave it out with --drop, or rename it with --merge.")
    column = request.patient or patient_column(samples)
    named = patient_ids(samples, column)
    if column:
        _check_patient_column(named[labels.notna()], labels.dropna(), column, cohort.repairs)
    patients, joins = find_patients(named, samples, expression, labels, is_stated=request.patient is not None)
    cohort.repairs.extend(joins)
    counts = pd.Series(patients).groupby(labels.to_numpy()).nunique()
    if len(small := counts.index[counts < FEWEST_PATIENTS]):
        raise InputError(
            f"In '{request.label}', fewer than {FEWEST_PATIENTS} patients have the class {quoted(small)}, too few to "
            f"validate. Leave a class out with --drop CLASS, or join it to another with --merge CLASS=OTHER."
            + (f" The patients are those of '{column}'; --patient names another column." if column else "")
            + "".join(f" {join}" for join in joins)
        )
    kinds = left_out_kinds(expression, samples, labels, group_stages(written, request.stages), patients)
    return Task.build(expression, labels, cohort.genes, patients, _reference_mask(samples, request.reference), kinds)


def check_reference(cohort: Cohort, task: Task, folds: Sequence[Fold], request: Request, method: Method) -> None:
    """Refuse before any fit if some fold would lack the reference that the method needs."""
    advice = "Choose a larger reference group, or more folds."
    if request.reference is None:
        suggested = suggested_reference(cohort.samples)
        advice = (
            f"This cohort suggests --reference {suggested}." if suggested else "Name it with --reference COLUMN=VALUE."
        )
    method.check_reference(min(task.reference[fold.train].sum() for fold in folds), advice)


def clinical_table(cohort: Cohort, task: Task, request: Request) -> pd.DataFrame | None:
    """The clinical columns for the task's samples: numbers where nearly all values are, and otherwise text."""
    names = [part for name in request.clinical for part in ([name] if name in cohort.samples else name.split(","))]
    table = {}
    for name in names:
        values = column_of(cohort.samples, name.strip(), "clinical").loc[task.samples]
        if values.name == column_of(cohort.samples, request.label, "label").name:
            raise InputError(f"'{name}' is the outcome itself, so it cannot be a clinical column.")
        numbers = as_numbers(values)
        table[name] = values.fillna("").astype(object) if numbers is None else numbers
    return pd.DataFrame(table) if table else None


def positive_class(task: Task, name: str | None) -> int | None:
    """The class that sensitivity is about. Of two, it is the one that does not read as the absence of something."""
    classes = pd.Index(task.classes, dtype="str")
    if name is not None:
        found = np.flatnonzero(classes == name if name in classes else classes.str.casefold() == name.casefold())
        if not found.size:
            raise InputError(f"The positive class '{name}' is not one of the outcome's, {quoted(classes, 20)}.")
        return int(found[0])
    return None if len(classes) > 2 else int(list(classes.str.contains(_ABSENCE)) != [False, True])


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
