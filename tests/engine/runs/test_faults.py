"""Interruptions, full disks, rival runs and damaged folders."""

import errno
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from markerloom.engine import InputError, simulate_cohort
from markerloom.engine.core.storage import data_folder, write_new_file
from markerloom.engine.io.source import Source
from markerloom.engine.runs.comparison import compare
from markerloom.engine.runs.folder import Run, journal_folder
from markerloom.engine.runs.pipeline import execute
from markerloom.engine.runs.request import Request
from markerloom.engine.validation import cross_validation
from markerloom.engine.workspace.batches import score_batch
from markerloom.engine.workspace.cohorts import import_cohort, read_source
from markerloom.engine.workspace.deletion import delete_cohort, delete_run
from markerloom.engine.workspace.history import damaged_runs, history, import_run


@pytest.fixture(scope="module")
def source(write_cohort, tmp_path_factory):
    files = write_cohort(simulate_cohort(samples=30, genes=80).cohort, tmp_path_factory.mktemp("cohort"))
    return Source(expression=str(files[0]), samples=str(files[1]))


@pytest.fixture(scope="module")
def small(source):
    return Request.checked(source=source, size=3, folds=3, repeats=1, permutations=2, workers=1)


@pytest.fixture(scope="module")
def unbroken(small, tmp_path_factory):
    execute(small, out := tmp_path_factory.mktemp("unbroken") / "run")
    return out


def stop_at(detail):
    def listener(progress):
        if detail in progress.detail:
            raise KeyboardInterrupt

    return listener


@pytest.fixture
def folds_fitted(monkeypatch):
    fitted, fit_panel = [], cross_validation.fit_panel
    monkeypatch.setattr(cross_validation, "fit_panel", lambda *given: fitted.append(1) or fit_panel(*given))
    return fitted


@pytest.mark.parametrize("moment", ["2 of 3", "Shuffle 2"])
def test_a_resumed_run_repeats_no_fold_and_equals_an_unbroken_one(
    small, unbroken, contents, folds_fitted, tmp_path, moment
):
    with pytest.raises(KeyboardInterrupt):
        execute(small, tmp_path / "run", stop_at(moment))
    assert 0 < len(folds_fitted) < 9
    execute(small, tmp_path / "run")

    assert len(folds_fitted) == 9
    assert contents(tmp_path / "run") == contents(unbroken)
    assert not list(tmp_path.glob(".*"))
    with pytest.raises(InputError, match="already exists"):
        execute(small, tmp_path / "run")


def test_fits_are_reused_only_for_the_same_settings_and_files(small, unbroken, contents, source, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        execute(small.model_copy(update={"seed": 1}), tmp_path / "run", stop_at("2 of 3"))
    execute(small, tmp_path / "run")
    assert contents(tmp_path / "run") == contents(unbroken)

    samples = Path(shutil.copy(source.samples, tmp_path))
    own = small.model_copy(update={"source": source.model_copy(update={"samples": str(samples)})})
    with pytest.raises(KeyboardInterrupt):
        execute(own, tmp_path / "edited", stop_at("Shuffle 1"))
    samples.write_text(samples.read_text().replace("class 1", "class 2", 1))
    with pytest.raises(InputError, match="already exists"):
        execute(own, tmp_path / "edited")


def test_a_damaged_fit_is_made_again(small, unbroken, contents, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        execute(small, tmp_path / "run", stop_at("2 of 3"))
    first, second = journal_folder(tmp_path / "run").glob("*/examine_fold-*")
    first.write_bytes(first.read_bytes()[:100])
    second.write_text('{"$": "eval", "parts": {}}')
    execute(small, tmp_path / "run")

    assert contents(tmp_path / "run") == contents(unbroken)


def test_a_comparison_resumes(small, folds_fitted, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        compare(small, ["auto", "f-test"], tmp_path / "out", stop_at("f-test: 1 of"))

    assert "scored highest" in compare(small, ["auto", "f-test"], tmp_path / "out", lambda progress: None).sentence
    assert len(folds_fitted) == 6


def test_a_second_run_into_the_same_folder_is_refused(small, unbroken, contents, tmp_path):
    refusals = []

    def start_a_rival(progress):
        if "1 of 3" in progress.detail:
            with pytest.raises(InputError, match="Another run is writing") as refusal:
                execute(small, tmp_path / "run")
            refusals.append(refusal)

    execute(small, tmp_path / "run", start_a_rival)
    assert refusals
    assert contents(tmp_path / "run") == contents(unbroken)


@pytest.mark.parametrize("victim", ["examine_fold-2", "ranking.tsv", "shuffled_fold-3", "summary.json"])
def test_a_full_disk_is_named_and_costs_nothing(small, unbroken, contents, monkeypatch, tmp_path, victim):
    def open_unless_full(path, mode="r", *rest, **options):
        file = path_open(path, mode, *rest, **options)
        if "w" in mode and victim in path.name:
            file.close()
            raise OSError(errno.ENOSPC, "No space left on device")
        return file

    path_open = Path.open
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_unless_full)
        with pytest.raises(InputError, match="the disk is full"):
            execute(small, tmp_path / "run")
        with pytest.raises(InputError, match="the disk is full"):
            write_new_file(tmp_path / victim, b"text")
    assert not (tmp_path / victim).exists()
    assert not list(tmp_path.rglob("*.draft"))
    execute(small, tmp_path / "run")
    assert contents(tmp_path / "run") == contents(unbroken)


def test_one_damaged_run_leaves_the_others_listed(unbroken):
    whole, cut, newer, lacking = (import_run(unbroken) for _ in range(4))
    (cut.run.folder / "summary.json").write_text('{"format_ver')
    (newer.run.folder / "summary.json").write_text('{"format_version": 99}')
    (lacking.run.folder / "ranking.tsv").unlink()

    assert set(history()) == {whole.id, lacking.id}
    assert "damaged" in damaged_runs()[cut.id]
    assert "newer Markerloom" in damaged_runs()[newer.id]
    with pytest.raises(InputError, match=r"ranking\.tsv is missing or damaged"):
        Run(lacking.run.folder).table("ranking")


@pytest.mark.parametrize("damaged", ["cohort.json", "quality.tsv", "parsed-*/values.npy", "samples/*"])
def test_a_stored_cohort_is_not_parsed_again_and_mends_on_import(source, monkeypatch, damaged):
    stored = import_cohort(source)
    whole = (file := next(stored.folder.glob(damaged))).read_bytes()
    file.write_text("{")
    parsed = import_cohort(source).source.read()
    assert file.read_bytes() == whole
    monkeypatch.delattr(Source, "read")
    cached = read_source(stored.source)

    pd.testing.assert_frame_equal(cached.expression, parsed.expression)
    pd.testing.assert_frame_equal(cached.samples, parsed.samples)
    pd.testing.assert_series_equal(cached.genes, parsed.genes)
    assert replace(cached, expression=0, samples=0, genes=0) == replace(parsed, expression=0, samples=0, genes=0)


def test_a_command_needs_no_data_folder(source, tmp_path):
    (tmp_path / "home").touch()
    assert read_source(source).expression.shape == (30, 80)


def test_deleting_leaves_none_of_the_values_and_reaches_nothing_else(source, unbroken, tmp_path):
    (upload := data_folder("uploads") / "one").mkdir()
    cohort = import_cohort(source.model_copy(update={"expression": shutil.copy(source.expression, upload)}))
    doomed, kept = import_run(unbroken), import_run(unbroken)
    score_batch(doomed.run, source, None)
    (outside := tmp_path / "outside").mkdir()

    for identifier in ("../../outside", str(outside), "..", "", doomed.id):
        delete_run(identifier)
    delete_cohort(cohort)

    assert outside.exists()
    assert [path.name for path in data_folder().glob("*/*")] == [kept.id]
