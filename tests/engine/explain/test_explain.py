from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from markerloom.components.palette import diverging
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.explain.enrichment import GeneList, enrichment_table, over_representation
from markerloom.engine.explain.perturbation import perturb_fold
from markerloom.engine.explain.statistics import class_differences
from markerloom.engine.knowledge.gene_sets import LIBRARIES, gene_sets
from markerloom.engine.knowledge.genes import gene_descriptions
from markerloom.engine.methods.base import Recipe
from markerloom.engine.networks.layout import NODE_HEIGHT, label_widths, lay_out
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.runs.folder import Run
from markerloom.engine.validation.cross_validation import fit_fold

RNG = np.random.default_rng(0)


def test_enrichment_matches_fishers_test_corrected_over_all_terms():
    genes = [f"C{number}orf72" for number in range(300)]
    sets = {f"term {index}": set(RNG.choice(genes, RNG.integers(5, 12), replace=False)) for index in range(80)}
    query = sets["term 0"] | set(genes[:6])
    tables = [[[len(s & query), len(s - query)], [len(query - s), len(genes) - len(s | query)]] for s in sets.values()]
    p = pd.Series([stats.fisher_exact(table, alternative="greater").pvalue for table in tables], list(sets))
    found = over_representation(query, sets, len(genes)).set_index("term")
    assert 5 < len(found) < len(sets)
    np.testing.assert_allclose(found["p"], p[found.index])
    np.testing.assert_allclose(found["adjusted_p"], pd.Series(stats.false_discovery_control(p), p.index)[found.index])


def test_a_library_does_not_confirm_a_cluster_that_it_shaped():
    members = gene_sets(LIBRARIES[0])["INTERFERON ALPHA RESPONSE"]
    lists = [GeneList("panel", "panel", members), GeneList("cluster", "cluster", members, ["Pathway"])]
    table = enrichment_table([*lists, GeneList("unknown", "class", ["1000_at"])], gene_descriptions())
    libraries = table.groupby("list")["library"].agg(set)
    assert table["term"].iloc[0] == "INTERFERON ALPHA RESPONSE"
    assert libraries["panel"] - libraries["cluster"] == {"Reactome"}
    assert "unknown" not in libraries


def test_class_differences_match_scipy():
    labels = np.arange(45) % 3
    values = RNG.normal(size=(45, 6)) + 2 * (labels == 1)[:, None]
    found = class_differences(values, Classes(np.array(list("abc")), labels))
    np.testing.assert_allclose(found["p"], stats.f_oneway(*(values[labels == c] for c in range(3))).pvalue)
    np.testing.assert_allclose(found["difference"], values[labels == 1].mean(0) - values[labels != 1].mean(0))
    assert set(found["higher_in"]) == {"b"}


def test_removing_a_panel_gene_is_setting_it_to_its_training_mean(simulated_task):
    task, simulation = simulated_task(genes=150)
    fold, recipe = draw_folds(task, 5)[0], Recipe("supernode", 4, own_layers=simulation.layers)
    fit = fit_fold(task, fold, recipe)
    x, top = task.frame(fold.test), [feature.column for feature in fit.panel.features[:2]]
    blanked = x.assign(**task.frame(fold.train)[top].mean())
    change = (fit.panel.predict(blanked) - fit.panel.predict(x))[range(len(x)), task.outcome.labels[fold.test]]
    rows = perturb_fold(task, fold, fit, recipe).query("model == 'panel' and order == 'top' and removed == 2")
    np.testing.assert_allclose(rows["probability_change"], change, atol=1e-5)


@pytest.mark.parametrize("unit", ["genes", "clusters"])
def test_the_demos_top_inputs_matter_more_than_random_ones(demo_run, unit):
    table = Run(demo_run).table("perturbation").query("model == 'graph' and unit == @unit and removed <= 3")
    change = table.groupby("order")["probability_change"].mean()
    assert change["top"] < change["random"] < 0


def test_colours_hold_at_and_beyond_the_ends_of_the_scale():
    assert [diverging(value) for value in (-5, -1, 1, 5)] == ["rgb(91, 82, 163)"] * 2 + ["rgb(200, 56, 79)"] * 2


@pytest.mark.parametrize("nodes", [1, 2, 15, 120])
def test_labels_never_overlap(nodes):
    names = [f"G{'X' * (index % 9)}{index}" for index in range(nodes)]
    star = pd.DataFrame({"gene_a": names[0], "gene_b": names[: nodes // 2]})
    positions, widths = lay_out(names, star).to_numpy(), label_widths(names)
    assert np.isfinite(positions).all()
    for a, b in combinations(range(nodes), 2):
        across, down = np.abs(positions[a] - positions[b]) + 0.2
        assert across >= (widths[a] + widths[b]) / 2 or down >= NODE_HEIGHT
