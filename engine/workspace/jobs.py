"""Runs started from the dashboard. Each is a detached process that outlives page loads and the server itself."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel

from markerloom.engine.core.storage import data_folder, new_folder, new_id, write_atomically, write_errors
from markerloom.engine.runs.progress import Progress
from markerloom.engine.runs.request import Request

State = Literal["queued", "running", "done", "failed", "cancelled"]
# Space that is given up at the end, so that a run can say why it failed even on a full disk.
_RESERVE = "reserve"


class Status(BaseModel):
    state: State = "queued"
    progress: Progress = Progress()
    error: str = ""

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")


class Ticket(BaseModel):
    """Fixed at the start. The process's start time tells it from a later process that is given the same id."""

    request: Request
    methods: list[str]
    cohort: str
    submitted: float
    pid: int
    process_started: float

    def process(self) -> psutil.Process | None:
        """The worker, while it lives."""
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if abs(process.create_time() - self.process_started) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


@dataclass(frozen=True)
class Job:
    id: str

    @property
    def folder(self) -> Path:
        return data_folder("jobs") / self.id

    @property
    def run_folder(self) -> Path:
        return data_folder("runs") / self.id

    @property
    def log(self) -> Path:
        return data_folder("logs") / f"{self.id}.txt"

    def ticket(self) -> Ticket:
        return Ticket.model_validate_json((self.folder / "ticket.json").read_bytes())

    def status(self) -> Status:
        # The process is looked up first: one that ends between the two steps has by then written its last status.
        is_alive = self.ticket().process() is not None
        status = Status.model_validate_json((self.folder / "status.json").read_bytes())
        if status.is_active and not is_alive:
            error = "The run was stopped from outside, perhaps by a restart or because memory ran out."
            return Status(state="failed", progress=status.progress, error=error)
        return status

    def report(self, status: Status) -> None:
        write_atomically(self.folder / "status.json", status.model_dump_json(), durable=not status.is_active)

    def end(self, status: Status) -> None:
        (self.folder / _RESERVE).unlink(missing_ok=True)
        self.report(status)

    def cancel(self) -> None:
        if (process := self.ticket().process()) is None:
            return
        with contextlib.suppress(psutil.NoSuchProcess):
            tree = [process, *process.children(recursive=True)]
            for member in tree:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        while self.ticket().process() is not None:
            time.sleep(0.02)
        status = Status.model_validate_json((self.folder / "status.json").read_bytes())
        if status.is_active:
            self.end(Status(state="cancelled", progress=status.progress))

    def resume(self) -> None:
        """Start a failed or cancelled job again, at the end of the queue."""
        with jobs_lock():
            if self.status().state in ("failed", "cancelled"):
                ticket = self.ticket()
                with _worker(self, ticket.request, ticket.cohort, ticket.methods) as ticket:
                    _enrol(self.folder, ticket)


def job_statuses() -> dict[Job, Status]:
    """Return each job's status, oldest first. A job whose files are damaged, or being deleted, is left out."""
    found = []
    for folder in data_folder("jobs").glob("[!.]*"):
        with contextlib.suppress(OSError, ValueError):
            job = Job(folder.name)
            found.append((job.ticket().submitted, job, job.status()))
    return {job: status for _, job, status in sorted(found, key=lambda row: row[0])}


def jobs_lock() -> BaseFileLock:
    """Return the lock to hold while a job is resumed or deleted, which another tab or server may be doing too."""
    return FileLock(data_folder() / "jobs.lock")


def start_job(request: Request, cohort: str, methods: Sequence[str] = ()) -> Job:
    """Start a run or, given `methods`, a comparison of them."""
    job = Job(new_id())
    with _worker(job, request, cohort, methods) as ticket, new_folder(job.folder) as draft:
        _enrol(draft, ticket)
    return job


@contextlib.contextmanager
def _worker(job: Job, request: Request, cohort: str, methods: Sequence[str]) -> Iterator[Ticket]:
    """Start a worker, and give its ticket.

    The worker looks for its ticket once its input ends, which is when the block does.
    """
    with write_errors(job.log), job.log.open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "markerloom.engine.workspace.worker", job.id],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=os.environ | {"MARKERLOOM_HOME": str(data_folder())},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    with process.stdin or contextlib.nullcontext():
        yield Ticket(
            request=request,
            methods=list(methods),
            cohort=cohort,
            submitted=time.time(),
            pid=process.pid,
            process_started=psutil.Process(process.pid).create_time(),
        )


def _enrol(folder: Path, ticket: Ticket) -> None:
    write_atomically(folder / _RESERVE, bytes(1 << 16))
    write_atomically(folder / "ticket.json", ticket.model_dump_json())
    write_atomically(folder / "status.json", Status().model_dump_json())
