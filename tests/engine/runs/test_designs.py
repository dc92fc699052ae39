"""Whole runs on studies that are built to mislead."""

import json

import designs
import numpy as np
import pandas as pd
import pytest

from markerloom.engine import InputError, simulate_cohort
from markerloom.engine.design.building import build_task
from markerloom.engine.design.confounders import find_confounders
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.request import Request

QUICK = {"size": 10, "repeats": 1, "workers": 1}


def assert_makes_no_calls(folder):
    assert set(pd.read_csv(folder / "run" / "predictions.tsv", sep="\t")["call"]) == {NO_CALL}
    assert set(Run(folder / "run").table("predictions")["call"]) == {NO_CALL}
    assert json.loads((folder / "run" / "panel.json").read_text())["origin"]["withheld"]


@pytest.mark.parametrize(
    ("design", "seed", "confounder"),
    [
        (designs.batch, 1, "'Chip'"),
        (designs.batch, 4, "'flow cell'"),
        (designs.batch_for_each_class, 8, "'TMT plex'"),
        (designs.small_batches, 0, "'scan_date'"),
        (designs.depth, 0, "library size"),
        (designs.missing_values, 0, "missing values"),
    ],
)
def test_an_artefact_is_named_and_makes_no_calls(design, seed, confounder, tmp_path):
    summary = design(seed).run(tmp_path, **QUICK)
    assert summary.validation.score > 0.7
    assert summary.verdict.finding == "confounded"
    assert confounder in summary.verdict.sentence
    assert_makes_no_calls(tmp_path)


def test_an_artefact_makes_no_calls_without_shuffles_either(tmp_path):
    assert "'Chip'" in designs.batch(1).run(tmp_path, permutations=0, **QUICK).withheld
    assert_makes_no_calls(tmp_path)


def test_the_user_can_name_a_batch_column(tmp_path):
    design = designs.batch(0)
    design.samples = design.samples.rename(columns={"batch": "freezer"})
    assert design.run(tmp_path, batch=["freezer"], **QUICK).verdict.within == ["'freezer'"]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"])
def test_dates_are_binned_in_order_however_they_are_written(spelling):
    cohort = simulate_cohort(samples=60, genes=100).cohort
    days = pd.to_timedelta(np.arange(60) + 60 * (np.arange(60) % 2), "D") + pd.Timestamp("2021-01-01")
    cohort.samples["scan date"] = days.strftime(spelling)
    request = Request(source={"expression": ""}, label="class")
    (strata,) = find_confounders(cohort, build_task(cohort, request), request)
    assert (days.to_series().groupby(strata.levels).agg(np.ptp) < pd.Timedelta(days=14)).all()


def test_the_outcome_cannot_be_a_batch(tmp_path):
    with pytest.raises(InputError, match="the outcome itself"):
        designs.noise(0).run(tmp_path, batch=["class"])


@pytest.mark.parametrize("design", designs.SIGNALS)
def test_a_real_signal_is_still_found(design, tmp_path):
    summary = design(0).run(tmp_path, **QUICK)
    assert summary.validation.score > 0.9
    assert (summary.verdict.finding, summary.withheld) == ("real", "")


@pytest.mark.parametrize(
    "design", [designs.replicates_by_id, designs.replicates_by_case, designs.replicates_in_a_gdc_sheet]
)
def test_replicates_stay_in_one_fold(design, tmp_path):
    summary = design(0).run(tmp_path, **QUICK)
    assert (summary.cohort.patients, summary.verdict.finding) == (30, "chance")
    assert_makes_no_calls(tmp_path)


def test_samples_numbered_within_their_class_are_not_one_patient(tmp_path):
    design = designs.noise(0)
    names = [f"{'tumour' if is_case else 'normal'}_rep{row // 2 + 1}" for row, is_case in enumerate(design.is_case)]
    design.values.index = design.samples.index = pd.Index(names, name="sample")
    assert design.run(tmp_path, permutations=0, **QUICK).cohort.patients == 60


@pytest.mark.parametrize("design", [designs.picked_candidates, designs.picked_forced_genes])
def test_genes_picked_from_the_same_noise_cannot_buy_a_verdict(design, tmp_path):
    summary = design(0).run(tmp_path, **QUICK)
    assert summary.validation.score > 0.8
    assert summary.verdict.finding == "unjudged"
    assert_makes_no_calls(tmp_path)


def test_a_list_fixed_beforehand_is_judged_and_its_absent_genes_are_named(tmp_path):
    design = designs.noise(0, effect=1.5)
    design.candidates = [*design.values.columns[:300], "NOTHERE1"]
    summary = design.run(tmp_path, prespecified=True, **QUICK)
    assert summary.verdict.finding in designs.CLAIMS
    assert "'NOTHERE1'" in " ".join(summary.cohort.repairs)


def test_three_against_three_is_too_small_for_a_verdict(tmp_path):
    summary = designs.noise(0, samples=6, effect=12).run(tmp_path, size=2, workers=1)
    assert summary.validation.score > 0.9
    assert summary.verdict.finding == "small"
    assert "too small" in summary.verdict.sentence
    assert_makes_no_calls(tmp_path)
