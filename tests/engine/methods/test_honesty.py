"""What must hold for every registered method."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from markerloom.engine import PanelClassifier, simulate_cohort
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.design.strata import Strata, relabelled
from markerloom.engine.design.task import Task
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.validation.cross_validation import fit_fold, mean_score, score_fold, validate_fold

every_method = pytest.mark.parametrize("method", METHODS)
# Large enough to fit noise, and a tenth of the work.
SMALL = {"hgnn": {"genes": 40, "epochs": 15}}


@pytest.fixture(scope="module")
def simulation():
    return simulate_cohort(samples=60, genes=200, reference=30, rewired_pairs=3, module_correlation=0.75, effect=2)


@pytest.fixture(scope="module")
def task(simulation):
    """With gaps, two probes for some genes, and normals that come from the tumours' patients."""
    rng, cohort = np.random.default_rng(0), simulation.cohort
    second = cohort.expression.iloc[:, :50] + rng.normal(scale=0.3, size=(90, 50))
    x = pd.concat([cohort.expression, second.add_suffix("_b")], axis="columns")
    x = x.mask(rng.random(x.shape) < 0.01)
    genes = pd.Series(x.columns.str.removesuffix("_b"), x.columns)
    return Task.build(
        x, Classes.of(cohort.samples["class"]), genes, np.arange(90) % 60, (cohort.samples["tissue"] == "normal")
    )


@every_method
def test_held_out_patients_change_nothing_that_a_fold_fits(method, task, simulation):
    recipe, fold = Recipe(method, None, SMALL.get(method, {}), own_layers=simulation.layers), draw_folds(task, 5)[0]
    held_out = np.isin(task.patients, task.patients[fold.test])
    assert (held_out & task.reference).any()
    values, labels = task.values.copy(), task.outcome.labels.copy()
    values[held_out] = np.random.default_rng(1).normal(50, 20, values[held_out].shape)
    labels[fold.test] = 1 - labels[fold.test]

    honest, tampered = (
        fit_fold(task, fold, recipe),
        fit_fold(replace(task, values=values, outcome=replace(task.outcome, labels=labels)), fold, recipe),
    )

    assert tampered.panel == honest.panel
    assert tampered.selection.features == honest.selection.features
    np.testing.assert_array_equal(tampered.selection.scores, honest.selection.scores)
    scored = [score_fold(task, fold, fit) for fit in (honest, tampered)]
    np.testing.assert_array_equal(scored[0].graph_predictions, scored[1].graph_predictions)


@every_method
def test_a_prediction_does_not_depend_on_the_other_held_out_samples(method, task, simulation):
    fold = draw_folds(task, 5)[0]
    fit = fit_fold(task, fold, Recipe(method, 5, SMALL.get(method, {}), own_layers=simulation.layers))
    for model in filter(None, [fit.panel, fit.selection.graph_model]):
        together = model.scores(task.frame(fold.test))
        alone = np.vstack([model.scores(task.frame(fold.test[[row]])) for row in range(len(fold.test))])
        np.testing.assert_allclose(alone, together, atol=1e-4)


@pytest.mark.parametrize(
    ("method", "reference_is_a_class"),
    [(name, False) for name in METHODS] + [(name, True) for name in METHODS if METHODS[name].needs_reference],
)
def test_shuffled_labels_score_at_chance(method, reference_is_a_class, task, simulation):
    if reference_is_a_class:
        task = replace(task, reference=task.outcome.labels == 0).subset(task.labelled)
    results = []
    for seed in range(3 if METHODS[method].uses_torch else 10):
        shuffled = relabelled(task, next(Strata.whole(task).shuffles(seed)))
        recipe = Recipe(method, 10, SMALL.get(method, {}), own_layers=simulation.layers, profile=False)
        results += [validate_fold(shuffled, fold, recipe) for fold in draw_folds(shuffled, 3)]
    # Selecting on all samples first would give about 0.85 here.
    assert 0.36 < mean_score(results) < 0.64
    if results[0].graph_predictions is not None:
        assert 0.36 < np.mean([result.graph_score for result in results]) < 0.64


@every_method
def test_the_order_of_rows_and_columns_does_not_matter(method, simulation):
    x, samples, rng = simulation.cohort.expression, simulation.cohort.samples, np.random.default_rng(0)
    reordered = x.iloc[rng.permutation(len(x)), rng.permutation(x.shape[1])]
    first, second = (
        PanelClassifier(method, 5, settings=SMALL.get(method), layers=simulation.layers).fit(
            table, samples.loc[table.index, "class"], reference=samples.loc[table.index, "tissue"] == "normal"
        )
        for table in (x, reordered)
    )
    assert first.panel_ == second.panel_
    np.testing.assert_array_equal(first.predict_proba(x), second.predict_proba(x[reordered.columns]))
