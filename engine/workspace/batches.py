"""New samples scored from the dashboard, kept so that a reload or a printout shows the same result."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, field_validator

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import data_folder, new_folder, new_id
from markerloom.engine.core.tables import read_stored_table, table_types, write_tables
from markerloom.engine.data.design import Design
from markerloom.engine.io.source import Source
from markerloom.engine.models.panel import Panel
from markerloom.engine.prediction.calls import on_training_scale
from markerloom.engine.prediction.external import External
from markerloom.engine.preparation.features import feature_values
from markerloom.engine.runs.folder import PANEL_FILE, Run
from markerloom.engine.runs.training_samples import own_levels, training_samples
from markerloom.engine.validation.findings import with_score_called

_NOTE_FILE = "batch.json"


class BatchNote(BaseModel):
    format_version: Literal[1, 2, 3] = 3
    name: str
    run: str
    recalibrated_on: str | None
    external: External | None
    repairs: list[str] = []
    unchecked: list[str] = []
    training_samples: list[str] = []

    @field_validator("external", mode="before")
    @classmethod
    def _migrated(cls, external: Any) -> Any:
        """Rename the score, which formats 1 and 2 called `auc`."""
        return with_score_called(external, "auc", "score")


@dataclass(frozen=True)
class Batch:
    """Has a run's tables about patients, under the same names."""

    folder: Path
    note: BatchNote

    @property
    def table_names(self) -> set[str]:
        return set(table_types(self.folder))

    def table(self, name: str) -> pd.DataFrame:
        return read_stored_table(self.folder, name)


def score_batch(run: Run, source: Source, design: Design | None, panel_file: Path | None = None) -> Batch:
    # Imported here so that the dashboard starts without scikit-learn.
    from markerloom.engine.prediction.new_samples import score_cohort

    panel = Panel.load(panel_file or run.folder / PANEL_FILE)
    if panel.model.weights != Panel.load(run.folder / PANEL_FILE).model.weights:
        raise InputError("That panel was recalibrated from another run. Open that run first.")
    scored = score_cohort(panel, source, design, partial(training_samples, run, panel))
    x, symbols, genes = scored.cohort.expression, scored.cohort.genes, panel.checked_profile().genes
    measured = pd.DataFrame(on_training_scale(panel, x, symbols, genes), columns=[gene.column for gene in genes])
    features = panel.standardised(feature_values(measured, panel.features))
    is_measured = [
        measured[[gene.column for gene in feature.genes]].notna().all(axis="columns") for feature in panel.features
    ]
    values = pd.DataFrame(features, x.index, panel.names).where(pd.concat(is_measured, axis="columns").to_numpy())
    tables = (
        scored.tables
        | scored.calls.details
        | {
            "predictions": scored.calls.table,
            "contributions": scored.calls.contributions,
            "values": values.rename_axis(columns="feature").stack().rename("standardised").reset_index(),
            "own_levels": own_levels(run, panel, scored.cohort).reset_index(),
        }
    )
    recalibrated_on = panel.recalibration.cohort if panel.recalibration else None
    note = BatchNote(
        name=scored.cohort.name,
        run=run.folder.name,
        recalibrated_on=recalibrated_on,
        external=scored.external,
        repairs=scored.cohort.repairs,
        unchecked=scored.calls.unchecked,
        training_samples=scored.training_samples,
    )
    with new_folder(folder := data_folder("patients") / new_id()) as draft:
        write_tables(draft, tables)
        (draft / _NOTE_FILE).write_text(note.model_dump_json(), encoding="utf-8")
    return Batch(folder, note)


def stored_batches() -> Iterator[Batch]:
    """Yield the batches, newest first. One whose note is damaged is left out."""
    for file in sorted(data_folder("patients").glob(f"[!.]*/{_NOTE_FILE}"), reverse=True):
        with suppress(OSError, ValueError):
            yield Batch(file.parent, BatchNote.model_validate_json(file.read_bytes()))


def batches_of(run: Run) -> dict[str, Batch]:
    return {batch.folder.name: batch for batch in stored_batches() if batch.note.run == run.folder.name}
