"""Storing several cohorts as one, with one outcome."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import data_folder, write_errors
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.combining import STUDY, combine_cohorts
from markerloom.engine.data.design import Design
from markerloom.engine.design.annotations import patient_column, patient_ids
from markerloom.engine.explain.survival import suggested_follow_up
from markerloom.engine.io.barcodes import parse_barcodes
from markerloom.engine.io.source import Source
from markerloom.engine.outcomes.survival.reading import DAYS, read_follow_up
from markerloom.engine.workspace.cohorts import StoredCohort, import_cohort

CLASS, TIME, EVENT = "class", "follow_up_days", "event"


def pool_cohorts(stored: Sequence[StoredCohort], labels: Sequence[str | None], name: str | None) -> StoredCohort:
    """Store the cohorts as one. `labels` names each one's outcome column, or is None throughout for survival."""
    if len({label is None for label in labels}) > 1:
        raise InputError("Choose survival for all of these cohorts, or a column for each.")
    heading = labels[0] if len(set(labels)) == 1 else CLASS
    cohorts = [_with_outcome(each, label, heading) for each, label in zip(stored, labels, strict=True)]
    pooled = combine_cohorts(cohorts)
    # A column that some studies lack would follow the study.
    shared = [column for column in pooled.samples if column == STUDY or all(column in c.samples for c in cohorts)]
    with write_errors(uploads := data_folder("uploads")), TemporaryDirectory(prefix=".", dir=uploads) as folder:
        files = {role: str(Path(folder, f"{role}.csv")) for role in ("expression", "samples", "platform")}
        values = [pa.array(row, from_pandas=True) for row in np.ascontiguousarray(pooled.expression.to_numpy())]
        table = pa.table([pa.array(pooled.expression.columns), *values], ["feature", *pooled.expression.index])
        csv.write_csv(table, files["expression"])
        pooled.samples[shared].to_csv(files["samples"], index_label="sample")
        if (genes := pooled.symbols.dropna()).empty or genes.eq(genes.index).all():
            del files["platform"]
        else:
            genes.rename("symbol").to_csv(files["platform"], index_label="probe")
        design = Design(label=heading, batch=[STUDY]) if heading else Design(time=TIME, event=EVENT, batch=[STUDY])
        return import_cohort(Source.model_validate(files | {"scale": "log", "name": name or pooled.name}), design)


def _with_outcome(stored: StoredCohort, label: str | None, heading: str | None) -> Cohort:
    """Return the cohort with its outcome under the common heading, and with patient ids that no other cohort uses."""
    cohort = stored.read()
    samples, column = cohort.samples, stored.overview.patient or patient_column(cohort.samples)
    patients = patient_ids(samples, column).fillna(samples.index.to_series())
    # A TCGA barcode names the same patient in every cohort.
    patients = parse_barcodes(samples.index)["patient"].fillna(f"{cohort.name} " + patients)
    outcome = {heading: samples[label]} if label and heading else _follow_up(cohort)
    return replace(
        cohort, samples=samples.drop(columns=column or [], errors="ignore").assign(patient=patients, **outcome)
    )


def _follow_up(cohort: Cohort) -> dict[str, pd.Series]:
    columns = suggested_follow_up(cohort.samples)
    time, event, unit = read_follow_up(cohort.samples, *columns, []) if columns else (np.zeros(0), np.zeros(0), "")
    if not unit:
        raise InputError(
            f"The follow-up of {cohort.name} cannot be matched with the others'. Name its columns with their unit, "
            "as in os_months and os_event, and import it again."
        )
    days = pd.Series(time * DAYS[unit], cohort.samples.index)
    happened = pd.Series(np.where(event, "1", "0"), days.index, dtype="str")
    return {TIME: days.round(3).astype("str").where(days.notna()), EVENT: happened.where(days.notna())}
