"""Whole runs on survival and on numbers, with and without adjustment."""

import json

import numpy as np
import pandas as pd
import prognosis
import pytest
from sklearn.model_selection import cross_val_score
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.components.report import report_html
from markerloom.engine import PanelRegressor, PanelSurvival, simulate_cohort
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.design.task import Task
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.models.panel import Panel
from markerloom.engine.outcomes.continuous import Continuous
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.runs.folder import Run
from markerloom.engine.validation.cross_validation import fit_fold, score_fold

QUICK = {"size": 5, "folds": 3, "repeats": 1, "workers": 1}
FOLLOW_UP = ["--time", "os_months", "--event", "os_event"]


def invoke(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A run adjusted for age, beside the files of 200 more patients."""
    folder, design = tmp_path_factory.mktemp("prognosis"), prognosis.planted(0, clinical=0.7, samples=400)
    design.values[200:].T.to_csv(folder / "new.tsv", sep="\t")
    design.samples[200:].to_csv(folder / "new-samples.csv")
    design.values, design.samples = design.values[:200], design.samples[:200]
    design.run(folder, adjust=["age"], horizon=24, **QUICK)
    return folder


def predict(study, out, *options):
    done = invoke("predict", study / "run" / "panel.json", study / "new.tsv", "--out", out, *options)
    return done, pd.read_csv(out, sep="\t") if out.exists() else None


def test_the_summary_has_the_documented_names(study):
    stored = json.loads((study / "run" / "summary.json").read_text())
    validation = stored["validation"]
    assert validation["c_index_interval"][0] < validation["c_index"] < validation["c_index_interval"][1]
    assert validation["adjusted"]["gain"] == pytest.approx(
        validation["c_index"] - validation["adjusted"]["clinical_c_index"]
    )
    assert stored["verdict"]["finding"] == "real"
    assert "What the genes add to" in report_html(Run(study / "run"))


def test_new_patients_get_calibrated_chances_and_ordered_risk_groups(study, tmp_path):
    done, calls = predict(study, tmp_path / "calls.tsv", "--samples", study / "new-samples.csv", *FOLLOW_UP)
    assert "C-index 0.7" in done.output
    called = calls[calls["call"] != "no call"]
    assert len(called) > 170
    risks = called.groupby("call")["risk"].agg(["min", "max"])
    assert risks.loc["low risk", "max"] < risks.loc["intermediate risk", "min"] < risks.loc["high risk", "min"]
    known = called[(called["event"] == 1) | (called["time"] > 24)]
    assert known["event_free"].mean() == pytest.approx((known["time"] > 24).mean(), abs=0.1)


def test_an_adjusted_panel_asks_for_its_columns(study, tmp_path):
    done, _ = predict(study, tmp_path / "none.tsv")
    assert (done.exit_code, "adjusted for 'age'" in done.output) == (2, True)
    samples = pd.read_csv(study / "new-samples.csv", index_col=0)
    samples.assign(age=(365 * samples["age"]).mask(np.arange(200) < 5)).to_csv(tmp_path / "days.csv")
    _, calls = predict(study, tmp_path / "days.tsv", "--samples", tmp_path / "days.csv")
    assert set(calls["call"]) == {"no call"}
    assert calls.filter(like="event_free").isna().all(axis=None)
    assert calls["risk"].notna().all()
    assert calls["reason"].str.contains("its age is missing, or unlike").mean() > 0.85


def test_times_in_another_unit_are_converted(study, tmp_path):
    samples = pd.read_csv(study / "new-samples.csv", index_col=0)
    samples.assign(os_years=samples["os_months"] / 12).to_csv(tmp_path / "both.csv")
    outputs = [
        predict(study, tmp_path / f"{time}.tsv", "--samples", tmp_path / "both.csv", "--time", time, *FOLLOW_UP[2:])[0]
        for time in ("os_months", "os_years")
    ]
    months, years = ([line for line in done.output.splitlines() if "at 2 years" in line] for done in outputs)
    assert months == years != []


def test_curves_end_with_the_follow_up_and_the_panel_holds_no_patients_time(study):
    run = Run(study / "run")
    times = run.table("predictions")["time"]
    assert (times >= run.table("own_curves")["time"].max()).sum() >= 10
    assert times.isin(Panel.load(study / "run" / "panel.json").model.baseline.times).sum() <= 2


def test_each_patients_bars_add_up_to_the_risk(study):
    run = Run(study / "run")
    parts = run.table("contributions").groupby("sample").agg({"contribution": "sum", "baseline": "first"})
    risks = run.table("predictions").set_index("sample")["risk"]
    np.testing.assert_allclose(parts.sum(axis="columns"), risks[parts.index], atol=1e-3)


@pytest.mark.parametrize("kind", prognosis.OUTCOMES)
@pytest.mark.parametrize(("genes", "finding"), [(0, "chance"), (1, "real")])
def test_only_genes_that_go_beyond_the_clinical_column_gain(tmp_path, kind, genes, finding):
    design = prognosis.planted(1, kind, genes, clinical=1)
    summary = design.run(tmp_path, adjust=["age"], **QUICK)
    assert summary.verdict.finding == finding
    assert bool(summary.withheld) != bool(genes)
    assert len(set(summary.panel) & set(design.values.columns[:5])) >= 3 * genes


@pytest.mark.parametrize("kind", ["survival", "continuous"])
def test_noise_gets_no_calls(tmp_path, kind):
    assert prognosis.planted(2, kind, genes=0).run(tmp_path, **QUICK).verdict.finding == "chance"
    stored = pd.read_csv(tmp_path / "run" / "predictions.tsv", sep="\t")
    assert set(stored["call"]) == {"no call"}
    assert stored.filter(regex="^event_free|^low$|^high$").count().tolist() in ([0, 0], [0, 0, 0])


def test_a_batch_that_goes_with_survival_is_not_believed(tmp_path):
    design, rng = prognosis.planted(3, genes=0), np.random.default_rng(0)
    is_second = (design.samples["os_months"] < 20) ^ (rng.random(160) < 0.1)
    design.values += np.outer(is_second, rng.normal(0, 2, 600) * (rng.random(600) < 0.1))
    design.samples["plate"] = is_second.map({True: "B", False: "A"})
    assert design.run(tmp_path, **QUICK).verdict.finding == "confounded"


def test_follow_up_is_not_taken_for_a_plain_number(study, tmp_path):
    files = study / "values.tsv", "--samples", study / "samples.tsv"
    done = invoke("run", *files, "--label", "os_months", "--out", tmp_path / "out")
    assert (done.exit_code, "--time os_months --event os_event" in done.output) == (2, True)


def test_methods_are_compared_on_survival(study, tmp_path):
    files = study / "values.tsv", "--samples", study / "samples.tsv"
    options = ["--methods", "auto,lasso", "--size", "5", "--repeats", "1", "--adjust", "age"]
    done = invoke("compare", *files, *FOLLOW_UP, *options, "--out", tmp_path / "out")
    assert "scored highest, with C-index" in done.output
    assert "Adjusted columns alone" in done.output


@pytest.mark.parametrize("kind", ["survival", "continuous"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_signal_and_never_sees_held_out_outcomes(method, kind):
    simulation = simulate_cohort(
        samples=130, genes=200, effect=3, reference=30, module_correlation=0.75, rewired_pairs=6
    )
    cohort, rng = simulation.cohort, np.random.default_rng(0)
    time = np.exp(
        rng.normal(0, 0.4, len(cohort.samples)) - 2 * cohort.samples["class"].map({"class 1": 0, "class 2": 1})
    )
    event, is_normal = rng.random(len(time)) < 0.8, (cohort.samples["tissue"] == "normal").to_numpy()

    def task_with(time):
        outcome = Survival.of(time, event & time.notna(), horizon=0.1) if kind == "survival" else Continuous.of(time)
        return Task.build(cohort.expression, outcome, cohort.genes, reference=is_normal)

    task, settings = task_with(time), {"genes": 60, "epochs": 10} if method == "hgnn" else {}
    fold, recipe = draw_folds(task, 3)[0], Recipe(method, 5, settings, own_layers=simulation.layers, profile=False)
    result = score_fold(task, fold, fit_fold(task, fold, recipe))
    assert result.score > task.outcome.chance + 0.15 * (1 - task.outcome.chance)
    changed = task_with(time.mask(time.index.isin(task.samples[fold.test]), 1 / time))
    np.testing.assert_allclose(score_fold(task, fold, fit_fold(changed, fold, recipe)).predictions, result.predictions)


def test_the_estimators_work_in_scikit_learn():
    design = prognosis.planted(4)
    x, known = design.values, design.samples
    y = np.rec.fromarrays([known["os_event"] == 1, known["os_months"]], names="status,months")
    assert cross_val_score(PanelSurvival(size=5), x, y, cv=3).mean() > 0.65
    assert cross_val_score(PanelRegressor(size=5), x, known["dose"], cv=3).mean() > 0.25
    assert np.corrcoef(PanelSurvival(size=5).fit(x, y).predict(x), known["os_months"])[0, 1] < -0.3


def test_a_panel_from_one_treatment_is_validated_on_another(shared_data, tmp_path):
    def files(name):
        folder = shared_data / "studies" / name
        return folder / "expression.tsv.gz", "--samples", folder / "samples.tsv", "--time", "os_years", *FOLLOW_UP[2:]

    invoke("run", *files("dlbcl_lenz_chop"), "--size", 10, "--permutations", 0, "--out", tmp_path / "run")
    done = invoke("predict", tmp_path / "run" / "panel.json", *files("dlbcl_lenz_rchop"), "--out", tmp_path / "c.tsv")
    assert "C-index 0.6" in done.output
