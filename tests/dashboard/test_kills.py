"""Kill the command, the worker and the server in turn. Set MARKERLOOM_KILLS for more than a few kills."""

import contextlib
import os
import random
import subprocess
import sys
import time

import psutil
import pytest
from playwright.sync_api import expect

from markerloom.engine import simulate_cohort
from markerloom.engine.cli.options import source_fields
from markerloom.engine.core.storage import data_folder
from markerloom.engine.models.panel import Panel
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.pipeline import execute
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.cohorts import import_cohort, stored_cohorts
from markerloom.engine.workspace.history import damaged_runs, history
from markerloom.engine.workspace.jobs import start_job

# Of each of the three kinds. Every other one lands while a folder is being written, which chance would seldom hit.
KILLS = range(-(-int(os.environ.get("MARKERLOOM_KILLS", 6)) // 3))
OPTIONS = {"size": 4, "repeats": 1, "permutations": 19}


@pytest.fixture(scope="module")
def source(write_cohort, tmp_path_factory):
    files = write_cohort(simulate_cohort(samples=60, genes=1000).cohort, tmp_path_factory.mktemp("cohort"))
    return source_fields(str(files[0]), files[1], None, None)


@pytest.fixture(scope="module")
def unbroken(source, tmp_path_factory):
    """The folder, and how many seconds it took."""
    start = time.monotonic()
    execute(Request.checked(source=source, **OPTIONS), out := tmp_path_factory.mktemp("unbroken") / "run")
    return out, time.monotonic() - start


def kill_at_random(process, turn, seconds, folder, has_begun="*"):
    """Within `seconds` of the moment that `has_begun` appears in `folder`, or while a draft there is being filled."""
    rng, deadline = random.Random(turn), time.monotonic() + 60
    sign, delay = (".*.draft", rng.uniform(0, 0.04)) if turn % 2 else (has_begun, rng.uniform(0, seconds))
    while not any(folder.glob(sign)) and time.monotonic() < deadline:
        time.sleep(0.001)
    time.sleep(delay)
    with contextlib.suppress(psutil.NoSuchProcess):
        process.kill()
    process.wait()


def assert_whole_or_absent(folder):
    if folder.exists():
        run = Run(folder)
        assert len([run.table(name) for name in run.table_names]) > 20
        assert Panel.load(folder / "panel.json").names == run.summary.panel


@pytest.mark.parametrize("turn", KILLS)
def test_a_killed_command_resumes(source, unbroken, contents, tmp_path, turn):
    options = [word for name, value in OPTIONS.items() for word in (f"--{name}", str(value))]
    command = [sys.executable, "-P", "-m", "markerloom.app", "run", source.expression, "--samples", source.samples]
    process = psutil.Popen([*command, *options, "--out", out := tmp_path / "run"], stderr=subprocess.DEVNULL)
    kill_at_random(process, turn, unbroken[1], tmp_path, ".*.unfinished")

    assert_whole_or_absent(out)
    if not out.exists() or Run(out).summary.lacks_verdict:
        execute(Request.checked(source=source, **OPTIONS), out)
    assert contents(out) == contents(unbroken[0])


@pytest.mark.parametrize("turn", KILLS)
def test_a_killed_worker_says_so_and_resumes(source, unbroken, contents, turn):
    cohort = import_cohort(source)
    job = start_job(Request.checked(source=cohort.source, **OPTIONS), cohort.id)
    kill_at_random(psutil.Process(job.ticket().pid), 100 + turn, unbroken[1], data_folder("runs"))

    assert_whole_or_absent(job.run_folder)
    assert not damaged_runs()
    if (entry := history()[job.id]).status.state != "done":
        assert "stopped from outside" in entry.status.error
        job.resume()
        psutil.Process(job.ticket().pid).wait(120)
    assert history()[job.id].status.state == "done"
    assert contents(job.run_folder) == contents(unbroken[0])


@pytest.mark.parametrize("turn", KILLS)
def test_a_server_killed_during_an_import_leaves_no_half_cohort(page, server, source, turn):
    page.get_by_role("button", name="Import a cohort").click()
    page.locator("#import-expression").fill(source.expression)
    page.locator("#import-samples").fill(source.samples)
    page.get_by_role("button", name="Import", exact=True).click(no_wait_after=True)
    kill_at_random(psutil.Process(server.process.pid), 200 + turn, 0.4, data_folder("cohorts"))
    page.goto("about:blank")
    page.problems.clear()

    assert {folder.name for folder in data_folder("cohorts").glob("[!.]*")} == set(stored_cohorts())
    cohort = import_cohort(source)
    assert cohort.read().expression.equals(source.read().expression)
    assert all(len(stored.samples) == len(stored.read().expression) for stored in stored_cohorts().values())
    server.start()
    page.goto(f"{server.base}/?cohort={cohort.id}")
    expect(page.get_by_text("Principal components")).to_be_visible()
