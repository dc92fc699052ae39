"""Panels carried to another laboratory. Here that is half of the demo's patients, disguised as another platform."""

import json
import shlex
import zipfile
from dataclasses import replace
from pathlib import Path

import journeys
import numpy as np
import pandas as pd
import pytest
from journeys import fit_ten, some_of
from other_journeys import disguised, halves
from scipy.stats import norm, rankdata
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.engine import InputError, read_cohort, simulate_cohort
from markerloom.engine.knowledge.genes import gene_descriptions
from markerloom.engine.knowledge.tissues import tissues_of
from markerloom.engine.models.panel import Panel
from markerloom.engine.models.ranks import LEVELS, by_rank
from markerloom.engine.outcomes.classes.curves import score_tables
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.prediction.calls import NO_WITNESSES, OFF_SCALE, call_samples
from markerloom.engine.prediction.recalibration import recalibrate


def invoke(*arguments, status=0):
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def calls_of(panel, cohort):
    return call_samples(panel, cohort.expression, cohort.genes).table.set_index("sample")


def called_and_wrong(panel, cohort):
    calls = calls_of(panel, cohort)["call"]
    return (calls != NO_CALL).mean(), ((calls != NO_CALL) & (calls != cohort.samples["truth"])).mean()


@pytest.fixture(scope="module")
def demo():
    first, second = halves(read_cohort("demo"), "ALL1_lineage")
    return first, disguised(second, kept=0.6)


@pytest.fixture(scope="module")
def panel(demo):
    return fit_ten(demo[0])


@pytest.fixture(scope="module")
def carried(panel, demo):
    return recalibrate(panel, demo[1], name="Ward 7")


def test_another_laboratory_is_called_without_its_labels(panel, carried, demo):
    assert called_and_wrong(panel, demo[1])[0] == 0
    called, wrong = called_and_wrong(carried, demo[1])
    assert called > 0.9
    assert wrong == 0
    share = (demo[1].samples["truth"] == "T-cell").mean()
    assert f"{share:.0%} T-cell" in " ".join(carried.recalibration.findings)
    assert recalibrate(panel, replace(demo[1], samples=demo[1].samples[[]]), name="Ward 7") == carried


@pytest.mark.parametrize("name", ["B-cell", "T-cell"])
def test_twelve_samples_of_one_class_are_not_split_by_the_training_mix(panel, demo, name):
    rows = np.flatnonzero(demo[1].samples["truth"] == name)[:12]
    learnt = recalibrate(panel, some_of(demo[1], rows))
    called, wrong = called_and_wrong(learnt, some_of(demo[1], rows))
    assert called > 0.8
    assert wrong == 0
    called, wrong = called_and_wrong(learnt, some_of(demo[1], (demo[1].samples["truth"] != name).to_numpy()))
    assert called > 0.5
    assert wrong == 0


def test_a_call_does_not_depend_on_who_else_is_in_the_file(carried, demo):
    cohort, rng = some_of(demo[1], slice(8)), np.random.default_rng(0)
    junk = pd.DataFrame(rng.permuted(demo[1].expression[:20].to_numpy(), axis=1), columns=cohort.expression.columns)
    crowded = calls_of(carried, replace(cohort, expression=pd.concat([junk, cohort.expression])))
    alone = pd.concat(calls_of(carried, some_of(cohort, [row])) for row in range(8))
    assert (crowded["call"][:20] == NO_CALL).all()
    assert crowded[20:].to_numpy().tolist() == alone.to_numpy().tolist()


def test_stand_ins_follow_the_genes_that_they_replace(panel, demo):
    second = halves(read_cohort("demo"), "ALL1_lineage")[1]
    kept = ~second.genes.isin(panel.names[:8]).to_numpy()
    lacking = replace(second, expression=second.expression.loc[:, kept], genes=second.genes[kept])
    learnt, genes = recalibrate(panel, lacking), panel.profile.genes[:8]
    guessed = learnt.recalibration.on_training_scale(lacking.expression, lacking.genes, genes)
    true = second.expression[[gene.column for gene in genes]]
    assert true.corrwith(pd.DataFrame(guessed, true.index, true.columns)).min() > 0.7
    assert set(calls_of(learnt, lacking)["replaced_by_stand_ins"].iloc[0].split(", ")) >= set(panel.names[:8])


def test_a_dead_probe_is_replaced(panel, demo):
    cohort = demo[1]
    name = next(name for name in panel.names if name in set(cohort.genes))
    x, probes = cohort.expression.copy(), cohort.genes.index[cohort.genes == name]
    x[probes] = np.random.default_rng(0).normal(6, 0.3, (len(x), len(probes))).astype(np.float32)
    findings = recalibrate(panel, replace(cohort, expression=x)).recalibration.findings
    assert any(finding.startswith(f"{name} does not follow") for finding in findings)


def test_samples_without_the_witnesses_or_on_another_scale_get_no_call(carried, demo):
    cohort = demo[1]
    assert set(calls_of(carried, replace(cohort, expression=cohort.expression.iloc[:, ::3]))["reason"]) == {
        NO_WITNESSES
    }
    assert set(calls_of(carried, replace(cohort, expression=cohort.expression + 3))["reason"]) == {OFF_SCALE}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[:7], "takes 8 different samples"),
        (lambda x: x.iloc[[0, 1, 2] * 5], "this file has 3"),
        (lambda x: x - x.mean(), "centred"),
        (lambda x: (x - x.mean()) / x.std(), "centred"),
        (lambda x: x.iloc[:, :60], "witness genes"),
    ],
)
def test_too_little_evidence_is_refused_with_its_cause(panel, demo, change, message):
    with pytest.raises(InputError, match=message):
        recalibrate(panel, replace(demo[1], expression=change(demo[1].expression)))


def test_witnesses_too_weak_to_tell_one_class_from_a_mix_are_not_believed():
    first, second = halves(read_cohort("demo"), "bcrabl_vs_neg_bcell")
    elsewhere = disguised(some_of(second, (second.samples["truth"] == "NEG").to_numpy()), kept=0.8)
    with pytest.raises(InputError, match="of one class or a mix"):
        recalibrate(fit_ten(first), elsewhere)


def test_a_recalibrated_panel_is_not_recalibrated_again(carried, demo):
    with pytest.raises(InputError, match="already that of Ward 7"):
        recalibrate(carried, demo[1])


@pytest.mark.parametrize("part", ["weights", "places", "own_quantiles"])
def test_a_damaged_vote_is_refused(carried, tmp_path, part):
    stored = carried.model_dump(mode="json")
    stored["recalibration"]["vote"][part].pop()
    (tmp_path / "panel.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="damaged"):
        Panel.load(tmp_path / "panel.json")


def simulated(**options):
    cohort = simulate_cohort(samples=300, genes=800, marker_modules=12, markers_per_module=12, **options).cohort
    order = np.random.default_rng(0).permutation(len(cohort.samples))
    first, second = halves(some_of(cohort, order), "class")
    return first, second, disguised(second, kept=0.8)


def test_three_classes_and_a_tissue_that_must_be_vouched_for():
    first, _, elsewhere = simulated(classes=3, effect=2)
    panel, two = fit_ten(first), some_of(elsewhere, (elsewhere.samples["truth"] != "class 2").to_numpy())
    with pytest.raises(InputError, match="--same-tissue"):
        recalibrate(panel, two)
    called, wrong = called_and_wrong(recalibrate(panel, two, same_tissue=True), elsewhere)
    assert called > 0.75
    assert wrong < 0.04


def test_risk_groups_hold_where_only_patients_of_high_risk_are_given():
    first, second, elsewhere = simulated(effect=2)
    is_ill, rng = first.samples["truth"] == "class 2", np.random.default_rng(0)
    follow_up = pd.DataFrame({"time": rng.exponential(np.where(is_ill, 1, 6)), "event": 1}, is_ill.index).astype(str)
    panel = fit_ten(replace(first, samples=follow_up), time="time", event="event")
    ill = some_of(elsewhere, (second.samples["truth"] == "class 2").to_numpy())
    learnt = recalibrate(panel, ill, same_tissue=True)
    groups = calls_of(learnt, ill)["call"].value_counts(normalize=True)
    assert groups["high risk"] > 0.3
    assert groups.get("low risk", 0) < 0.03
    assert (np.array(learnt.model.baseline.errors) > panel.model.baseline.errors).all()


def test_predict_gives_the_next_command_once_and_it_works(demo, write_cohort, tmp_path):
    (tmp_path / "there").mkdir()
    home, there = write_cohort(demo[0], tmp_path), write_cohort(demo[1], tmp_path / "there")
    quick = "--size", 10, "--repeats", 1, "--folds", 2, "--permutations", 0
    invoke("run", home[0], "--samples", home[1], "--label", "truth", *quick, "--out", tmp_path / "run")
    output = invoke("predict", tmp_path / "run/panel.json", there[0], "--out", tmp_path / "calls.tsv")
    assert output.count("another laboratory") == 1
    assert "not called" not in output
    command = shlex.split(output.partition("Next: markerloom ")[2].splitlines()[0])
    assert "estimated mix" in invoke(*command, "--name", "Ward <7>")
    known = "--samples", there[1], "--label", "truth"
    output = invoke("predict", command[-1], there[0], *known, "--out", tmp_path / "again.tsv")
    assert "recalibrated for Ward <7>" in output
    assert "0% of them got a wrong call" in output

    invoke(
        "report", tmp_path / "run", "--external", there[0], *known, "--panel", command[-1], "--out", tmp_path / "r.html"
    )
    report = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "ROC curve, external" in report
    assert "recalibrated for Ward &lt;7&gt;" in report


def test_panels_of_the_first_release_keep_their_labelled_recalibration(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[2] / "stored" / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    file = min(tmp_path.glob("home/runs/*/panel.json"))
    cohort = read_cohort(*(next(tmp_path.glob(f"home/cohorts/*/{role}/*")) for role in ("expression", "samples")))
    old, shifted = Panel.load(file), replace(cohort, expression=2 * cohort.expression + 3)
    with pytest.raises(InputError, match="Rerun its analysis"):
        recalibrate(old, shifted)
    home = calls_of(old, cohort)
    assert (calls_of(recalibrate(old, shifted, old.origin.label), shifted)["call"] == home["call"]).mean() > 0.8

    # A panel that the release itself recalibrated.
    offsets = {gene.name: -1.5 for gene in [*old.profile.genes, *old.profile.landmarks]}
    stored = json.loads(file.read_text()) | {
        "recalibration": {"cohort": "B", "samples": 9, "slope": 0.5, "offsets": offsets}
    }
    file.write_text(json.dumps(stored))
    pd.testing.assert_frame_equal(calls_of(Panel.load(file), shifted), home, atol=1e-4)


def test_the_demo_panel_has_only_known_genes():
    cohort = read_cohort("demo")
    assert set(fit_ten(cohort, label="bcrabl_vs_neg_bcell").names) <= set(gene_descriptions())
    # A feature that is clearly better stays, known or not.
    x = cohort.expression.assign(unknown=(cohort.samples["ALL3_mdr"] == cohort.samples["ALL3_mdr"].mode()[0]) * 3.0)
    x["unknown"] += np.random.default_rng(0).normal(5, 0.5, len(x))
    assert "unknown" in fit_ten(replace(cohort, expression=x), label="ALL3_mdr").names


def test_mapping_by_rank_agrees_with_scipy():
    values = np.random.default_rng(0).integers(0, 30, (5, 80)).astype(float)
    values[1, :9] = np.nan
    ranks = (rankdata(values, axis=1, nan_policy="omit") - 1) / (np.isfinite(values).sum(axis=1, keepdims=True) - 1)
    np.testing.assert_allclose(by_rank(values, LEVELS**2), np.interp(ranks, LEVELS, LEVELS**2), atol=1e-6)


def test_the_band_of_an_external_roc_curve_covers_the_true_one():
    rng, labels, covered = np.random.default_rng(0), np.arange(80) % 2, []
    for _ in range(40):
        scores = rng.normal(1.5 * labels)
        roc = score_tables(np.array(["a", "b"]), [(labels, np.column_stack([-scores, scores]))])["roc"]
        roc = roc[(roc["class"] == "b") & roc["false_positive_rate"].between(0.05, 0.6)]
        true = norm.cdf(1.5 + norm.ppf(roc["false_positive_rate"]))
        covered.append(((roc["low"] <= true) & (true <= roc["high"])).mean())
    assert 0.9 < np.mean(covered) < 0.995


@pytest.mark.parametrize(("home", "there"), [("tcga_coad_paired", "colon_alon"), ("colon_alon", "tcga_coad_paired")])
def test_a_public_journey_on_which_most_genes_are_missing(shared_data, home, there):
    called, wrong, _ = journeys.shares(journeys.panel_of(home), *[journeys.labelled(there)] * 2)
    assert called > 85
    assert wrong < 10


@pytest.mark.parametrize("label", [None, "truth"])
@pytest.mark.parametrize("there", ["tcga_stad_paired", "prostate_varambally"])
def test_another_organ_is_refused_even_if_it_is_vouched_for(shared_data, there, label):
    with pytest.raises(InputError, match="another organ"):
        recalibrate(journeys.panel_of("tcga_coad_paired"), journeys.labelled(there), label, same_tissue=True)


def test_the_limits_fit_a_laboratory_of_log_ratios(shared_data):
    there = journeys.labelled("breast_sorlie")
    learnt = recalibrate(journeys.panel_of("tcga_brca"), some_of(there, slice(30)), "truth")
    assert call_samples(learnt, there.expression[30:], there.genes).is_unlike.sum() <= 4
    assert tissues_of(there.expression, there.genes).clear()[0] == "breast"
