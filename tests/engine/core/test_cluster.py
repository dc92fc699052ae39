import subprocess
import sys

import pytest
from distributed import Client, Scheduler
from distributed.deploy import SpecCluster

from markerloom.engine import InputError, simulate_cohort
from markerloom.engine.runs.pipeline import execute
from markerloom.engine.runs.request import Request


@pytest.fixture
def cluster():
    """A scheduler on loopback, and two workers in processes of their own."""
    options = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with SpecCluster(scheduler={"cls": Scheduler, "options": options}) as scheduler:
        command = [sys.executable, "-P", "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_result_even_when_a_worker_is_killed(cluster, write_cohort, tmp_path):
    address, workers = cluster
    expression, samples = write_cohort(simulate_cohort(samples=40, genes=100).cohort, tmp_path)
    source = {"expression": str(expression), "samples": str(samples)}
    options = {"source": source, "method": "supernode", "size": 5, "folds": 3, "repeats": 1, "permutations": 1}

    def kill_one(progress):
        if progress.detail.startswith("1 of"):
            workers[0].kill()

    local = execute(Request.checked(**options, workers=1), tmp_path / "local")
    remote = execute(Request.checked(**options, scheduler=address), tmp_path / "remote", kill_one)
    assert workers[0].poll() is not None
    assert (remote.panel, remote.validation, remote.verdict) == (local.panel, local.validation, local.verdict)


def test_an_address_that_is_no_scheduler_is_refused(tmp_path):
    with pytest.raises(InputError, match="No Dask scheduler"):
        execute(Request.checked(source={"expression": "demo"}, scheduler="nonsense://"), tmp_path / "run")
