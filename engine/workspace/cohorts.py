"""Cohorts imported into the data folder: copies of their files, with the overview that the Cohort page shows."""

import contextlib
import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from filelock import FileLock
from pydantic import BaseModel

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import check_memory
from markerloom.engine.core.storage import (
    data_folder,
    new_folder,
    remove_drafts,
    remove_folder,
    write_atomically,
    write_errors,
)
from markerloom.engine.core.tables import read_stored_table, table_types, write_tables
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.decisions import Choices, Decision
from markerloom.engine.data.design import Design
from markerloom.engine.data.scale import Scale
from markerloom.engine.design.quality import associations, sample_quality
from markerloom.engine.io.reader import files_in
from markerloom.engine.io.source import Source
from markerloom.engine.io.text import read_errors
from markerloom.engine.knowledge.paths import DEMO
from markerloom.engine.knowledge.tissues import tissues_of
from markerloom.engine.workspace.review import patient_decision

_OVERVIEW_FILE = "cohort.json"
_PARSED = f"parsed-{version('markerloom')}"
_TOTALS_FILE = "library_sizes.npy"
_PREVIEW_SAMPLES, _PREVIEW_FEATURES = 4, 6


class Overview(BaseModel):
    """`files` holds paths inside the cohort's folder, by role. A pooled one has the `pooled` design.

    `patient` is the patient column, where the user chose one on import.
    """

    format_version: Literal[1, 4] = 4
    name: str
    files: dict[str, str]
    scale: Scale
    samples: int
    features: int
    genes: int
    repairs: list[str]
    variance_shares: list[float]
    tissues: list[str] | None = None
    pooled: Design | None = None
    choices: Choices = Choices()
    decisions: dict[str, Decision] = {}
    patient: str | None = None


@dataclass(frozen=True)
class StoredCohort:
    folder: Path
    overview: Overview

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def source(self) -> Source:
        files = {role: str(self.folder / file) for role, file in self.overview.files.items()}
        return Source.model_validate(
            {"expression": DEMO}
            if self.id == DEMO
            else files | {"scale": self.overview.scale, "name": self.overview.name, "choices": self.overview.choices}
        )

    @cached_property
    def samples(self) -> pd.DataFrame:
        return self.table("samples").set_axis(self.table("quality")["sample"]).iloc[:, 1:]

    @cached_property
    def tissues(self) -> list[str] | None:
        """The tissues whose markers stand out, which format 1 did not store; None where it has too few markers."""
        return self.overview.tissues if self.overview.format_version > 1 else _clear_tissues(self.read())

    def table(self, name: str) -> pd.DataFrame:
        return read_stored_table(self.folder, name)

    def read(self) -> Cohort:
        """Return the cohort as parsed on import, unless that was by another release, whose reader may have differed."""
        parsed, overview = self.folder / _PARSED, self.overview
        if not parsed.exists():
            return self.source.read()
        with read_errors(parsed):
            genes, samples = (pd.read_parquet(parsed / f"{name}.parquet") for name in ("genes", "samples"))
            expression = pd.DataFrame(np.load(parsed / "values.npy"), samples.index, genes.index, copy=False)
            totals = pd.Series(np.load(parsed / _TOTALS_FILE), samples.index) if overview.scale == "counts" else None
        described = [*overview.repairs], overview.scale, overview.name
        return Cohort(expression, genes["gene"], samples, *described, totals, genes.get("mouse"), overview.decisions)


def read_source(source: Source) -> Cohort:
    """Read a cohort, without parsing its files again if they are those of a stored one."""
    # The command line must also work where the data folder is damaged or cannot be made.
    with contextlib.suppress(InputError):
        for cohort in _intact_cohorts():
            if cohort.source == source:
                return cohort.read()
    return source.read()


def import_cohort(source: Source, pooled: Design | None = None, patient: str | None = None) -> StoredCohort:
    """Store a cohort. The same files give the same id, so importing twice stores once."""
    cohort = source.read()
    check_memory(8 * cohort.expression.size + 12 * len(cohort.expression) ** 2, f"checking {cohort.name}")
    is_demo, checksums = source == Source(expression=DEMO), source.checksums()
    patient_decision(cohort.samples, patient)
    chosen = "".join([*source.choices.model_dump(exclude_none=True).values(), patient or ""])
    digest = hashlib.sha256(f"{checksums}{cohort.scale}{cohort.name}{chosen}".encode()).hexdigest()[:12]
    folder = data_folder("cohorts") / (DEMO if is_demo else digest)
    with write_errors(folder), FileLock(data_folder() / "cohorts.lock"):
        if not _is_whole(folder, checksums):
            remove_drafts(folder)
            with new_folder(folder) as draft:
                files = {} if is_demo else _copy(source.files, draft)
                _write(cohort, draft, files=files, pooled=pooled, choices=source.choices, patient=patient)
                # A damaged copy is replaced. Its id shows that these are the very files that it held.
                remove_folder(folder)
    return _load(folder)


def rename_cohort(cohort: StoredCohort, name: str) -> None:
    """Give a stored cohort another name. Its id stays, and so do the runs that were made from it."""
    if not (name := " ".join(name.split())):
        raise InputError("Type a name for the cohort.")
    if any(other.overview.name == name and other.id != cohort.id for other in _intact_cohorts()):
        raise InputError(f"Another cohort is named '{name}'. Choose a name that tells them apart.")
    overview = cohort.overview.model_copy(update={"name": name})
    write_atomically(cohort.folder / _OVERVIEW_FILE, overview.model_dump_json(indent=2))


def _is_whole(folder: Path, checksums: dict[str, str]) -> bool:
    with contextlib.suppress(OSError, ValueError):
        stored = _load(folder)
        for name in table_types(folder):
            stored.table(name)
        stored.read()
        return stored.source.checksums() == checksums
    return False


def stored_cohorts() -> dict[str, StoredCohort]:
    """Return the stored cohorts by id, with the demo first."""
    cohorts = list(_intact_cohorts())
    if DEMO not in (cohort.id for cohort in cohorts):
        cohorts.append(import_cohort(Source(expression=DEMO)))
    return {cohort.id: cohort for cohort in sorted(cohorts, key=lambda c: (c.id != DEMO, c.overview.name))}


def _intact_cohorts() -> Iterator[StoredCohort]:
    for folder in data_folder("cohorts").glob("[!.]*"):
        with contextlib.suppress(OSError, ValueError):
            yield _load(folder)


def _load(folder: Path) -> StoredCohort:
    return _described(folder, (folder / _OVERVIEW_FILE).read_bytes())


@lru_cache(maxsize=64)
def _described(folder: Path, overview: bytes) -> StoredCohort:
    return StoredCohort(folder, Overview.model_validate_json(overview))


def _clear_tissues(cohort: Cohort) -> list[str] | None:
    return tissues.clear() if (tissues := tissues_of(cohort.expression, cohort.genes)) else None


def _copy(originals: dict[str, Path], folder: Path) -> dict[str, str]:
    """Copy the files, and return where each lies. Of a pipeline's folder, only what is read is copied."""
    for role, original in originals.items():
        for file in files_in(original, originals.values()) if original.is_dir() else [original]:
            copy = folder / role / original.name / file.relative_to(original)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    return {role: f"{role}/{original.name}" for role, original in originals.items()}


def _write(cohort: Cohort, folder: Path, **described: Any) -> None:
    (parsed := folder / _PARSED).mkdir()
    np.save(parsed / "values.npy", cohort.expression.to_numpy())
    if cohort.library_sizes is not None:
        np.save(parsed / _TOTALS_FILE, cohort.library_sizes.to_numpy())
    mouse = {} if cohort.mouse_genes is None else {"mouse": cohort.mouse_genes}
    cohort.genes.to_frame("gene").assign(**mouse).to_parquet(parsed / "genes.parquet")
    cohort.samples.to_parquet(parsed / "samples.parquet")
    quality, shares = sample_quality(cohort.expression)
    preview = cohort.expression.iloc[:_PREVIEW_SAMPLES, :_PREVIEW_FEATURES].T
    tables = {
        "samples": cohort.samples.rename_axis("#").reset_index(allow_duplicates=True),
        "quality": quality,
        "associations": associations(cohort.samples),
        "preview": pd.concat([cohort.symbols[preview.index], preview], axis="columns").reset_index(),
    }
    write_tables(folder, tables)
    overview = Overview(
        name=cohort.name,
        scale=cohort.scale,
        samples=len(cohort.expression),
        features=len(cohort.genes),
        genes=cohort.genes.nunique(),
        repairs=cohort.repairs,
        variance_shares=shares,
        tissues=_clear_tissues(cohort),
        decisions=cohort.decisions,
        **described,
    )
    (folder / _OVERVIEW_FILE).write_text(overview.model_dump_json(indent=2), encoding="utf-8")
