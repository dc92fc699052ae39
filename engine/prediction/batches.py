"""New samples scored from the dashboard, kept so that a reload or a printout shows the same result."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel

from markerloom.engine.errors import InputError
from markerloom.engine.panel import Panel
from markerloom.engine.prediction.calls import on_training_scale
from markerloom.engine.prediction.training_samples import own_levels
from markerloom.engine.runs.folder import PANEL_FILE, Run
from markerloom.engine.runs.request import Source
from markerloom.engine.runs.summary import External
from markerloom.engine.storage import data_folder, new_folder, new_id
from markerloom.engine.tables import read_stored_table, write_tables

_NOTE_FILE = "batch.json"


class BatchNote(BaseModel):
    format_version: Literal[1, 2] = 2
    name: str
    run: str
    recalibrated_on: str | None
    external: External | None
    repairs: list[str] = []
    unchecked: list[str] = []
    training_samples: list[str] = []


@dataclass(frozen=True)
class Batch:
    """Has a run's tables about patients, under the same names."""

    folder: Path
    note: BatchNote

    def table(self, name: str) -> pd.DataFrame:
        return read_stored_table(self.folder, name)


def score_batch(run: Run, source: Source, label: str | None, panel_file: Path | None = None) -> Batch:
    # Imported here so that the dashboard starts without scikit-learn.
    from markerloom.engine.prediction.new_samples import score_cohort

    panel = Panel.load(panel_file or run.folder / PANEL_FILE)
    if panel.weights != Panel.load(run.folder / PANEL_FILE).weights:
        raise InputError("That panel was recalibrated from another run. Open that run first.")
    scored = score_cohort(panel, source, label, run)
    x, symbols, genes = scored.cohort.expression, scored.cohort.genes, panel.checked_profile().genes
    measured = pd.DataFrame(on_training_scale(panel, x, symbols, genes), columns=[gene.column for gene in genes])
    features = panel.standardised(measured)
    is_measured = [
        measured[[gene.column for gene in feature.genes]].notna().all(axis="columns") for feature in panel.features
    ]
    values = pd.DataFrame(features, x.index, panel.names).where(pd.concat(is_measured, axis="columns").to_numpy())
    tables = scored.tables | {
        "predictions": scored.calls.table,
        "contributions": scored.calls.contributions,
        "values": values.rename_axis(columns="feature").stack().rename("standardised").reset_index(),
        "own_levels": own_levels(run, panel, scored.cohort).reset_index(),
    }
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
    """Newest first. One whose note is damaged is left out."""
    for file in sorted(data_folder("patients").glob(f"[!.]*/{_NOTE_FILE}"), reverse=True):
        with suppress(OSError, ValueError):
            yield Batch(file.parent, BatchNote.model_validate_json(file.read_bytes()))


def batches_of(run: Run) -> dict[str, Batch]:
    return {batch.folder.name: batch for batch in stored_batches() if batch.note.run == run.folder.name}
