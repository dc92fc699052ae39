"""What must hold for any input, on examples that Hypothesis draws from a fixed seed."""

import csv
import gzip
import io
import re
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import f_oneway
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from markerloom.engine import InputError, PanelClassifier, read_cohort
from markerloom.engine.cli.options import assignments, listed
from markerloom.engine.core.edges import Edges
from markerloom.engine.core.tables import read_stored_table, write_tables
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.design.task import Task
from markerloom.engine.io.gene_lists import read_gene_list, read_gene_sets
from markerloom.engine.io.network import read_network
from markerloom.engine.networks.sample_networks import Reference, SampleNetworks
from markerloom.engine.outcomes.base import UNKNOWN
from markerloom.engine.outcomes.classes.logistic import logistic_estimator
from markerloom.engine.outcomes.classes.metrics import macro_auc
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.ranking.aggregation import rho
from markerloom.engine.ranking.correlation import f_statistics, take_turns
from markerloom.engine.runs.describe import as_typed
from markerloom.engine.validation.interval import score_interval
from markerloom.engine.validation.stability import nogueira_stability

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

GENES = ["TP53", "ABL1", "EGFR", "MYC", "KRAS", "C9orf72", "BRCA1", "ESR1"]
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
characters = st.sampled_from("=+-@'\",;\t\n\r\\#. aZ0é癌") | st.characters(categories=["L", "N", "P", "S"])
texts = st.text(characters, min_size=1, max_size=8)


@st.composite
def labellings(draw):
    sizes = draw(st.lists(st.integers(3, 15), min_size=2, max_size=5))
    return draw(generators).permutation(np.repeat(np.arange(len(sizes)), sizes))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@given(
    values=arrays(
        float, st.tuples(st.integers(3, 8), st.integers(2, 6)), elements=st.integers(-500, 2000).map(lambda n: n / 100)
    ),
    stem=st.text("abé .-_'", max_size=4),
    marks=st.sampled_from([("\t", "."), ("\t", ","), (",", "."), (";", ","), (";", "."), (",", ",")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_a_table_reads_the_same_however_it_was_saved(folder, values, stem, marks, encoding, ending, quoting, flags):
    is_turned, is_packed, is_unended = flags
    table = pd.DataFrame(values, GENES[: len(values)], [f"case{stem}{n}" for n in range(values.shape[1])])
    cells = (table.T if is_turned else table).map(lambda value: f"{value:.2f}".replace(".", marks[1]))
    text = cells.to_csv(sep=marks[0], lineterminator=ending, quoting=quoting, index_label="id")
    data = (text.removesuffix(ending) if is_unended else text).encode(encoding)
    (path := folder / "table.txt").write_bytes(gzip.compress(data) if is_packed else data)

    pd.testing.assert_frame_equal(read_cohort(path).expression, table.T.astype("f4"), check_names=False)


@pytest.mark.parametrize("read", [read_cohort, read_network, read_gene_sets, read_gene_list])
@given(
    pieces=st.lists(st.sampled_from([*GENES, *'\t\t\t\n\n,;" #', "1", "2.5", "-1e99", "NA", "id", "\0"]), max_size=40)
)
def test_any_text_is_read_or_refused_by_name(folder, read, pieces):
    (path := folder / "jumble.txt").write_text("".join(pieces))
    message = path.name
    try:
        read(path)
    except InputError as error:
        message = str(error)
    assert path.name in message


@example(cells=["a\r=1"], heading="\r")
@given(cells=st.lists(texts, min_size=1, max_size=5), heading=texts)
def test_stored_text_returns_unchanged_and_is_never_a_formula(folder, cells, heading):
    table = pd.DataFrame({heading: pd.array(cells, "str"), "a number": 1.5})
    write_tables(folder, {"table": table})
    rows = list(csv.reader(io.StringIO((folder / "table.tsv").read_bytes().decode(), newline=""), delimiter="\t"))
    heading, *cells = (re.sub("\r\n?", "\n", text) for text in [heading, *cells])
    expected = pd.DataFrame({heading: pd.array(cells, "str"), "a number": 1.5})

    pd.testing.assert_frame_equal(read_stored_table(folder, "table"), expected)
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t\r"))]


@given(st.lists(texts.filter(lambda text: text == text.strip() and text.isprintable()), unique=True, max_size=4))
def test_typed_genes_return_unchanged(genes):
    assert listed([as_typed(genes)]) == genes


@given(*[texts.filter(lambda text: text == text.strip() and "\r" not in text)] * 2)
@example("<=50", ">=50")
def test_a_typed_merge_returns_unchanged(old, new):
    assert assignments([as_typed([old, new], "=")], "--merge") == {old: new}


@pytest.mark.parametrize("typed", ["", "a", "a=", "=b", "a\n=b"])
def test_a_merge_needs_two_names(typed):
    with pytest.raises(InputError, match="two names"):
        assignments([typed], "--merge")


@given(labellings(), generators)
def test_the_auc_with_ties_is_scikit_learns(labels, rng):
    scores = rng.integers(4, size=(len(labels), labels.max() + 1))
    expected = np.mean([roc_auc_score(labels == label, column) for label, column in enumerate(scores.T)])
    assert macro_auc(labels, scores) == pytest.approx(expected)


@given(labellings(), generators, st.integers(1, 30), st.sampled_from([0, 1, 50]))
def test_the_logistic_fit_is_scikit_learns(labels, rng, features, effect):
    values = rng.normal(size=(len(labels), features)) + effect * labels[:, None]
    values[:, 1:2] = 7
    expected = logistic_estimator().set_params(tol=1e-10).fit(scale(values), labels).predict_proba(scale(values))
    np.testing.assert_allclose(Classes.of(labels).fit(values).predict(values), expected, atol=1e-5)


@given(labellings(), generators)
def test_the_f_statistic_is_scipys(labels, rng):
    values = rng.normal(1000, 1, (len(labels), 4)).astype("f4")
    expected = f_oneway(*(values[labels == label].astype(float) for label in np.unique(labels))).statistic
    np.testing.assert_allclose(f_statistics(values, Classes.of(labels)), expected, rtol=1e-6)


@given(st.lists(st.floats(0, 1), min_size=2, max_size=15), st.lists(st.integers(3, 5000), min_size=2, max_size=4))
def test_an_interval_holds_its_estimate_and_has_width(aucs, sizes):
    task = Task.build(pd.DataFrame(np.zeros((sum(sizes), 1))), Classes.of(np.arange(len(sizes)).repeat(sizes)), {})
    low, high = score_interval(task, np.array(aucs), len(aucs))
    assert 0 <= low <= np.mean(aucs) <= high <= 1
    assert high > low


@given(st.lists(st.sets(st.sampled_from(GENES), min_size=1), min_size=2, max_size=6))
def test_stability_is_one_only_for_identical_panels(panels):
    stability = nogueira_stability(panels, 100)
    assert -1 / (len(panels) - 1) - 1e-9 <= stability <= 1
    assert (stability == 1) == all(panel == panels[0] for panel in panels)


@given(labellings(), generators, st.integers(2, 10), st.integers(0, 10))
def test_folds_hold_each_sample_out_once_and_never_split_a_patient(labels, rng, count, unlabelled):
    labels = np.r_[labels, np.full(unlabelled, UNKNOWN)]
    patients = rng.integers(len(labels), size=len(labels))
    folds = draw_folds(SimpleNamespace(outcome=SimpleNamespace(strata=labels), patients=patients), count)

    assert sorted(np.concatenate([fold.test for fold in folds])) == np.flatnonzero(labels != UNKNOWN).tolist()
    assert not any(set(patients[fold.train]) & set(patients[fold.test]) for fold in folds)


@settings(max_examples=25)
@given(labellings(), generators, st.sampled_from(["auto", "f-test", "lasso", "mrmr", "slle-sc2"]))
def test_neither_order_nor_company_changes_a_result(labels, rng, method):
    # Whole numbers and gaps make the ties that an order could break.
    x = pd.DataFrame(rng.integers(5, size=(len(labels), 8)), columns=GENES).mask(rng.random((len(labels), 8)) < 0.05)
    rows = rng.permutation(len(x))
    first = PanelClassifier(method, 3).fit(x, labels)
    second = PanelClassifier(method, 3).fit(x.iloc[rows, rng.permutation(8)], labels[rows])

    assert first.frozen_ == second.frozen_
    assert (first.predict_proba(x.iloc[:1]) == first.predict_proba(x)[:1]).all()


@given(generators, st.integers(10, 40), st.floats(0.1, 20))
def test_a_samples_change_is_the_recomputed_correlation_less_the_references(rng, size, distance):
    reference, sample = rng.normal(size=(size, 2)) @ rng.normal(size=(2, 2)), distance * rng.normal(size=(1, 2))
    networks = SampleNetworks(Reference.of(reference), np.array([[0], [1]]), 0.05, "published", torch.device("cpu"))
    ((_, change),) = networks.changes(sample)
    before, after = (np.corrcoef(values.T)[0, 1] for values in (reference, np.vstack([reference, sample])))
    assert change.item() == pytest.approx(after - before, abs=1e-5)


@given(arrays(float, st.integers(1, 7), elements=st.floats(0.001, 1)), generators)
def test_a_fused_rank_ignores_the_lists_order_and_never_suffers_from_a_better_rank(ranks, rng):
    better = ranks * rng.uniform(0.1, 1, len(ranks))
    given, shuffled, improved = rho(torch.tensor(np.column_stack([ranks, rng.permutation(ranks), better])))
    assert improved - 1e-12 <= given <= 1 + 1e-12
    assert given.item() == pytest.approx(shuffled.item())


@given(arrays(float, st.tuples(st.integers(1, 30), st.integers(1, 4)), elements=st.integers(0, 9)), st.integers(1, 30))
def test_the_first_turns_are_those_of_the_whole_ranking(scores, count):
    assert take_turns(scores, count).tolist() == take_turns(scores)[:count].tolist()


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(1, 9)), max_size=30))
def test_an_edge_list_keeps_the_heaviest_of_each_link_as_networkx_does(rows):
    graph = nx.Graph()
    graph.add_weighted_edges_from(sorted((row for row in rows if row[0] != row[1]), key=lambda row: row[2]))
    table = np.array(rows, int).reshape(-1, 3).T
    edges = Edges.undirected(table[:2], table[2])
    expected = sorted((*sorted(ends), weight) for *ends, weight in graph.edges(data="weight"))
    assert list(zip(*edges.ends, edges.weights, strict=True)) == expected
