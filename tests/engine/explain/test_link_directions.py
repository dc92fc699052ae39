"""The sign of co-expression, and whether a change gains or loses correlation."""

import numpy as np
import pandas as pd
import pytest

from markerloom.engine import simulate_cohort
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.explain.evidence import explain
from markerloom.engine.methods.base import Recipe
from markerloom.engine.outcomes.classes.outcome import Classes

SETTINGS = {"hgnn": {"genes": 60, "epochs": 2, "correlation": 0.4}}


def explained(method, reference="normal"):
    """A cohort with every other gene turned upside down, so that about half of its correlations are negative."""
    simulation = simulate_cohort(genes=120, module_correlation=0.6, rewired_pairs=4, reference=25)
    cohort = simulation.cohort
    expression = cohort.expression.copy()
    expression.iloc[:, ::2] = 20 - expression.iloc[:, ::2]
    classes = cohort.samples["class"]
    in_reference = cohort.samples["tissue"] == "normal" if reference == "normal" else classes == classes.dropna().min()
    task = Task.build(expression, Classes.of(classes), cohort.genes, reference=in_reference.to_numpy())
    recipe = Recipe(method, 4, SETTINGS.get(method, {}), own_layers=simulation.layers)
    fit = fit_panel(task, recipe)
    return explain(task, fit, recipe)[0], expression[classes.notna()], expression[in_reference], fit


@pytest.mark.parametrize("method", ["f-test", "supernode", "sfr-gsn", "hgnn"])
def test_co_expression_is_stored_with_its_sign(method):
    tables, labelled, *_ = explained(method)
    pearson = labelled.corr()
    for name in ("edges", "whole_edges"):
        links = tables[name].query("layer == 'Co-expression' or correlation.notna()")
        expected = [pearson.at[pair] for pair in zip(links["gene_a"], links["gene_b"], strict=True)]
        assert min(expected) < -0.5
        assert max(expected) > 0.5
        np.testing.assert_allclose(links["correlation"], expected, atol=1e-4)


@pytest.mark.parametrize("reference", ["normal", "a class"])
def test_a_patient_gains_a_correlation_by_taking_it_further_from_zero(reference):
    tables, labelled, normals, _ = explained("sfr-gsn", reference)
    links = tables["patient_edges"]
    before, after = np.empty((2, len(links)))
    for place, link in enumerate(links.itertuples()):
        others = normals.drop(link.sample, errors="ignore")[[link.gene_a, link.gene_b]].to_numpy()
        own = labelled.loc[link.sample, [link.gene_a, link.gene_b]].to_numpy()
        before[place], after[place] = (np.corrcoef(rows.T)[0, 1] for rows in (others, np.vstack([others, own])))
    assert ((after < before) & (before < 0)).any()
    assert (before * after < 0).any()
    assert links["sample"].isin(normals.index).any() == (reference == "a class")
    np.testing.assert_allclose(links["reference_correlation"], before, atol=1e-4)
    assert links["effect"].tolist() == np.where(abs(after) > abs(before), "gained", "lost").tolist()
    assert links["reversed"].tolist() == (before * after < 0).tolist()


def test_a_class_loses_a_negative_correlation_that_rises():
    tables, _, normals, _ = explained("sfr-gsn")
    links, pearson = tables["class_networks"], normals.corr()
    before = np.array([pearson.at[pair] for pair in zip(links["gene_a"], links["gene_b"], strict=True)])
    np.testing.assert_allclose(links["reference_correlation"], before, atol=1e-4)
    rising = (before < -0.5) & (links["change"] > 0)
    assert set(links["effect"][rising]) == {"lost"}
    assert set(links["effect"][links["change"] == 0]) <= {"unchanged"}


def test_changes_in_partial_correlation_are_judged_against_partial_correlations():
    tables, _, normals, fit = explained("hgnn")
    pearson = normals[[gene.name for gene in fit.selection.graph_model.builder.genes]].corr()
    links = pd.concat([tables["class_networks"], tables["patient_edges"].head(30)])
    assert len(links) > 30
    for link in links.itertuples():
        pair = [link.gene_a, link.gene_b]
        given = pearson[pair].abs().sum(axis=1).drop(pair).nlargest(5).index
        precisions = [np.linalg.inv(pearson.loc[[*pair, gene], [*pair, gene]]) for gene in given]
        partial = np.mean([-p[0, 1] / np.sqrt(p[0, 0] * p[1, 1]) for p in precisions])
        assert link.reference_correlation == pytest.approx(partial, abs=1e-4)
        assert (link.effect == "gained") == (link.change != 0 and abs(partial + link.change) > abs(partial))
