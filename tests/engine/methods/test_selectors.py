"""auto, slle-sc2 and the classical selectors."""

import numpy as np
import pytest
from scipy.stats import f_oneway, spearmanr
from sklearn.base import clone
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from markerloom.engine import InputError, PanelClassifier, simulate_cohort
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.methods.auto import smallest_good_size
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import METHODS, SlleSettings
from markerloom.engine.methods.slle_sc2 import decorrelate, embed, outcome_shares, unit_ranks
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.ranking.discriminant import _add_greedily

RNG = np.random.default_rng(0)
WITHOUT_GRAPHS = [name for name, method in METHODS.items() if not method.uses_torch]


@parametrize_with_checks([PanelClassifier()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_under_cross_validation():
    cohort = simulate_cohort(genes=300).cohort
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), PanelClassifier(genes=cohort.genes))
    assert cross_val_score(clone(pipeline), cohort.expression, cohort.samples["class"], scoring="roc_auc").mean() > 0.9


@pytest.mark.parametrize("method", WITHOUT_GRAPHS)
@pytest.mark.parametrize("classes", [2, 3])
def test_planted_markers_lead_the_ranking(simulated_task, method, classes):
    task, simulation = simulated_task(samples=60 * classes, genes=500, classes=classes, effect=1.5)
    fit = fit_panel(task, Recipe(method, 6))
    # mRMR divides by redundancy, so by design it takes a few unrelated genes early.
    assert np.isin(fit.panel.names, simulation.markers).sum() >= (4 if method == "mrmr" else 5)
    assert len({feature.name for feature in fit.selection.features}) == len(fit.selection.features) == 200


@pytest.mark.parametrize("method", WITHOUT_GRAPHS)
@pytest.mark.parametrize("genes", [1, 3])
def test_tiny_tables_fit(method, genes):
    x = np.column_stack([[0, 0, 0, 1, 1, 1], RNG.normal(size=(6, 2))])[:, :genes]
    assert "0" in PanelClassifier(method, size=None).fit(x, list("aaabbb")).panel_


def test_the_f_test_ranks_as_scipy_does(simulated_task):
    task, _ = simulated_task(genes=100, classes=3)
    statistics = f_oneway(*(task.values[task.outcome.labels == label] for label in range(3))).statistic
    assert fit_panel(task, Recipe("f-test", 20)).panel.names == task.names[np.argsort(-statistics)[:20]].tolist()


def test_autos_greedy_steps_match_solving_each_discriminant_afresh():
    labels, within, means = (
        np.arange(40) % 2,
        RNG.normal(size=(40, 25)) + RNG.normal(size=(40, 1)),
        RNG.normal(size=(2, 25)),
    )
    within /= np.linalg.norm(within, axis=0)
    covariance, difference, expected = within.T @ within + 0.5 * np.eye(25), means[0] - means[1], []

    def distance(genes):
        return difference[genes] @ np.linalg.solve(covariance[np.ix_(genes, genes)], difference[genes])

    for _ in range(6):
        expected.append(max(set(range(25)) - set(expected), key=lambda gene: distance([*expected, gene])))
    assert _add_greedily(within, means, labels, 0.5, np.ones(25), 0, 6)[0].tolist() == expected


def test_auto_covers_every_class_where_the_f_test_piles_onto_one():
    labels = np.arange(150) % 3
    x = RNG.normal(size=(150, 200))
    x[:, :8] += 4 * (labels == 0)[:, None]
    x[:, 8:10] += 2 * (labels == 1)[:, None]
    auto, f_test = (set(PanelClassifier(method, 4).fit(x, labels).panel_) for method in ("auto", "f-test"))
    assert {"8", "9"} <= auto
    assert not {"8", "9"} & f_test


def test_auto_takes_few_genes_when_few_will_do(simulated_task):
    easy, hard = (
        simulated_task(samples=200, markers_per_module=count, effect=effect)[0] for count, effect in [(1, 6), (6, 0.8)]
    )
    assert len(fit_panel(easy, Recipe("auto")).panel.names) == 1
    assert len(fit_panel(hard, Recipe("auto")).panel.names) >= 7
    assert smallest_good_size(np.array([[0.7, 0.8, 0.9, 0.89], [0.7, 0.85, 0.88, 0.92], [0.6, 0.8, 0.91, 0.89]])) == 3


def test_auto_does_not_stop_at_one_gene_because_the_folds_are_noisy(simulated_task):
    tasks = (simulated_task(samples=40, effect=0.8, seed=seed)[0] for seed in range(5))
    assert min(len(fit_panel(task, Recipe("auto")).panel.names) for task in tasks) == 5


def test_the_papers_spearman_example():
    first, second = unit_ranks(np.array([[0.7, 0.9], [0.3, 0.3], [0.5, 0.4], [0.2, 0.1], [0.8, 0.7]]))
    assert first @ second == pytest.approx(0.9)


def test_without_supervision_the_embedding_is_scikit_learns():
    x = RNG.normal(size=(60, 8))
    found = embed(x, Classes.of(np.arange(60) % 2), SlleSettings(alpha=0, dimensions=2))
    expected = LocallyLinearEmbedding(n_neighbors=5, eigen_solver="dense").fit_transform(x)
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-5)


def test_with_full_supervision_the_first_coordinate_is_the_class():
    labels = Classes.of(np.arange(40) % 2)
    coordinates = embed(RNG.normal(size=(40, 30)), labels, SlleSettings(alpha=1, dimensions=3))
    np.testing.assert_allclose(outcome_shares(coordinates, labels), [1, 0, 0], atol=1e-6)


def test_the_rank_filter_matches_a_plain_walk():
    x = RNG.normal(size=(30, 1200)) + RNG.normal(size=(30, 1))
    rho, kept = np.abs(spearmanr(x).statistic), []
    for gene in range(1200):
        if (rho[gene, kept] < 0.4).all():
            kept.append(gene)
    order = decorrelate(x, np.arange(1200), 0.4, 50)
    assert order[: len(kept)].tolist() == kept
    assert sorted(order) == list(range(1200))


@pytest.mark.parametrize("method", ["auto", "lasso"])
def test_genes_can_be_forced_in_and_out(method):
    cohort = simulate_cohort(genes=200).cohort
    x, y = cohort.expression.rename(columns={"SIM00000": "ERBB2"}), cohort.samples["class"]
    best = PanelClassifier(method, 4).fit(x, y).panel_
    panel = PanelClassifier(method, 4, include=["HER2"], exclude=best[:2]).fit(x, y).panel_
    assert len(panel) == 4
    assert panel[0] == "ERBB2"
    assert not set(best[:2]) & set(panel)
    with pytest.raises(InputError, match="does not measure 'NOPE'"):
        PanelClassifier(method, include=["NOPE"]).fit(x, y)
