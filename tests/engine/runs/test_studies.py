"""Several studies as one cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from journeys import some_of

from markerloom.engine import InputError, simulate_cohort
from markerloom.engine.data.combining import combine_cohorts
from markerloom.engine.data.design import Design
from markerloom.engine.design.building import build_task
from markerloom.engine.design.folds import study_folds
from markerloom.engine.io.source import Source
from markerloom.engine.methods.base import Recipe
from markerloom.engine.preparation.alignment import Alignment
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.pipeline import execute
from markerloom.engine.runs.request import Request
from markerloom.engine.validation.cross_validation import validate_fold
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.engine.workspace.pooling import pool_cohorts

DESIGN = Design(label="class", batch=["study"])


def studies(effect=1.5, mixes=((45, 15), (20, 20), (8, 32)), seed=0):
    """Studies of these class sizes, each with its own offset and slope for every gene, and the planted markers."""
    simulation, rng = simulate_cohort(samples=400, genes=300, effect=effect, seed=seed), np.random.default_rng(seed)
    cohorts = []
    for number, sizes in enumerate(mixes):
        rows = np.concatenate([120 * number + label + 2 * np.arange(size) for label, size in enumerate(sizes)])
        part = some_of(simulation.cohort, rows)
        values = part.expression * rng.lognormal(0, 0.3, 300) + rng.normal(0, 1.5, 300)
        cohorts.append(replace(part, expression=values.astype(np.float32), name="ABC"[number]))
    return cohorts, simulation.markers


def run(cohort, folder, **options):
    request = Request(source=Source(expression="demo"), size=6, **DESIGN.model_dump() | options)
    return execute(request, folder / "run", read=lambda source: cohort)


def test_each_study_is_held_out_and_the_markers_are_found(tmp_path):
    cohorts, markers = studies()
    summary = run(combine_cohorts(cohorts), tmp_path)
    folds = Run(tmp_path / "run").table("folds")
    assert folds[["study", "held_out"]].to_numpy().tolist() == [["A", 60], ["B", 40], ["C", 40]]
    assert folds["auc"].min() > 0.9
    assert set(summary.panel) <= set(markers)
    assert (summary.verdict.finding, summary.cohort.studies.anchor, summary.caveat) == ("real", "A", "")


@pytest.mark.parametrize("seed", range(3))
def test_unequal_mixes_of_noise_give_no_signal(tmp_path, seed):
    summary = run(combine_cohorts(studies(effect=0, seed=seed)[0]), tmp_path)
    assert summary.validation.score < 0.65
    assert summary.withheld


def test_a_held_out_study_has_no_part_in_its_own_fold():
    task = build_task(combine_cohorts(studies()[0]), DESIGN)
    fold, recipe, rng = study_folds(task)[0], Recipe("auto", 6, profile=False), np.random.default_rng(0)
    rows, values = np.arange(len(task.values)), task.values.copy()
    rows[fold.test], values[fold.test] = rng.permutation(fold.test), rng.normal(size=values[fold.test].shape)
    usual, relabelled, remeasured = (
        validate_fold(each, fold, recipe)
        for each in (task, replace(task, outcome=task.outcome[rows]), replace(task, values=values))
    )
    np.testing.assert_array_equal(relabelled.predictions, usual.predictions)
    assert remeasured.panel == usual.panel


def test_alignment_leaves_no_effect_of_the_study_and_the_largest_study_as_it_was():
    cohorts, markers = studies()
    task = build_task(combine_cohorts(cohorts), DESIGN)
    aligned = Alignment.of(task).task.values
    terms = sm.add_constant(np.column_stack([task.outcome.labels, task.studies == "B", task.studies == "C"]))
    effects = sm.OLS(aligned.astype(float), terms).fit().params
    np.testing.assert_allclose(effects[2:], 0, atol=1e-4)
    assert np.abs(effects[1, np.isin(task.names, markers)]).min() > 0.5
    np.testing.assert_array_equal(aligned[task.studies == "A"], task.values[task.studies == "A"])


def test_a_gene_of_one_study_alone_is_not_chosen(tmp_path):
    cohorts, markers = studies()
    artefact = next(name for name in cohorts[0].expression if name not in markers)
    cohorts[0].expression[artefact] += 8 * (cohorts[0].samples["class"] == "class 2")
    assert artefact not in run(combine_cohorts(cohorts), tmp_path, permutations=0).panel


def test_features_of_two_platforms_are_matched_by_gene():
    (first, second, _), _ = studies()
    symbols = pd.Series(first.expression.columns, first.expression.columns)
    other = second.expression.iloc[:, 10:].add_prefix("probe ")
    cohort = replace(
        combine_cohorts([first, second]),
        expression=pd.concat([first.expression, other]),
        genes=pd.concat([symbols, symbols[10:].add_prefix("probe ")]),
    )
    task = build_task(cohort, DESIGN)
    assert task.names.tolist() == task.columns.tolist() == sorted(symbols[10:])
    np.testing.assert_array_equal(task.frame(task.studies == "B"), second.expression.sort_index()[task.names])


def test_a_study_for_each_class_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be told apart from 'study': 'A' holds only 'class 1'"):
        run(combine_cohorts(studies(mixes=[(30, 0), (0, 30)])[0]), tmp_path)


def test_a_study_of_one_class_is_left_out_and_a_patient_stays_out_of_its_own_training():
    cohort = combine_cohorts(studies(mixes=[(20, 20), (20, 20), (0, 30)])[0])
    cohort.samples["patient"] = [f"P{number}" for number in [*range(40), 0, *range(41, 110)]]
    task = build_task(cohort, DESIGN)
    assert "Left out 30 samples whose 'study' is 'C'" in " ".join(cohort.repairs)
    assert [(len(fold.train), len(fold.test)) for fold in study_folds(task)] == [(39, 40), (39, 40)]


def test_stored_cohorts_are_pooled_on_survival_in_different_units(write_cohort, tmp_path):
    stored, rng = [], np.random.default_rng(0)
    for cohort, (column, days) in zip(studies()[0], [("os_months", 365.25 / 12), ("os_days", 1)], strict=False):
        times = rng.exponential(np.where(cohort.samples["class"] == "class 2", 200, 1500))
        table = pd.DataFrame({column: times / days, "os_event": 1, "true_days": times}, cohort.samples.index)
        # Both studies number their samples from one.
        ids = [f"S{number}" for number in range(len(table))]
        (folder := tmp_path / cohort.name).mkdir()
        files = write_cohort(
            replace(cohort, expression=cohort.expression.set_axis(ids), samples=table.set_axis(ids)), folder
        )
        stored.append(import_cohort(Source(expression=str(files[0]), samples=str(files[1]), name=cohort.name)))
    pooled = pool_cohorts(stored, [None, None], None)
    known = pooled.samples[["follow_up_days", "true_days"]].astype(float)
    np.testing.assert_allclose(*known.to_numpy().T, atol=0.01)
    assert pooled.samples["patient"].is_unique
    request = Request(source=pooled.source, size=6, permutations=0, **pooled.overview.pooled.model_dump())
    summary = execute(request, tmp_path / "run")
    assert summary.cohort.studies.sizes == {"A": 60, "B": 40}
    assert summary.validation.score > 0.6
