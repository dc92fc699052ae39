"""The process behind a job: wait for its turn, run, and record how it ended."""

import sys
import time
import traceback
from itertools import takewhile

import psutil
from filelock import FileLock

from markerloom.engine.errors import InputError
from markerloom.engine.runs.jobs import Job, Status, all_jobs
from markerloom.engine.runs.progress import Progress
from markerloom.engine.storage import data_folder


def work(job: Job) -> None:
    earlier = list(takewhile(lambda other: other != job, all_jobs()))
    while earlier := [other for other in earlier if other.folder.exists() and other.status().is_active]:
        time.sleep(0.3)
    latest = Progress()

    def report(progress: Progress) -> None:
        nonlocal latest
        latest = progress
        job.report(Status(state="running", progress=progress))

    with FileLock(data_folder() / "queue.lock"):
        report(latest)
        try:
            # Imported after the wait, so that a queued job holds little memory.
            from markerloom.engine.runs import comparison, pipeline

            if (ticket := job.ticket()).methods:
                comparison.compare(ticket.request, ticket.methods, job.run_folder, report)
            else:
                pipeline.execute(ticket.request, job.run_folder, report)
            job.report(Status(state="done", progress=latest))
        except InputError as error:
            job.report(Status(state="failed", progress=latest, error=str(error)))
        except Exception as error:
            traceback.print_exc()
            log = data_folder("logs") / f"{job.id}.txt"
            job.report(Status(state="failed", progress=latest, error=f"{error!r}. The details are in {log}."))


if __name__ == "__main__":
    sys.stdin.read()
    # The dashboard and the browser come first when cores are few.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(psutil.Process().nice(), 10)))
    work(Job(sys.argv[1]))
