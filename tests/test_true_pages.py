"""What the pages say of links, follow-up and p-values, for new runs and for those of format 1."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from markerloom.components import change_networks, gene_network, tables
from markerloom.components.follow_up import survival_card
from markerloom.components.palette import GAINED, LOST
from markerloom.components.static import to_html
from markerloom.components.whole_network import whole_elements
from markerloom.engine import simulate_cohort
from markerloom.engine.design.task import Task
from markerloom.engine.explain.statistics import gene_statistics
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.runs.folder import Run
from markerloom.engine.workspace.history import history
from markerloom.pages.network import patient_view
from markerloom.pages.shell.page import PAGES


@pytest.fixture
def old(tmp_path):
    """The stored run of gene pairs."""
    with zipfile.ZipFile(Path(__file__).with_name("stored") / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    return next(entry for entry in history().values() if entry.run and entry.run.summary.unit == "pairs")


@pytest.fixture(scope="module")
def new(markerloom, write_cohort, tmp_path_factory):
    """A run in which every other gene is upside down, and the correlations in its cohort."""
    folder = tmp_path_factory.mktemp("signs")
    cohort = simulate_cohort(genes=120, module_correlation=0.7, rewired_pairs=4, reference=25).cohort
    cohort.expression.iloc[:, ::2] = 16 - cohort.expression.iloc[:, ::2]
    expression, samples = write_cohort(cohort, folder)
    method = ["--method", "sfr-gsn", "--reference", "tissue=normal", "--size", 4, "--out", folder / "run"]
    quick = ["--folds", 2, "--repeats", 1, "--permutations", 0, "--workers", 1]
    done = markerloom("run", expression, "--samples", samples, "--label", "class", *method, *quick)
    assert done.returncode == 0, done.stderr
    return Run(folder / "run"), cohort.expression[cohort.samples["class"].notna()].corr()


def test_negative_co_expression_is_drawn_and_described_as_negative(new):
    run, pearson = new
    names = gene_network.with_ids(run).reset_index().set_index("id")["gene"]
    for elements in (gene_network.link_edges(run, gene_network.network_genes(run)), whole_elements(run)):
        links = [element for element in elements if "source" in element["data"]]
        negative = {}
        for link in links:
            pair = tuple(names[[link["data"]["source"], link["data"]["target"]]])
            if "|".join(pair) not in run.summary.panel:
                assert ("negative" in link["classes"]) == (pearson.at[pair] < 0)
                assert link["data"]["correlation"] == pytest.approx(pearson.at[pair], abs=1e-3)
                negative |= {pair: pearson.at[pair]} if pearson.at[pair] < 0 else {}
        (gene, other), r = negative.popitem()
    linked = gene_network.neighbours(gene_network.signed_links(run, "whole_edges"), gene)
    assert linked[other] == [f"Negative co-expression ({r:+.2f})"]


def test_changes_are_coloured_by_strength_and_not_by_sign(new):
    run, _ = new
    drawn = [e["data"] for name in run.classes for e in change_networks.class_elements(run, name)]
    for sample in run.table("patient_edges")["sample"].unique()[:20]:
        drawn += [e["data"] for e in change_networks.patient_elements(run, sample)]
    links = pd.DataFrame(drawn).dropna(subset=["change", "colour"])
    stronger = (links["reference_correlation"] + links["change"]).abs() > links["reference_correlation"].abs()
    assert (stronger != (links["change"] > 0)).any()
    assert links["colour"].tolist() == np.where(stronger, GAINED, LOST).tolist()


def test_a_stored_run_without_the_reference_claims_no_gain_or_loss(app, old):
    sample = old.run.table("patient_edges")["sample"].iloc[0]
    text = "".join(str(PAGES["/network"].layout(run=old.id, view=view)) for view in ("classes", "patient"))
    text += str(patient_view.show_patient(sample, {"run": old.id}))
    assert "gained" not in text.lower()
    assert "lost" not in text.lower()
    assert "towards +1" in text


def test_a_stored_run_without_signs_claims_none(app, old):
    old.run.table("edges")["layer"] = "Co-expression"
    links = gene_network.links_among(old.run, gene_network.network_genes(old.run).index)
    assert set(links["kind"]) == {"Co-expression, either sign"}
    linked = gene_network.neighbours(links, links["gene_a"].iloc[0])
    assert {kind for kinds in linked.values() for kind in kinds} == {"Co-expression, either sign"}


def test_stored_follow_up_is_shown_only_as_far_as_it_holds(old, monkeypatch):
    def card(calls, column, p=0.0123):
        table = pd.DataFrame({"time": 1.0, "call": calls, "surviving": 0.5, "patients": 7, "column": column})
        monkeypatch.setattr(old.run, "table", lambda name: table.assign(log_rank_p=p))
        return str(survival_card(old.run))

    old.run.table_names.add("survival")
    assert "p = 0.012" in card(["a", "b"], "os_days")
    assert "p < 1e-300" in card(["a", "b"], "os_days", 0.0)
    mixed = card(["a", "b", "no call"], "os_days")
    assert "a (7)" in mixed
    assert "no call (7)" not in mixed
    assert "0.012" not in mixed
    assert card(["a", "b"], "days") == card(["a", "no call"], "os_days") == "None"


def test_a_p_value_is_never_printed_or_saved_as_zero():
    table = pd.DataFrame({"p": [0, 1e-320, 2.5e-200, 0.02, None]})
    card = tables.table_card("Genes", table, [tables.Column("p", "Adjusted p", tables.P_VALUE)])
    cells = [cell.partition("<")[0] for cell in to_html(card).split('<td class="number">')[1:]]
    assert cells == ["&lt; 1e-300", "&lt; 1e-300", "2.5e-200", "0.020", ""]
    assert all(row["c0"] > 0 for row in card.children[-1].rowData[:4])


def test_a_p_value_that_underflows_is_not_stored_as_zero():
    cohort = simulate_cohort(samples=600, genes=100, effect=30).cohort
    table = gene_statistics(
        TrainingData.prepare(Task.build(cohort.expression, Classes.of(cohort.samples["class"]), cohort.genes))
    )
    assert 0 < table["p"].min() <= table["adjusted_p"].min() < 1e-300
