"""Whole runs and comparisons, judged."""

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.engine import simulate_cohort
from markerloom.engine.knowledge.layers import PHYSICAL
from markerloom.engine.runs.folder import Comparison, Run
from markerloom.engine.validation.interval import difference_interval


@pytest.fixture
def run(tmp_path):
    def summary(*arguments):
        out = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        result = CliRunner().invoke(commands, ["run", *map(str, arguments), "--out", str(out)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return Run(out).summary

    return summary


def test_the_demo_is_real_and_auto_is_the_default(run):
    summary = run("demo", "--clinical", "age,sex")
    assert (summary.method, summary.panel[0], summary.verdict.finding) == ("auto", "ABL1", "real")
    assert 0.5 < summary.verdict.clinical_score < summary.validation.score
    assert summary.verdict.p_value == 1 / (len(summary.verdict.shuffled_scores) + 1) <= 0.05


def test_drug_resistance_in_the_demo_is_no_better_than_chance(run):
    assert "no better than chance" in run("demo", "--label", "ALL3_mdr", "--size", 10).verdict.sentence


def test_golubs_leukaemias_are_real(run, shared_data):
    files = shared_data / "cohorts" / "leukemia_golub"
    summary = run(
        files / "expression.tsv.gz",
        "--samples",
        files / "samples.tsv",
        "--label",
        "class",
        "--size",
        10,
        "--permutations",
        19,
    )
    assert (summary.verdict.finding, summary.verdict.p_value) == ("real", 0.05)


def test_the_verdict_is_about_the_panel_with_its_forced_genes(run, tmp_path):
    summary = run("demo", "--include", "TP53,GAPDH,ACTB", "--size", 3, "--prespecified")
    assert summary.panel == summary.forced == ["TP53", "GAPDH", "ACTB"]
    assert summary.verdict.finding == "chance"
    assert f"AUC {summary.validation.score:.2f}" in summary.verdict.sentence
    assert Run(tmp_path / "run0").table("ranking")["forced"].tolist()[:4] == [True, True, True, False]


def test_clinical_columns_and_the_positive_class_are_scored_without_shuffles(run, tmp_path):
    scores = run("demo", "--size", 5, "--clinical", "age", "--positive", "neg", "--permutations", 0).validation
    found = Run(tmp_path / "run0").table("confusion").query("`class` == call").set_index("class")["share"]
    assert 0.5 < scores.clinical_score < scores.score
    assert scores.positive == "NEG"
    assert [scores.sensitivity, scores.specificity] == pytest.approx([found["NEG"], found["BCR/ABL"]], abs=1e-5)


def test_a_clinical_column_that_does_as_well_is_reported(run, write_cohort, tmp_path):
    cohort = simulate_cohort(genes=200, effect=0.9).cohort
    cohort.samples["age"] = np.where(cohort.samples["class"] == "class 1", "40,5", "70")
    expression, samples = write_cohort(cohort, tmp_path)
    verdict = run(expression, "--samples", samples, "--label", "class", "--size", 5, "--clinical", "age").verdict
    assert (verdict.finding, verdict.clinical_score) == ("clinical", 1)


def test_a_comparison_uses_the_folds_of_a_run(run, tmp_path):
    options = ["demo", "--size", "5", "--repeats", "1", "--folds", "3", "--workers", "1"]
    arguments = ["compare", *options, "--methods", "auto,f-test,supernode", "--out", str(tmp_path / "comparison")]
    result = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    comparison = Comparison(tmp_path / "comparison")
    scores = comparison.table("scores").set_index("method")["auc"]
    differences = comparison.table("differences").set_index(["method", "against"])["difference"]
    assert set(scores.index) == {"auto", "f-test", "supernode", "supernode on a shuffled network", "5 random genes"}
    assert scores["auto"] == pytest.approx(run(*options, "--permutations", 0).validation.score, abs=1e-5)
    assert differences["auto", "f-test"] == pytest.approx(scores["auto"] - scores["f-test"], abs=1e-5)
    assert "The prior network" in result.output


def test_the_paired_interval_is_the_t_interval_widened_for_overlapping_folds():
    differences = np.random.default_rng(0).normal(0.02, 0.03, 15)
    plain = np.array(stats.ttest_1samp(differences, 0).confidence_interval()) - differences.mean()
    np.testing.assert_allclose(difference_interval(differences, 5), differences.mean() + plain * np.sqrt(1 + 15 / 4))


def test_a_shuffled_network_keeps_degrees_but_not_edges(simulated_task):
    task, simulation = simulated_task()
    layer = simulation.layers[PHYSICAL]
    real, shuffled = (each.among(task.names) for each in (layer, layer.shuffled(task.names, np.random.default_rng(0))))
    assert np.isin(shuffled.keys(), real.keys()).mean() < 0.05
    assert (shuffled.degrees(1000) == real.degrees(1000)).mean() > 0.9
