"""The survival statistics, against statsmodels or against their definitions."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import brier_score_loss, r2_score, roc_auc_score
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from markerloom.engine.outcomes.continuous import Continuous
from markerloom.engine.outcomes.decision import decision_table
from markerloom.engine.outcomes.survival.cox import Baseline, RiskSets
from markerloom.engine.outcomes.survival.held_out import HeldOut
from markerloom.engine.outcomes.survival.metrics import concordance, kaplan_meier
from markerloom.engine.outcomes.survival.outcome import Survival


def follow_up(samples=150, seed=0):
    """Three covariates, and times with many ties."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(samples, 3))
    time, last_seen = 20 * rng.exponential(size=samples) / np.exp(x @ [0.8, -0.5, 0]), rng.uniform(0, 60, samples)
    return x, np.ceil(np.minimum(time, last_seen)), time <= last_seen, np.ceil(time)


def test_cox_weights_errors_and_likelihood_are_those_of_statsmodels():
    x, time, event, _ = follow_up()
    expected = PHReg(time, x, event, ties="breslow").fit()
    weights, hessian = RiskSets(time, event).solve(x, ridge=0)
    np.testing.assert_allclose(weights, expected.params, atol=1e-5)
    np.testing.assert_allclose(np.sqrt(np.diag(np.linalg.inv(hessian))), expected.bse, rtol=1e-4)
    assert -RiskSets(time, event).loss(x @ weights) == pytest.approx(expected.llf)


def test_hazard_ratios_are_beside_the_clinical_terms():
    x, time, event, _ = follow_up()
    frame = pd.DataFrame(x, columns=["A", "B", "age"])
    found = Survival.of(time, event).effects(frame[["A", "B"]], frame[["age"]])["hazard_ratios"].set_index("term")
    expected = PHReg(time, x[:, [0, 2]], event, ties="breslow").fit()
    np.testing.assert_allclose(found.loc["A", ["low", "high"]].astype(float), np.exp(expected.conf_int()[0]), rtol=1e-3)
    assert found["is_clinical"].to_dict() == {"A": False, "B": False, "age": True}


def test_kaplan_meier_and_its_band_are_those_of_statsmodels():
    _, time, event, _ = follow_up()
    expected = SurvfuncRight(time, event)
    found = kaplan_meier(time, event).set_index("time").loc[expected.surv_times]
    np.testing.assert_allclose(found["surviving"], expected.surv_prob)
    np.testing.assert_array_equal(found["at_risk"], expected.n_risk)
    widening = np.exp(1.96 * expected.surv_prob_se / expected.surv_prob / -np.log(expected.surv_prob))
    np.testing.assert_allclose(found["low"], expected.surv_prob**widening)


def test_concordance_counts_the_pairs_whose_order_is_known():
    x, time, event, _ = follow_up(60)
    risks = x[:, 0].round()
    agreements = [
        0.5 if risks[i] == risks[j] else risks[i] > risks[j]
        for i, j in permutations(range(60), 2)
        if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
    ]
    assert concordance(time, event, risks) == pytest.approx(np.mean(agreements))


def test_scores_at_a_horizon_recover_what_censoring_hid():
    x, time, event, true_time = follow_up(3000)
    risks, happened = x @ [0.8, -0.5, 0], true_time <= 15
    chances = 1 - np.exp(-np.exp(risks) * 15 / 20)
    found = HeldOut(time, event, risks, chances, np.zeros(3000, int), 15).metrics()
    assert found["auc_at_horizon"] == pytest.approx(roc_auc_score(happened, risks), abs=0.01)
    assert found["brier"] == pytest.approx(brier_score_loss(happened, chances), abs=0.005)
    assert found["uno_c"] == pytest.approx(concordance(true_time.clip(max=16), happened, risks), abs=0.01)


def test_a_patients_interval_covers_the_true_chance():
    covered = []
    for seed in range(200):
        x, time, event, _ = follow_up(seed=seed)
        sets, risks = RiskSets(time, event), x @ [0.8, -0.5, 0]
        (slope,), _ = sets.solve(risks[:, None], ridge=0)
        baseline = Baseline.fit(sets, slope * risks, np.array([15.0]))
        _, low, high = baseline.event_free(slope * np.array([-1, 0, 1.0]), np.array([15.0]))[..., 0]
        truth = np.exp(-np.exp([-1, 0, 1]) * 15 / 20)
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered, axis=0).min() > 0.88


def test_net_benefit_follows_its_definition():
    probabilities, cases = np.array([0.9, 0.6, 0.55, 0.1]), np.array([1.0, 1, 0, 0])
    row = decision_table(probabilities, cases, 1 - cases).query("0.49 < threshold < 0.51").iloc[0]
    assert row[["panel", "everyone"]].tolist() == pytest.approx([2 / 4 - 1 / 4, 0])


def test_scores_of_numbers_are_those_of_scipy_and_scikit_learn():
    x, time, _, _ = follow_up()
    outcome, predictions = Continuous.of(time), 15 - 5 * x[:, :1]
    assert outcome.score(predictions) == pytest.approx(spearmanr(time, predictions[:, 0]).statistic, abs=1e-6)
    assert outcome.metrics([(outcome, predictions)])["r_squared"] == pytest.approx(r2_score(time, predictions))
