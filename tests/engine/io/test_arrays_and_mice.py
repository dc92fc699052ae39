"""Recognising an array by its probes, and a mouse by its genes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.engine import read_cohort
from markerloom.engine.io.gene_lists import read_gene_list, read_gene_sets
from markerloom.engine.io.network import read_network
from markerloom.engine.io.probe_maps import bundled_arrays, read_probe_map
from markerloom.engine.knowledge.mouse import orthologues
from markerloom.engine.preparation.features import Gene, match_genes
from markerloom.engine.runs.folder import Run


def table_of(ids, folder):
    pd.DataFrame({"a": 5.5, "b": 6.5}, pd.Index(ids, name="id")).to_csv(folder / "t.csv")
    return folder / "t.csv"


@pytest.mark.parametrize("array", bundled_arrays())
def test_every_bundled_array_is_recognised(tmp_path, array):
    probes = read_probe_map(bundled_arrays()[array])
    # A whole U133A 2.0 has the probe sets of the U133A, so only the probes of its own map can single it out.
    unmapped = [f"control_{n}" for n in range(len(probes) // 10)] * (array != "HG_U133A_2")
    cohort = read_cohort(table_of([*probes.index, *unmapped], tmp_path))
    assert cohort.decisions["array"].value == array
    assert (cohort.genes[probes.index] == probes).mean() > 0.98


def test_a_real_u133a_keeps_its_own_map(shared_data):
    cohort = read_cohort(shared_data / "cohorts" / "bladder_dyrskjot" / "expression.tsv.gz")
    assert cohort.decisions["array"].value == "HG_U133A"


def test_the_array_can_be_chosen(tmp_path):
    file = table_of(["1007_s_at", "1053_at", "117_at"], tmp_path)
    assert read_cohort(file, array="none").genes.count() == 0
    assert read_cohort(file, array="HG_U133_Plus_2").genes.tolist()[:2] == ["DDR1", "RFC2"]


@pytest.mark.parametrize(
    ("ids", "genes", "symbols"),
    [
        (["Trp53", "Hc", "Egfr"], ["TP53", "C5", "EGFR"], ["Trp53", "Hc", "Egfr"]),
        (["ENSMUSG00000059552.13", "ENSMUSG00000020122.16"], ["TP53", "EGFR"], ["Trp53", "Egfr"]),
        (["Tp53", "Znf143", "Egfr"], ["TP53", "ZNF143", "EGFR"], ["TP53", "ZNF143", "EGFR"]),
    ],
)
def test_mouse_genes_are_told_from_human_ones_in_small_letters(tmp_path, ids, genes, symbols):
    cohort = read_cohort(table_of(ids, tmp_path))
    assert (cohort.genes.tolist(), cohort.symbols.tolist()) == (genes, symbols)


def test_a_panel_that_gave_mouse_columns_human_names_still_finds_them(tmp_path):
    mice = read_cohort(table_of(["Trp53", "Hc", "Egfr"], tmp_path))
    genes = [
        Gene(name=name, column=column, mean=0) for name, column in [("CLTC", "Hc"), ("EGFR", "Egfr"), ("TP53", "TP53")]
    ]
    np.testing.assert_array_equal(match_genes(mice.expression, mice.symbols, genes)[0], [5.5, 5.5, np.nan])


def test_lists_sets_and_networks_of_mouse_genes(tmp_path):
    (file := tmp_path / "t.txt").write_text("Trp53\tHc\nHc\tEgfr\n")
    assert read_gene_list(file) == ["Trp53", "Hc", "Egfr"]
    (layer,) = read_network(file).values()
    assert layer.among(np.array(["Hc", "Trp53", "CLTC"], object)).ends.tolist() == [[0], [1]]
    file.write_text("Set\t\tTrp53\tHc\n")
    assert read_gene_sets(file) == {"Set": ["TP53", "C5"]}


def test_a_mouse_cohort_gets_its_orthologues_network_and_pathways_under_its_own_names(tmp_path, write_cohort):
    demo, mouse_of = read_cohort("demo"), {human: mouse for mouse, human in orthologues().items()}
    genes = demo.genes[demo.genes.isin(mouse_of)].drop_duplicates()[:2500]
    runs = {}
    for species, names in {"human": genes, "mouse": genes.map(mouse_of)}.items():
        cohort = replace(demo, expression=demo.expression[genes.index].set_axis(names, axis="columns"))
        (folder := tmp_path / species).mkdir()
        expression, samples = write_cohort(cohort, folder)
        options = "--label bcrabl_vs_neg_bcell --method f-test --size 10 --folds 2 --repeats 1 --permutations 0"
        words = [
            "run",
            expression,
            "--samples",
            samples,
            *options.split(),
            "--exclude",
            "TP53",
            "--out",
            folder / "run",
        ]
        assert f"--species {species}" in CliRunner().invoke(commands, list(map(str, words))).stdout
        runs[species] = Run(folder / "run")
    human, mouse = runs.values()
    assert mouse.summary.panel == [mouse_of[gene] for gene in human.summary.panel]
    assert mouse.table("ranking")["description"].tolist() == human.table("ranking")["description"].tolist()
    terms = [run.table("enrichment").set_index(["list", "term", "library"]).sort_index() for run in (human, mouse)]
    pd.testing.assert_series_equal(terms[0]["p"], terms[1]["p"])
    assert set(" ".join(terms[1]["genes"]).split()) <= set(orthologues())
    assert (mouse.table("edges")["layer"] == "Physical").sum() > 10
