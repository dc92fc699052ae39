"""New samples scored from the dashboard, kept so that a reload or a printout shows the same result."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, field_validator

from markerloom.engine.core.storage import data_folder, new_folder, new_id
from markerloom.engine.core.tables import read_stored_table, table_types, write_tables
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.design import Design
from markerloom.engine.io.source import Source
from markerloom.engine.models.panel import Panel
from markerloom.engine.prediction.advice import Advice
from markerloom.engine.prediction.calls import standardised_features
from markerloom.engine.prediction.external import External
from markerloom.engine.runs.folder import PANEL_FILE, Run
from markerloom.engine.runs.training_samples import own_levels, training_samples
from markerloom.engine.validation.findings import with_score_called
from markerloom.engine.workspace.laboratories import Laboratory, check_made_by

_NOTE_FILE = "batch.json"


class BatchNote(BaseModel):
    """`source` and `design` say what was scored, and `findings` what its laboratory's recalibration found."""

    format_version: Literal[1, 2, 3, 4] = 4
    name: str
    run: str
    recalibrated_on: str | None
    external: External | None
    repairs: list[str] = []
    unchecked: list[str] = []
    training_samples: list[str] = []
    source: Source | None = None
    design: Design | None = None
    advice: Advice | None = None
    findings: list[str] = []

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
    def title(self) -> str:
        return f"{self.note.name}, recalibrated" if self.note.recalibrated_on else self.note.name

    @property
    def table_names(self) -> set[str]:
        return set(table_types(self.folder))

    def table(self, name: str) -> pd.DataFrame:
        return read_stored_table(self.folder, name)


def score_batch(
    run: Run, source: Source, design: Design | None, by: Laboratory | Path | None = None, into: Path | None = None
) -> Batch:
    """Call a file's samples with a laboratory's panel, a panel's file or else the run's own, and store the result.

    It is stored `into` this new folder, or else in the data folder.
    """
    # Imported here so that the dashboard starts without scikit-learn.
    from markerloom.engine.prediction.new_samples import score_cohort

    panel = Panel.load(by.panel_file if isinstance(by, Laboratory) else by or run.folder / PANEL_FILE)
    check_made_by(run, panel)
    labelled = by.note.labelled_samples if isinstance(by, Laboratory) else []

    def seen_before(cohort: Cohort) -> list[str]:
        return list(
            dict.fromkeys([*training_samples(run, panel, cohort), *cohort.samples.index.intersection(labelled)])
        )

    scored = score_cohort(panel, source, design, seen_before)
    tables = (
        scored.tables
        | scored.calls.details
        | {
            "predictions": scored.calls.table,
            "contributions": scored.calls.contributions,
            "values": standardised_features(panel, scored.cohort.expression, scored.cohort.symbols).reset_index(),
            "own_levels": own_levels(run, panel, scored.cohort).reset_index(),
        }
    )
    laboratory = panel.recalibration
    note = BatchNote(
        name=scored.cohort.name,
        run=run.folder.name,
        recalibrated_on=laboratory.name if laboratory else None,
        external=scored.external,
        repairs=scored.cohort.repairs,
        unchecked=scored.calls.unchecked,
        training_samples=scored.training_samples,
        source=source,
        design=design,
        advice=scored.advice,
        findings=laboratory.findings if laboratory else [],
    )
    with new_folder(folder := into or data_folder("patients") / new_id()) as draft:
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


def validations_of(run: Run) -> dict[str, Batch]:
    """Return the run's batches whose outcomes were known, newest first."""
    return {key: batch for key, batch in batches_of(run).items() if batch.note.external}
