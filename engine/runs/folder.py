"""The run folder: JSON and tables that can be copied to another computer."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import new_folder, write_atomically, write_errors
from markerloom.engine.core.tables import read_stored_table, table_types, to_tsv, write_tables
from markerloom.engine.outcomes.words import withhold
from markerloom.engine.runs.migration import migrated_summary, with_baseline
from markerloom.engine.runs.summary import FORMAT_VERSION, ComparisonSummary, Provenance, Summary

SUMMARY_FILE = "summary.json"
PANEL_FILE = "panel.json"
COMPARISON_FILE = "comparison.json"


class Result[Described: Provenance]:
    """A folder of tables and the file that describes them."""

    def __init__(self, folder: Path, file: str, shape: type[Described]) -> None:
        self.folder = folder
        try:
            stored = json.loads((folder / file).read_text(encoding="utf-8"))
            is_newer = stored["format_version"] > FORMAT_VERSION
            if not is_newer:
                self.summary = shape.from_stored(migrated_summary(stored))
        except OSError, ValueError, KeyError, TypeError, RecursionError:
            raise InputError(f"{folder} is not a run folder: its {file} is missing or damaged.") from None
        if is_newer:
            raise InputError(f"The run in {folder} was made by a newer Markerloom. Upgrade to open it.")
        self._tables: dict[str, pd.DataFrame] = {}

    @property
    def classes(self) -> list[str]:
        return list(self.summary.cohort.class_sizes)

    @cached_property
    def table_names(self) -> set[str]:
        # A name becomes part of a path, and the folder may have come from anywhere.
        return {name for name in table_types(self.folder) if name.isidentifier()}

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.table_names:
            raise InputError(f"The run in {self.folder} has no table {name!r}.")
        if name not in self._tables:
            self._tables[name] = self._read(name)
        return self._tables[name]

    def _read(self, name: str) -> pd.DataFrame:
        return read_stored_table(self.folder, name)


class Run(Result[Summary]):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, SUMMARY_FILE, Summary)
        if self.summary.withheld:
            self.table_names.discard("survival")

    def _read(self, name: str) -> pd.DataFrame:
        table = super()._read(name)
        if name == "predictions":
            # The file keeps its calls while a verdict may still allow them.
            return withhold(table, self.summary.withheld)
        return with_baseline(table, self.table("predictions")) if name == "contributions" else table


class Comparison(Result[ComparisonSummary]):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, COMPARISON_FILE, ComparisonSummary)


def open_result(folder: Path) -> Run | Comparison:
    return Comparison(folder) if (folder / COMPARISON_FILE).exists() else Run(folder)


def journal_folder(folder: Path) -> Path:
    """Where the finished fits of the run in `folder` wait until it ends."""
    return folder.with_name(f".{folder.name}.unfinished")


def awaits_verdict(folder: Path, identity: str) -> bool:
    """Whether `folder` holds this very run, stopped before its verdict. If it holds anything else, it is refused."""
    with write_errors(folder):
        if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
            return False
    with suppress(InputError):
        if (summary := Run(folder).summary).identity == identity and summary.lacks_verdict:
            return True
    raise InputError(f"{folder} already exists and is not empty. Choose a new folder for the result.")


def write_run(folder: Path, summary: Summary, panel_json: str, tables: Mapping[str, pd.DataFrame]) -> None:
    if summary.withheld and not summary.lacks_verdict:
        tables = {name: table for name, table in tables.items() if name != "survival"}
        tables["predictions"] = withhold(tables["predictions"], summary.withheld)
    with new_folder(folder) as draft:
        write_tables(draft, tables)
        (draft / PANEL_FILE).write_text(panel_json, encoding="utf-8")
        _write_summary(draft, summary)


def write_verdict(folder: Path, summary: Summary, panel_json: str) -> None:
    """Add the verdict to a run's folder.

    The summary comes last, so that a run which is stopped in between is judged again.
    """
    write_atomically(folder / PANEL_FILE, panel_json)
    if summary.withheld:
        predictions = withhold(read_stored_table(folder, "predictions"), summary.withheld)
        write_atomically(folder / "predictions.tsv", to_tsv(predictions))
    _write_summary(folder, summary)


def write_comparison(folder: Path, summary: ComparisonSummary, tables: Mapping[str, pd.DataFrame]) -> None:
    with new_folder(folder) as draft:
        write_tables(draft, tables)
        (draft / COMPARISON_FILE).write_text(summary.to_json(), encoding="utf-8")


def _write_summary(folder: Path, summary: Summary) -> None:
    write_atomically(folder / SUMMARY_FILE, summary.to_json())
