import json
import shlex
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit, softmax
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.components.patient import Patient, at_prevalence, comparison_card, predictive_values
from markerloom.components.patient_figures import among_the_classes, contributions
from markerloom.engine import InputError, PanelClassifier, read_cohort, simulate_cohort
from markerloom.engine.data.design import Design
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.explain.survival import follow_up, survival_table
from markerloom.engine.io.source import Source
from markerloom.engine.methods.base import Recipe
from markerloom.engine.models.panel import Panel
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.prediction.calls import call_samples
from markerloom.engine.preparation.features import match_genes
from markerloom.engine.runs.describe import replay_command
from markerloom.engine.runs.folder import Run
from markerloom.engine.workspace.batches import score_batch
from markerloom.engine.workspace.history import import_run

TRAINING = 150


def invoke(*arguments, status=0):
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def study(tmp_path_factory, write_cohort):
    """A run on the first samples of a simulated cohort, and the samples that it never saw."""
    folder, cohort = tmp_path_factory.mktemp("study"), simulate_cohort(samples=450, genes=400, effect=1.5).cohort
    files = write_cohort(
        replace(cohort, expression=cohort.expression[:TRAINING], samples=cohort.samples[:TRAINING]), folder
    )
    options = (
        "--size",
        10,
        "--repeats",
        1,
        "--permutations",
        0,
        "--merge",
        'class 1="it\'s >=1"',
        "--exclude",
        "SIM00001",
    )
    invoke("run", files[0], "--samples", files[1], *options, "--out", folder / "run")
    return folder / "run", cohort.expression[TRAINING:], cohort.samples["class"][TRAINING:]


@pytest.fixture
def predict(study, tmp_path):
    def table(x, *options, panel=study[0] / "panel.json"):
        name = len(list(tmp_path.iterdir()))
        x.T.to_csv(file := tmp_path / f"{name}.csv")
        table.output = invoke("predict", panel, file, *options, "--out", out := tmp_path / f"{name}.tsv")
        return pd.read_csv(out, sep="\t", index_col="sample")

    return table


def is_right(calls, truth):
    return calls["call"] == truth.replace("class 1", "it's >=1")


def test_probabilities_are_the_same_alone_in_a_batch_and_reordered(study, predict):
    run, x, _ = study
    batch, panel = predict(x).filter(like="p_"), Panel.load(run / "panel.json")
    for variant in (x.iloc[[7]], x.iloc[::-1, ::-1], x.iloc[[7]][panel.names]):
        pd.testing.assert_frame_equal(predict(variant).filter(like="p_"), batch.loc[variant.index], check_exact=True)
    cohort = read_cohort(run.parent / "expression.tsv", run.parent / "samples.csv")
    model = PanelClassifier(exclude=["SIM00001"]).fit(
        cohort.expression, cohort.samples["class"].replace("class 1", "it's >=1")
    )
    np.testing.assert_allclose(batch, model.predict_proba(x), atol=1e-9)


def test_pairs_are_scored_like_genes():
    simulation = simulate_cohort(samples=200, genes=200, rewired_pairs=4, marker_modules=0, reference=40)
    x, samples = simulation.cohort.expression, simulation.cohort.samples
    task = Task.build(x[100:], Classes.of(samples["class"][100:]), reference=samples["tissue"][100:] == "normal")
    panel = fit_panel(task, Recipe("sfr-gsn", 4, own_layers=simulation.layers)).panel
    calls = call_samples(panel, x[:100], simulation.cohort.genes).table.set_index("sample")
    np.testing.assert_array_equal(calls.filter(like="p_"), panel.predict(x[:100]))
    called = calls["call"][calls["call"] != NO_CALL]
    assert len(called) > 70
    confidence = calls.filter(like="p_").max(axis="columns")[called.index].mean()
    assert (called == samples["class"][called.index]).mean() == pytest.approx(confidence, abs=0.08)
    assert confidence > 0.8


def test_samples_like_the_training_ones_are_called(study, predict):
    _, x, truth = study
    calls = predict(x)
    assert is_right(calls, truth).mean() > 0.9
    assert (~calls["reason"].isin([np.nan, "it is too close to call"])).mean() < 0.05


@pytest.mark.parametrize(
    "distort",
    [lambda x: x + 1, lambda x: x * 1.3, lambda x: x * 3 - 20, lambda x: x.iloc[:, ::-1].set_axis(x.columns, axis=1)],
)
def test_unsuitable_samples_get_no_call(study, predict, distort):
    calls = predict(distort(study[1]), "--scale", "log")
    assert (calls["call"] == NO_CALL).all()
    assert calls["reason"].str.contains("training samples").all()


def test_a_few_genes_far_out_betray_another_tissue(study, predict):
    run, x, _ = study
    genes = [gene.column for gene in Panel.load(run / "panel.json").profile.landmarks[::40]]
    other = x.copy()
    other[genes] += np.resize([6, -6], len(genes))
    assert predict(other)["reason"].str.contains("another tissue").all()


def test_brain_tumours_get_no_call_from_a_leukaemia_panel_of_the_same_array(shared_data):
    blood, brain = (
        read_cohort(folder / "expression.tsv.gz", folder / "samples.tsv")
        for folder in (shared_data / "cohorts" / name for name in ("leukemia_golub", "cns_pomeroy"))
    )
    panel = fit_panel(Task.build(blood.expression, Classes.of(blood.samples["class"])), Recipe("auto")).panel
    assert (call_samples(panel, brain.expression, brain.genes).table["call"] == NO_CALL).mean() > 0.95


@pytest.mark.parametrize("distort", [lambda x: x + 1.5, lambda x: x - 1.5, lambda x: x * 0.8, lambda x: x * 0])
def test_a_file_of_panel_genes_shows_its_scale_as_a_whole(distort):
    y, rng = np.arange(260) % 2, np.random.default_rng(0)
    # Every marker rises in one class, so one shifted sample looks just like the other class.
    x = pd.DataFrame(rng.normal(8, 0.8, (260, 50)) + 1.5 * np.outer(y, np.arange(50) < 4)).rename(columns=str)
    panel = fit_panel(Task.build(x[:200], Classes.of(y[:200])), Recipe("auto", 4)).panel
    new, truth = x[200:][panel.names], y[200:].astype(str)

    def calls(values):
        return call_samples(panel, values, pd.Series(dtype="str"), scale_is_stated=True).table["call"].to_numpy()

    assert np.mean((calls(distort(new)) == truth) | (calls(distort(new)) == NO_CALL)) >= 0.95
    assert np.mean(calls(new) == truth) > 0.85
    for rows in (truth == "0", truth == "1", slice(None)):
        assert calls(new[rows]).tolist() == [calls(new[rows].iloc[[row]])[0] for row in range(len(new[rows]))]


def test_what_could_not_be_checked_or_matched_is_said(study, predict, tmp_path):
    run, x, truth = study
    truth.mask(np.arange(len(truth)) < 4, "class two").to_csv(tmp_path / "classes.csv")
    predict(x[Panel.load(run / "panel.json").names], "--samples", tmp_path / "classes.csv", "--label", "class")
    assert "4 samples of 'class two'" in predict.output
    assert f"{len(x)} samples have too few genes" in predict.output


def test_one_sample_of_panel_genes_needs_reference_genes_or_a_stated_scale(study, predict):
    run, x, truth = study
    summary, one = Run(run).summary, x[is_right(predict(x), truth)].iloc[[0]]
    assay = one[summary.panel + summary.reference_genes]
    assert 3 <= len(summary.reference_genes) <= 8
    assert "no scale was stated" in predict(one[summary.panel])["reason"].item()
    assert is_right(predict(one[summary.panel], "--scale", "log"), truth[one.index]).item()
    assert is_right(predict(assay), truth[one.index]).item()
    for shifted in (assay + 2, assay - 2, assay * 1.5):
        assert "reference genes are on another scale" in predict(shifted, "--scale", "log")["reason"].item()


def test_training_samples_are_recognised_under_any_name_and_left_out_of_validation(study, tmp_path):
    run, x, truth = study
    home = read_cohort(run.parent / "expression.tsv", run.parent / "samples.csv")
    names = [f"renamed {number}" for number in range(20)]
    pd.concat([home.expression[:20].set_axis(names).round(2), x[:50]]).T.to_csv(tmp_path / "mixed.csv")
    classes = pd.concat([home.samples["class"][:20].set_axis(names), truth[:50]])
    classes.rename_axis("sample").to_csv(tmp_path / "classes.csv")
    source = Source(expression=str(tmp_path / "mixed.csv"), samples=str(tmp_path / "classes.csv"))
    note = score_batch(Run(run), source, Design(label="class")).note
    assert (note.training_samples, note.external.samples) == (names, 50)

    own = run.parent / "expression.tsv", "--samples", run.parent / "samples.csv", "--label", "class"
    output = invoke("predict", run / "panel.json", *own, "--out", tmp_path / "own.tsv")
    assert f"{TRAINING} of these samples trained the panel" in output
    assert "95% interval" not in output
    assert not any(sample in (run / "panel.json").read_text() for sample in home.expression.index)


def test_a_patients_bars_add_up_to_the_call_and_come_from_one_panel(study):
    run = Run(study[0])
    for sample in run.table("predictions")["sample"][:30]:
        patient = Patient(run, run, sample)
        (bars,), among = contributions(patient)["data"], among_the_classes(patient)
        assert expit(sum(bars["x"])) == pytest.approx(patient.probabilities.max(), abs=1e-4)
        assert bars["y"] == ["Baseline", *among["layout"]["yaxis"]["ticktext"]]
    assert set(run.table("contributions")["feature"]) > set(run.summary.panel)


def test_calls_are_written_as_their_file_name_says(study, tmp_path):
    arguments = "predict", study[0] / "panel.json", study[0].parent / "expression.tsv", "--out"
    invoke(*arguments, tmp_path / "calls.csv")
    assert pd.read_csv(tmp_path / "calls.csv").columns[:2].tolist() == ["sample", "call"]
    assert ".tsv or .csv" in invoke(*arguments, tmp_path / "calls.xlsx", status=2)


def test_a_run_with_a_table_cut_short_is_not_exported(study, tmp_path):
    file = shutil.copytree(study[0], tmp_path / "run") / "predictions.tsv"
    file.write_bytes(file.read_bytes().rstrip()[:-30] + b"0")
    assert "predictions.tsv is missing or damaged" in invoke(
        "export", file.parent, "--out", tmp_path / "a.zip", status=2
    )


def test_a_shifted_or_incomplete_cohort_is_still_ranked(study, predict):
    run, x, truth = study
    genes = Panel.load(run / "panel.json").names
    for variant in (x + 6, x * 2, x.drop(columns=genes[:3])):
        assert roc_auc_score(truth == "class 2", predict(variant)["p_class 2"]) > 0.97
    assert predict(x.drop(columns=genes[:3]))["reason"].str.contains("lacks 3 of the panel's 10 genes").all()
    assert is_right(predict(x.drop(columns=genes[:2])), truth).mean() > 0.85
    assert predict(x.drop(columns=genes))["p_class 2"].isna().all()


def test_unlogged_values_are_logged(study, predict):
    assert is_right(predict(2 ** study[1]), study[2]).mean() > 0.9


def test_genes_are_matched_by_symbol_on_another_platform(study):
    genes = Panel.load(study[0] / "panel.json").profile.genes[:2]
    x = pd.DataFrame([[1.0, 5, 9], [4, 2, 9]], columns=["p1", "p2", "p3"])
    symbols = pd.Series([genes[0].name, genes[0].name, "TP53"], x.columns)
    np.testing.assert_array_equal(match_genes(x, symbols, genes), [[5, np.nan], [4, np.nan]])


def test_recalibrating_brings_another_laboratory_within_reach(study, predict, tmp_path):
    run, x, truth = study
    other = 1.4 * x + np.random.default_rng(0).normal(-1, 1, x.shape[1])
    other[:12].T.to_csv(tmp_path / "known.csv")
    truth.to_csv(tmp_path / "classes.csv")
    labels, before = ("--samples", tmp_path / "classes.csv", "--label", "class"), (run / "panel.json").read_bytes()
    invoke("recalibrate", run / "panel.json", tmp_path / "known.csv", *labels, "--out", tmp_path / "new.json")
    assert (predict(other[12:])["call"] == NO_CALL).all()
    calls = predict(other[12:], *labels, panel=tmp_path / "new.json")
    assert is_right(calls, truth[12:]).mean() > 0.85
    assert f"AUC {roc_auc_score(truth[12:] == 'class 2', calls['p_class 2']):.3f}" in predict.output
    assert (run / "panel.json").read_bytes() == before

    source = Source(expression=str(tmp_path / "known.csv"))
    sheets = [
        str(comparison_card(Patient(Run(run), score_batch(Run(run), source, None, file), x.index[0])))
        for file in (None, tmp_path / "new.json")
    ]
    assert ["AUC" in sheet for sheet in sheets] == [True, False]


@pytest.mark.parametrize("effect", [0, 0.7])
def test_probabilities_are_calibrated_on_fresh_samples(effect):
    errors = []
    for seed in range(4):
        cohort = simulate_cohort(samples=4000, genes=500, effect=effect, seed=seed).cohort
        rare = (np.arange(4000) % 4 != 1) & cohort.samples["class"].notna()
        x, y = cohort.expression[rare], cohort.samples["class"][rare]
        predicted = PanelClassifier().fit(x[:200], y[:200]).predict_proba(x[200:])[:, 1]
        gaps = pd.Series(predicted - (y[200:] == "class 2").to_numpy()).groupby(predicted // 0.1)
        errors.append(gaps.sum().abs().sum() / len(predicted))
    assert np.mean(errors) < 0.05


def test_a_panel_no_better_than_chance_makes_no_calls(write_cohort, predict, tmp_path_factory):
    folder, cohort = tmp_path_factory.mktemp("noise"), simulate_cohort(samples=60, genes=200, marker_modules=0).cohort
    expression, samples = write_cohort(cohort, folder)
    invoke("run", expression, "--samples", samples, "--size", 5, "--repeats", 1, "--out", folder / "run")
    assert (predict(cohort.expression, panel=folder / "run" / "panel.json")["call"] == NO_CALL).all()
    assert "not been shown to beat chance" in predict.output


def test_bad_panels_and_existing_files_are_refused(study, tmp_path):
    (tmp_path / "newer.json").write_text(json.dumps({"format_version": 9}))
    for panel, out, message in [
        (tmp_path / "newer.json", "calls.tsv", "newer Markerloom"),
        (study[0] / "summary.json", "calls.tsv", "is not a panel"),
        (study[0] / "panel.json", "newer.json", "already exists"),
    ]:
        assert message in invoke(
            "predict", panel, study[0].parent / "expression.tsv", "--out", tmp_path / out, status=2
        )


def test_the_reports_command_gives_the_same_panel_and_scores(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summary = Run(study[0]).summary
    invoke(*shlex.split(replay_command(summary))[1:])
    again = Run(tmp_path / "rerun").summary
    assert (again.panel, again.validation, again.request) == (summary.panel, summary.validation, summary.request)


def test_the_report_holds_ids_only_when_asked(study, tmp_path):
    invoke("report", study[0], "--out", tmp_path / "plain.html")
    invoke("report", study[0], "--patient-ids", "--out", tmp_path / "named.html")
    assert ["S00007" in (tmp_path / name).read_text() for name in ("plain.html", "named.html")] == [False, True]


def test_an_archive_opens_without_the_original_files(study, tmp_path):
    invoke("export", study[0], "--out", tmp_path / "run.zip")
    with zipfile.ZipFile(tmp_path / "run.zip", "a") as archive:
        archive.writestr("../../outside.tsv", "x")
    opened = import_run(tmp_path / "run.zip").run
    assert opened.summary == Run(study[0]).summary
    assert [file.parent for file in tmp_path.rglob("outside.tsv")] == [opened.folder]
    (tmp_path / "cut.zip").write_bytes((tmp_path / "run.zip").read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        import_run(tmp_path / "cut.zip")


def test_predictive_values_follow_bayes(study):
    run = Run(study[0])
    called = run.table("predictions").query("call != 'no call'")
    has, says = called["class"] == "class 2", called["call"] == "class 2"
    assert predictive_values(run, "class 2", has.mean()) == pytest.approx(
        (has[says].mean(), 1 - has[~says].mean()), abs=0.01
    )
    assert predictive_values(run, "class 2", 0.001)[0] < 0.2
    patient = Patient(run, run, called["sample"][says].iloc[0])
    own, share = patient.probabilities["class 2"], run.summary.cohort.class_sizes["class 2"] / TRAINING
    assert at_prevalence(patient, share) == pytest.approx(own)
    assert logit(at_prevalence(patient, 0.01)) == pytest.approx(logit(own) - logit(share) + logit(0.01))


def test_survival_matches_scipy():
    rng = np.random.default_rng(0)
    text = pd.DataFrame({"OS.time": rng.integers(1, 40, 80), "OS": rng.integers(2, size=80)}).astype("str")
    patients = follow_up(text).assign(call=["a", "b"] * 40)
    table = survival_table(patients)
    groups = [stats.CensoredData.right_censored(part["time"], ~part["event"]) for _, part in patients.groupby("call")]
    curve = table[table["call"] == "a"]
    np.testing.assert_allclose(curve["surviving"], stats.ecdf(groups[0]).sf.evaluate(curve["time"]))
    assert table["log_rank_p"].iloc[0] == pytest.approx(stats.logrank(*groups).pvalue)
    assert follow_up(text.assign(OS=text["OS"].replace("0", "2"))) is None


@pytest.mark.parametrize(("exaggeration", "expected"), [(2, 0.5), (0.5, 1)])
def test_the_final_panel_is_made_less_sure_if_the_folds_were_too_sure(demo_run, exaggeration, expected):
    panel, rng = Panel.load(demo_run / "panel.json"), np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 2))
    labels = (rng.random(len(scores)) < softmax(scores + panel.model.log_priors, axis=1)[:, 1]).astype(int)
    claimed = softmax(exaggeration * scores + panel.model.log_priors, axis=1)

    tempered = Classes.of(labels).tempered(panel.model, claimed)
    assert tempered.inverse_temperature / panel.model.inverse_temperature == pytest.approx(expected, abs=0.03)
