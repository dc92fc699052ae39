import json
import time
from dataclasses import replace

import pandas as pd
import psutil
import pytest
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.engine import InputError, simulate_cohort
from markerloom.engine.core.storage import new_folder
from markerloom.engine.core.tables import read_stored_table, write_tables
from markerloom.engine.design.building import build_task
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.history import history, import_run
from markerloom.engine.workspace.jobs import start_job

DEMO = {"expression": "demo"}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.tsv"], "There is no file at"),
        (["demo", "--label", "nope"], "no label column 'nope'. Its columns are 'ALL1_lineage'"),
        (["demo", "--drop", "NEG"], "only one class, 'BCR/ABL'"),
        (["demo", "--label", "molecular_subtype"], "fewer than 3 patients have the class 'NUP-98', 'p15/p16'"),
        (["demo", "--method", "magic"], "There is no method 'magic'"),
        (["demo", "--size", "0"], "Setting 'size' cannot be 0"),
        (["demo", "--method", "supernode", "--setting", "eta=2"], "Setting 'eta' cannot be '2'"),
        (["demo", "--setting", "speed=2"], "has no setting 'speed'"),
        (["demo", "--reference", "sex=other"], "No sample has 'other' in 'sex'"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(tmp_path, arguments, message):
    result = CliRunner().invoke(commands, ["run", *arguments, "--out", str(tmp_path / "out")])
    assert result.exit_code == 2
    assert len(result.output.splitlines()) == 1
    assert message in result.output
    assert not (tmp_path / "out").exists()


def test_a_result_is_never_overwritten(demo_run):
    result = CliRunner().invoke(commands, ["run", "demo", "--out", str(demo_run)])
    assert result.exit_code == 2
    assert "already exists" in result.output


def test_a_run_folder_is_json_and_tables_with_its_provenance(demo_run):
    summary = Run(demo_run).summary
    assert {file.suffix for file in demo_run.iterdir()} == {".json", ".tsv"}
    assert set(summary.cohort.checksums) == {"expression", "samples"}
    assert summary.request.settings["eta"] == 0.5
    assert "torch" in summary.versions
    assert import_run(demo_run).run.summary == summary


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "summary.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="newer Markerloom"):
        Run(tmp_path)


def test_text_stays_text_in_stored_tables(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", "NA", "007", "'quoted", "a\tb", None], "value": [-1.5, 2, 3, 4, 5, None]})
    write_tables(tmp_path, {"table": table})
    assert (tmp_path / "table.tsv").read_text().startswith("'=name\tvalue\n'=1+1\t-1.5\n")
    pd.testing.assert_frame_equal(read_stored_table(tmp_path, "table"), table)


def test_a_failed_write_leaves_nothing(tmp_path):
    def write_and_fail():
        with new_folder(tmp_path / "run") as draft:
            (draft / "half").touch()
            raise OSError("disk full")

    with pytest.raises(InputError, match="disk full"):
        write_and_fail()
    assert not list(tmp_path.iterdir())


def test_patients_are_found_from_barcodes_and_identical_profiles():
    cohort = simulate_cohort(samples=12, genes=60).cohort
    ids = ["TCGA-AA-0001-01A", "TCGA-AA-0001-11A", *(f"s{index}" for index in range(10))]
    expression = cohort.expression.set_axis(ids)
    expression.loc["s9"] = expression.loc["s0"]
    cohort = replace(cohort, expression=expression, samples=cohort.samples.set_axis(ids))
    task = build_task(cohort, Request(source=DEMO, label="class"))
    patients = pd.Series(task.patients, task.samples)
    assert patients[ids[0]] == patients[ids[1]]
    assert patients["s0"] == patients["s9"]
    assert patients.nunique() == 10


def test_jobs_queue_cancel_and_say_why_they_failed():
    long = Request.checked(source=DEMO, method="supernode", repeats=50)
    first, second = start_job(long, "demo"), start_job(long, "demo")
    broken = start_job(Request.checked(source=DEMO, label="nope"), "demo")
    try:
        wait_for(lambda: first.status().progress.detail)
        assert [job.status().state for job in (first, second, broken)] == ["running", "queued", "queued"]
        first.cancel()
        assert first.status().state == "cancelled"
        wait_for(lambda: second.status().state == "running")
        psutil.Process(second.ticket().pid).kill()
        wait_for(lambda: not broken.status().is_active)
    finally:
        for job in (broken, second, first):
            job.cancel()
    assert "stopped from outside" in history()[second.id].status.error
    assert "no label column 'nope'" in history()[broken.id].status.error
    assert not first.run_folder.exists()
