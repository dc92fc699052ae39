"""Every run in the data folder, finished or not."""

import contextlib
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from markerloom.engine.errors import InputError
from markerloom.engine.io.text import read_errors
from markerloom.engine.runs.archive import run_files, unpack
from markerloom.engine.runs.folder import Comparison, Run, open_result
from markerloom.engine.runs.jobs import Job, Status, all_jobs
from markerloom.engine.runs.request import Request
from markerloom.engine.storage import data_folder, new_folder, new_id


@dataclass(frozen=True)
class Entry:
    """A run, or a comparison of `methods`. `cohort` is known where it was started from the dashboard."""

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
    def comparison(self) -> Comparison | None:
        return self.result if isinstance(self.result, Comparison) else None


def history() -> dict[str, Entry]:
    """By id, newest first. Ids from outside are only ever looked up here, and never joined to a path."""
    # Statuses are read before results, so that a run which ends in between is not taken for a damaged one.
    jobs = {job: job.status() for job in all_jobs()}
    results = {}
    for folder in data_folder("runs").glob("[!.]*"):
        with contextlib.suppress(OSError, InputError):
            results[folder.name] = _open(
                folder, max(file.stat().st_mtime_ns for file in [folder, *folder.glob("*.json")])
            )
    entries = []
    for job, status in jobs.items():
        ticket, result = job.ticket(), results.pop(job.id, None)
        if status.state == "done" and result is None:
            status = Status(state="failed", error=f"The run's folder, {job.run_folder}, is missing or damaged.")
        started = datetime.fromtimestamp(ticket.submitted, UTC)
        entries.append(Entry(job.id, ticket.request, ticket.methods, started, status, result, ticket.cohort))
    for name, result in results.items():
        summary, methods = result.summary, getattr(result.summary, "methods", [])
        entries.append(Entry(name, summary.request, methods, summary.created, Status(state="done"), result, None))
    return {entry.id: entry for entry in sorted(entries, key=lambda entry: entry.started, reverse=True)}


def import_run(path: Path) -> Entry:
    """Copy in a run or comparison, as a folder or an archive, that the command line or a colleague made."""
    job = Job(new_id())
    with new_folder(job.run_folder) as draft, read_errors(path):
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
        except (OSError, ValueError):
            raise InputError(f"The run in {path} lacks some of its tables, or they are damaged.") from None
    return history()[job.id]


@lru_cache(maxsize=128)
def _open(folder: Path, modified: int) -> Run | Comparison:
    return open_result(folder)
