"""Every run in the data folder, finished or not."""

import contextlib
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from markerloom.engine.errors import InputError
from markerloom.engine.runs.folder import SUMMARY_FILE, Run
from markerloom.engine.runs.jobs import Job, Status, all_jobs
from markerloom.engine.runs.request import Request
from markerloom.engine.storage import data_folder, new_folder, new_id


@dataclass(frozen=True)
class Entry:
    """`run` is there once the results are, and `cohort` where the run was started from the dashboard."""

    id: str
    request: Request
    started: datetime
    status: Status
    run: Run | None
    cohort: str | None


def history() -> dict[str, Entry]:
    """By id, newest first. Ids from outside are only ever looked up here, and never joined to a path."""
    runs = {}
    for folder in data_folder("runs").glob("[!.]*"):
        with contextlib.suppress(OSError, InputError):
            runs[folder.name] = _open(folder, (folder / SUMMARY_FILE).stat().st_mtime_ns)
    entries = []
    for job in all_jobs():
        ticket, status, run = job.ticket(), job.status(), runs.pop(job.id, None)
        if status.state == "done" and run is None:
            status = Status(state="failed", error=f"The run's folder, {job.run_folder}, is missing or damaged.")
        started = datetime.fromtimestamp(ticket.submitted, UTC)
        entries.append(Entry(job.id, ticket.request, started, status, run, ticket.cohort))
    for name, run in runs.items():
        entries.append(Entry(name, run.summary.request, run.summary.created, Status(state="done"), run, None))
    return {entry.id: entry for entry in sorted(entries, key=lambda entry: entry.started, reverse=True)}


def import_run(folder: Path) -> str:
    """Copy in a run that the command line or a colleague made, and return its id."""
    Run(folder)
    job = Job(new_id())
    with new_folder(job.run_folder) as draft:
        for file in [*folder.glob("*.json"), *folder.glob("*.tsv")]:
            shutil.copyfile(file, draft / file.name)
    return job.id


@lru_cache(maxsize=128)
def _open(folder: Path, modified: int) -> Run:
    return Run(folder)
