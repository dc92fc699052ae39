from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch

from markerloom.engine.networks.sample_networks import PartialNetworks, Reference, SampleNetworks, informative_genes
from markerloom.engine.preparation.correlation_change import change_cutoff

CPU = torch.device("cpu")


def joined(blocks):
    return torch.cat([change for _, change in blocks]).numpy()


def all_pairs(genes):
    return np.array(list(combinations(range(genes), 2))).T


@pytest.fixture(scope="module")
def expected(shared_data):
    tables = {file.stem: pd.read_csv(file, sep="\t") for file in (shared_data / "expected").glob("*.tsv")}
    return tables | {name: tables[name].set_index("gene").T for name in ("reference", "tumors")}


def test_the_published_test_reproduces_the_authors_ssn(expected):
    reference, tumours, table = expected["reference"], expected["tumors"], expected["ssn"]
    ends = np.stack([reference.columns.get_indexer(table[end]) for end in ("gene_a", "gene_b")])
    networks = SampleNetworks(Reference.of(reference.to_numpy("f4")), ends, 0.05, "published", CPU)
    own = np.arange(len(table)), tumours.index.get_indexer(table["sample"])
    np.testing.assert_allclose(joined(networks.changes(tumours.to_numpy("f4")))[own], table["delta"], atol=1e-6, rtol=0)
    np.testing.assert_array_equal(
        joined(networks.significant_changes(tumours.to_numpy("f4")))[own] != 0, table["p"] < 0.05
    )


def test_the_published_test_reproduces_the_authors_partial_networks(expected):
    reference, tumours = expected["reference"], expected["tumors"]
    networks = PartialNetworks(Reference.of(reference.to_numpy("f4")), 0.7, 0.01, "published", CPU)
    genes = reference.columns.to_numpy()
    pairs = [frozenset(pair) for pair in genes[networks.ends.T]]
    background = {frozenset(row[:2]): set(row[2].split()) for row in expected["pssn_background"].to_numpy()}
    assert dict(zip(pairs, map(set, genes[networks.conditioning]), strict=True)) == background
    edges, samples = joined(networks.significant_changes(tumours.to_numpy("f4"))).nonzero()
    found = {(tumours.index[sample], pairs[edge]) for edge, sample in zip(edges, samples, strict=True)}
    assert found == {(row[0], frozenset(row[1:])) for row in expected["pssn_edges"].to_numpy()}


def test_changes_match_recomputed_correlations_and_a_member_is_left_out_of_its_own_reference():
    values, ends = np.random.default_rng(0).normal(size=(14, 6)), all_pairs(6)
    members = np.arange(14) < 12
    found = joined(
        SampleNetworks(Reference.of(values[members]), ends, 0.05, "calibrated", CPU).changes(values, members)
    )
    for sample in range(14):
        others = values[members & (np.arange(14) != sample)]
        change = np.corrcoef(np.vstack([others, values[sample]]).T) - np.corrcoef(others.T)
        np.testing.assert_allclose(found[:, sample], change[tuple(ends)], atol=1e-6)


@pytest.mark.parametrize("size", [10, 30, 100])
@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_default_test_passes_one_null_edge_in_twenty(size, correlation):
    rng, rates = np.random.default_rng(size), {"calibrated": [], "published": []}
    for _ in range(300):
        values = rng.normal(size=(size + 40, 12)) * (1 - correlation) ** 0.5
        values += rng.normal(size=(size + 40, 1)) * correlation**0.5
        for test, passed in rates.items():
            networks = SampleNetworks(Reference.of(values[:size]), all_pairs(12), 0.05, test, CPU)
            passed.append((joined(networks.significant_changes(values[size:])) != 0).mean())
    print(size, correlation, {test: np.mean(passed).round(4) for test, passed in rates.items()})
    assert 0.045 < np.mean(rates["calibrated"]) < 0.055
    assert np.mean(rates["published"]) > 0.08


def test_each_partial_test_is_calibrated(monkeypatch):
    monkeypatch.setattr("markerloom.engine.networks.sample_networks.CONDITIONING_GENES", 1)
    rng, passed = np.random.default_rng(0), []
    for _ in range(1500):
        values = rng.normal(size=(130, 3)) + rng.normal(size=(130, 1))
        networks = PartialNetworks(Reference.of(values[:30]), 0, 0.01, "calibrated", CPU)
        passed.append((joined(networks.significant_changes(values[30:])) != 0).mean())
    assert 0.009 < np.mean(passed) < 0.011


def test_the_cutoffs_are_near_the_known_ones():
    for size, known in [(10, 2.60), (30, 2.28), (60, 2.21)]:
        assert change_cutoff(np.zeros(1), size, 0.05, "calibrated")[0] * (size - 1) == pytest.approx(known, abs=0.03)


def test_genes_that_barely_vary_in_the_reference_are_left_out():
    reference = np.array([[0, 0, 0, 1, 2], [3, 3, 3, 3, 3], [0, 0, 1, 2, 3], [1, 2, 3, 4, 5]]).T
    assert informative_genes(reference).tolist() == [False, False, True, True]
