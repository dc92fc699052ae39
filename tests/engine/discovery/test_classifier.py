import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from markerloom.engine import InputError, PanelClassifier, simulate_cohort
from markerloom.engine.design.task import Task
from markerloom.engine.models.panel import Panel
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.preparation.training_data import TrainingData


@pytest.fixture(scope="module", params=[2, 3])
def fitted(request):
    cohort = simulate_cohort(genes=150, classes=request.param).cohort
    x, y = cohort.expression, cohort.samples["class"]
    return PanelClassifier(size=6).fit(x, y), x, y


def test_the_panel_is_a_calibrated_logistic_regression_on_its_genes(fitted):
    model, x, y = fitted
    values = x[model.panel_].astype(float)
    plain = make_pipeline(StandardScaler(), LogisticRegression(alpha=10, class_weight="balanced")).fit(values, y)
    calibrated = softmax(
        model.frozen_.model.inverse_temperature * plain.predict_log_proba(values)
        + np.log(y.value_counts().sort_index().to_numpy()),
        axis=1,
    )
    np.testing.assert_allclose(model.predict_proba(x), calibrated, atol=2e-3)
    assert model.classes_.tolist() == plain.classes_.tolist()


def test_the_frozen_panel_scores_from_its_own_genes_alone(fitted):
    model, x, _ = fitted
    thawed = Panel.model_validate_json(model.frozen_.model_dump_json())
    np.testing.assert_array_equal(thawed.predict(x[model.panel_[::-1]]), model.predict_proba(x))


def test_a_missing_panel_gene_is_named(fitted):
    model, x, _ = fitted
    with pytest.raises(InputError, match=model.panel_[0]):
        model.predict(x.drop(columns=model.panel_[0]))


def test_labels_in_another_order_are_refused(fitted):
    _, x, y = fitted
    with pytest.raises(InputError, match="different orders"):
        PanelClassifier().fit(x, y[::-1])


def test_preparation_picks_probes_fills_gaps_and_drops_constants():
    x = pd.DataFrame(
        {"low": [1, 2, 3, 4], "high": [5, np.nan, 7, 9], "flat": [3, 3, 3, 3], "rare": [1, None, None, None]}
        | {"unknown": [0, 1, 0, 1]}
    )
    training = TrainingData.prepare(
        Task.build(x, Classes.of(list("aabb")), {"low": "TP53", "high": "TP53", "flat": "EGFR"})
    )
    assert training.names.tolist() == ["TP53", "unknown"]
    assert training.columns.tolist() == ["high", "unknown"]
    assert sorted(training.values[:, 0]) == [5, 7, 7, 9]
