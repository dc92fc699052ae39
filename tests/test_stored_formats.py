"""Each archive in `stored/` is a data folder as one format version wrote it. They are never edited or made again."""

import html
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.components.report import report_html
from markerloom.engine import InputError
from markerloom.engine.models import panel
from markerloom.engine.runs import summary
from markerloom.engine.workspace.batches import batches_of
from markerloom.engine.workspace.cohorts import stored_cohorts
from markerloom.engine.workspace.history import history
from markerloom.engine.workspace.laboratories import stored_laboratories
from markerloom.pages.shell.page import PAGES

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=sorted(STORED.glob("*.zip")), ids=lambda archive: archive.stem)
def entries(request, tmp_path):
    """Unpacked so that its `home` is the test's data folder."""
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    return list(history().values())


def test_the_current_format_is_among_them():
    assert (STORED / f"format-{max(summary.FORMAT_VERSION, panel.FORMAT_VERSION)}.zip").exists()


def test_cohorts_runs_and_scored_samples_open_whole(app, entries):
    assert [entry.status.state for entry in entries] == ["done"] * 3
    cohort = stored_cohorts()[entries[0].cohort]
    assert cohort.read().expression.equals(cohort.source.read().expression)
    for entry in entries:
        assert sum(len(entry.result.table(name)) for name in entry.result.table_names) > 0
        if entry.run:
            (batch,) = batches_of(entry.run)
            assert entry.run.summary.verdict.sentence in html.unescape(report_html(entry.run))
            for page, view in [*((page, "") for page in PAGES.values()), (PAGES["/network"], "whole")]:
                assert "cannot be shown" not in str(page.layout(run=entry.id, batch=batch, view=view))


def test_panels_make_the_calls_that_they_made_then(entries, tmp_path):
    for run in (entry.run for entry in entries if entry.run):
        out = tmp_path / f"now-{run.summary.method}.tsv"
        files = [run.folder / "panel.json", tmp_path / "new.tsv", "--out", out]
        files += ["--samples", tmp_path / "samples.csv"] * bool(run.summary.request.adjust)
        CliRunner().invoke(commands, ["predict", *map(str, files)])
        now, then = (pd.read_csv(file, sep="\t") for file in (out, tmp_path / f"calls-{run.summary.method}.tsv"))
        pd.testing.assert_frame_equal(now, then)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer Markerloom"),
        ({"intercepts": [0] * 9}, "damaged"),
        ({"centres": [float("nan")] * 3}, "damaged"),
        ({"inverse_temperature": -1}, "damaged"),
    ],
)
def test_a_newer_or_inconsistent_panel_is_refused(entries, change, message):
    file = entries[-1].run.folder / "panel.json"
    stored = panel.Panel.load(file).model_dump()
    file.write_text(
        json.dumps(stored | (change if "format_version" in change else {"model": stored["model"] | change}))
    )
    with pytest.raises(InputError, match=message):
        panel.Panel.load(file)


def test_a_kept_laboratory_makes_the_calls_that_it_made_then(tmp_path):
    with zipfile.ZipFile(STORED / "format-4.zip") as archive:
        archive.extractall(tmp_path)
    (laboratory,) = stored_laboratories()
    files = [laboratory.panel_file, tmp_path / "elsewhere.tsv", "--out", tmp_path / "now.tsv"]
    CliRunner().invoke(commands, ["predict", *map(str, files)])
    now, then = (pd.read_csv(tmp_path / name, sep="\t") for name in ("now.tsv", "calls-elsewhere.tsv"))
    pd.testing.assert_frame_equal(now, then)
