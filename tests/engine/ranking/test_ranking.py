from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.stats import beta
from sklearn.linear_model import Lasso, Ridge
from sklearn.metrics import mutual_info_score

from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.aggregation import relative_ranks, rho
from markerloom.engine.ranking.evaluators import batched_lasso, dual_regression, evaluate_genes
from markerloom.engine.ranking.information import maximal_information

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(30, 80)).astype("f4"), RNG.normal(size=(30, 2)).astype("f4")


def test_rho_gives_the_worked_example():
    assert 3 * rho(torch.tensor([[0.9], [0.1], [0.2]])).item() == pytest.approx(0.312)


def test_rho_matches_the_beta_distribution():
    ranks, k = RNG.random((7, 50)), np.arange(1, 8)[:, None]
    np.testing.assert_allclose(rho(torch.tensor(ranks)), beta.cdf(np.sort(ranks, axis=0), k, 8 - k).min(axis=0))


def test_tied_genes_share_their_worst_rank():
    assert relative_ranks(torch.tensor([[0.0, 5, 0, 0]])).tolist() == [[1, 0.25, 1, 1]]


def test_regression_in_the_samples_space_matches_the_usual_form():
    ridge, least_squares = dual_regression(torch.tensor(X), torch.tensor(Y), (20.0, 0.0))
    np.testing.assert_allclose(ridge, Ridge(20, fit_intercept=False).fit(X, Y).coef_.T, atol=1e-5)
    np.testing.assert_allclose(least_squares, np.linalg.pinv(X) @ Y, atol=1e-5)


def test_batched_lasso_matches_scikit_learn_on_each_subsample():
    used = np.column_stack([np.ones(30), np.arange(30) % 2]).astype("f4")
    solved = batched_lasso(*map(torch.tensor, (X, Y, used / used.sum(0))), torch.full((80, 2), 0.15), steps=1500)
    for problem, rows in enumerate(used.T > 0):
        expected = Lasso(0.15, fit_intercept=False, tol=1e-6, max_iter=10_000).fit(X[rows], Y[rows, problem]).coef_
        np.testing.assert_allclose(solved[:, problem], expected, atol=1e-3)


def test_maximal_information_matches_trying_every_grid():
    labels = np.arange(48) % 2
    genes = np.column_stack([RNG.normal(size=48), labels + RNG.normal(size=48), RNG.integers(3, size=48)]).astype("f4")
    most_bins = int(48**0.6 / 2)
    for gene, found in zip(genes.T, maximal_information(torch.tensor(genes), torch.tensor(labels)), strict=True):
        grids = combinations(np.sort(gene)[3:-1:4], most_bins - 1)
        best = max(mutual_info_score(labels, np.searchsorted(cuts, gene)) for cuts in grids)
        assert found.item() == pytest.approx(best / np.log(2), abs=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_each_of_the_seven_evaluators_finds_planted_markers(simulated_task, classes):
    task, simulation = simulated_task(samples=150, genes=600, classes=classes, effect=2)
    training = TrainingData.prepare(task)
    scores = evaluate_genes(torch.tensor(training.standardised), training.outcome, seed=0)
    assert len(scores) == 7
    for name, score in scores.items():
        assert len(set(training.names[score.topk(20).indices]) & set(simulation.markers)) >= 8, name
