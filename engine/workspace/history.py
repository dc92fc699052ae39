"""Every run in the data folder, finished or not."""

import contextlib
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import data_folder, new_folder, new_id
from markerloom.engine.io.text import read_errors
from markerloom.engine.runs.archive import run_files, unpack
from markerloom.engine.runs.folder import Comparison, Run, open_result
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.jobs import Job, Status, job_statuses


@dataclass(frozen=True)
class Entry:
    """A run, or a comparison of `methods`. `cohort` is the stored cohort that it was started on, if any."""

    id: str
    request: Request
    methods: list[str]
    started: datetime
    status: Status
    result: Run | Comparison | None
    cohort: str | None

    @property
    def run(self) -> Run | None:
        return self.result if isinstance(self.result, Run) else None

    @property
    def can_resume(self) -> bool:
        return self.status.state in ("failed", "cancelled") and self.cohort is not None

    @property
    def comparison(self) -> Comparison | None:
        return self.result if isinstance(self.result, Comparison) else None


def history() -> dict[str, Entry]:
    """Return every run by id, newest first.

    Ids from outside are only ever looked up here, and never joined to a path.
    """
    # Statuses are read before results, so that a run which ends in between is not taken for a damaged one.
    jobs, (results, damaged) = job_statuses(), _open_all()
    cohorts = {folder.name for folder in data_folder("cohorts").iterdir()}
    entries = []
    for job, status in jobs.items():
        result = results.pop(job.id, None)
        if job.id in damaged or (status.state == "done" and result is None):
            status = Status(state="failed", error=damaged.get(job.id, f"The run's folder, {job.run_folder}, is gone."))
        elif status.state in ("failed", "cancelled") and result and not getattr(result.summary, "lacks_verdict", False):
            # It was stopped after its last write.
            status = Status(state="done", progress=status.progress)
        with contextlib.suppress(FileNotFoundError):
            ticket = job.ticket()
            started = datetime.fromtimestamp(ticket.submitted, UTC)
            cohort = ticket.cohort if ticket.cohort in cohorts else None
            entries.append(Entry(job.id, ticket.request, ticket.methods, started, status, result, cohort))
    for name, result in results.items():
        summary, methods = result.summary, getattr(result.summary, "methods", [])
        entries.append(Entry(name, summary.request, methods, summary.created, Status(state="done"), result, None))
    return {entry.id: entry for entry in sorted(entries, key=lambda entry: entry.started, reverse=True)}


def damaged_runs() -> dict[str, str]:
    """Why each run folder that cannot be opened cannot, by id."""
    return _open_all()[1]


def _open_all() -> tuple[dict[str, Run | Comparison], dict[str, str]]:
    results, damaged = {}, {}
    for folder in data_folder("runs").glob("[!.]*/"):
        try:
            results[folder.name] = _open(
                folder, max(file.stat().st_mtime_ns for file in [folder, *folder.glob("*.json")])
            )
        except (OSError, InputError) as error:
            damaged[folder.name] = str(error)
    return results, damaged


def import_run(path: Path) -> Entry:
    """Copy in a run or comparison, as a folder or an archive, that the command line or a colleague made."""
    job = Job(new_id())
    with read_errors(path):
        path.stat()
    with new_folder(job.run_folder) as draft:
        if path.is_dir():
            for file in run_files(path):
                shutil.copyfile(file, draft / file.name)
        else:
            unpack(path, draft)
        try:
            result = open_result(draft)
            for name in result.table_names:
                result.table(name)
        except InputError as error:
            raise InputError(str(error).replace(str(draft), str(path))) from None
    return history()[job.id]


@lru_cache(maxsize=128)
def _open(folder: Path, modified: int) -> Run | Comparison:
    return open_result(folder)
