"""The process behind a job: wait for its turn, run, and record how it ended."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil
from filelock import FileLock

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import data_folder
from markerloom.engine.runs.progress import Progress
from markerloom.engine.workspace.cohorts import read_source
from markerloom.engine.workspace.jobs import Job, Status, Ticket, job_statuses


def work(job: Job) -> None:
    # A server that was killed while starting this process has written no ticket for it.
    if job.ticket().pid not in (os.getpid(), os.getppid()):
        return
    _wait_for_turn(job.ticket())
    latest = Progress()

    def report(progress: Progress) -> None:
        nonlocal latest
        latest = progress
        job.report(Status(state="running", progress=progress))

    with FileLock(data_folder() / "queue.lock"):
        try:
            report(latest)
            _carry_out(job, report)
            job.end(Status(state="done", progress=latest))
        except InputError as error:
            job.end(Status(state="failed", progress=latest, error=str(error)))
        except Exception as error:
            job.end(Status(state="failed", progress=latest, error=f"{error!r}. The details are in {job.log}."))
            raise


def _wait_for_turn(own: Ticket) -> None:
    for other in job_statuses():
        with suppress(OSError):
            # The ticket is read once, as resuming that job would give it a later one.
            ticket = other.ticket()
            while ticket.submitted < own.submitted and ticket.process():
                time.sleep(0.3)


def _carry_out(job: Job, report: Callable[[Progress], None]) -> None:
    # Imported after the wait, so that a queued job holds little memory.
    from markerloom.engine.runs import comparison, pipeline

    if (ticket := job.ticket()).methods:
        comparison.compare(ticket.request, ticket.methods, job.run_folder, report, read_source)
    else:
        pipeline.execute(ticket.request, job.run_folder, report, read_source)


if __name__ == "__main__":
    sys.stdin.read()
    # The dashboard and the browser come first when cores are few.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(psutil.Process().nice(), 10)))
    work(Job(sys.argv[1]))
