"""A run's recalibrated panels, each kept under its laboratory's name."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal, cast

from pydantic import BaseModel

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import data_folder, new_folder
from markerloom.engine.io.source import Source
from markerloom.engine.models.laboratory import Recalibration
from markerloom.engine.models.panel import Panel
from markerloom.engine.runs.folder import PANEL_FILE, Run

_NOTE_FILE = "laboratory.json"


class LaboratoryNote(BaseModel):
    """`labelled_samples` are the ids of those whose classes it learnt from, which can then validate nothing."""

    format_version: Literal[4] = 4
    name: str
    run: str
    findings: list[str]
    labelled_samples: list[str] = []


@dataclass(frozen=True)
class Laboratory:
    folder: Path
    note: LaboratoryNote

    @property
    def panel_file(self) -> Path:
        return self.folder / PANEL_FILE


def learn_laboratory(
    run: Run, source: Source, label: str | None = None, name: str | None = None, same_tissue: bool = False
) -> Laboratory:
    """Recalibrate a run's panel on these samples, and keep the result."""
    # Imported here so that the dashboard starts without scikit-learn.
    from markerloom.engine.prediction.recalibration import read_laboratory, recalibrate

    own = Panel.load(run.folder / PANEL_FILE)
    cohort = read_laboratory(own, source, label)
    panel = recalibrate(own, cohort, label, name, same_tissue)
    labelled = cohort.samples.index[cohort.samples.filter([label]).notna().all(axis="columns")] if label else []
    return keep_laboratory(run, panel, list(labelled))


def keep_laboratory(run: Run, panel: Panel, labelled_samples: Sequence[str] = ()) -> Laboratory:
    """Store a recalibrated panel. The same one is stored once, and another of the same name gets a number."""
    laboratory = cast(Recalibration, panel.recalibration)
    content = panel.model_dump_json()
    identifier, kept = hashlib.sha256(f"{run.folder.name}{content}".encode()).hexdigest()[:12], laboratories_of(run)
    if identifier in kept:
        return kept[identifier]
    wanted, taken = laboratory.name, {each.note.name for each in kept.values()}
    name = next(name for n in count(1) if (name := wanted if n == 1 else f"{wanted} ({n})") not in taken)
    named = panel.model_copy(update={"recalibration": laboratory.model_copy(update={"name": name})})
    note = LaboratoryNote(
        name=name, run=run.folder.name, findings=laboratory.findings, labelled_samples=list(labelled_samples)
    )
    with new_folder(folder := data_folder("laboratories") / identifier) as draft:
        (draft / PANEL_FILE).write_text(named.model_dump_json(), encoding="utf-8")
        (draft / _NOTE_FILE).write_text(note.model_dump_json(), encoding="utf-8")
    return Laboratory(folder, note)


def check_made_by(run: Run, panel: Panel) -> None:
    if panel.model.weights != Panel.load(run.folder / PANEL_FILE).model.weights:
        raise InputError("That panel was recalibrated from another run. Open that run first.")


def stored_laboratories() -> Iterator[Laboratory]:
    """Yield the laboratories of all runs. One whose note is damaged is left out."""
    for file in data_folder("laboratories").glob(f"[!.]*/{_NOTE_FILE}"):
        with suppress(OSError, ValueError):
            yield Laboratory(file.parent, LaboratoryNote.model_validate_json(file.read_bytes()))


def laboratories_of(run: Run) -> dict[str, Laboratory]:
    """Return a run's laboratories by id, in the order of their names."""
    own = (laboratory for laboratory in stored_laboratories() if laboratory.note.run == run.folder.name)
    return {laboratory.folder.name: laboratory for laboratory in sorted(own, key=lambda each: each.note.name)}
