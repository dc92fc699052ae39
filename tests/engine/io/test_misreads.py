"""Files that could be read wrongly without a word."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.engine import InputError, PanelClassifier, read_cohort, simulate_cohort
from markerloom.engine.io.gene_lists import read_gene_sets
from markerloom.engine.io.network import read_network
from markerloom.engine.knowledge.genes import approved_symbols, cancer_drivers
from markerloom.engine.runs.folder import Run

GENES = cancer_drivers()[:30]
SAMPLES = [f"S{number:02}" for number in range(1, 13)]
GROUPS = ["case", "control"] * 6
CASES_FIRST = [1, 3, 5, 7, 9, 11, 2, 4, 6, 8, 10, 12]


@pytest.fixture
def logged():
    return pd.DataFrame(np.random.default_rng(0).normal(8, 1, (30, 12)).round(3), GENES, SAMPLES).rename_axis("id")


@pytest.fixture
def read(tmp_path):
    def from_tables(expression, samples=None, index=True):
        expression.to_csv(tmp_path / "expression.tsv", sep="\t", index=index)
        if samples is not None:
            pd.DataFrame(samples).to_csv(tmp_path / "samples.csv", index=False)
        return read_cohort(tmp_path / "expression.tsv", None if samples is None else tmp_path / "samples.csv")

    return from_tables


@pytest.mark.parametrize("counter", ["No.", "#", "", "ID", "Lfd"])
@pytest.mark.parametrize("spelling", ["{}", "{:03}"])
def test_samples_are_never_joined_on_row_numbers(read, logged, counter, spelling):
    table = {counter: range(1, 13), "sample_id": list(map(spelling.format, CASES_FIRST)), "group": sorted(GROUPS)}
    assert read(logged.set_axis(range(1, 13), axis="columns"), table).samples["group"].tolist() == GROUPS


@pytest.mark.parametrize(("name", "spelling"), [("tube", "{}"), ("sample_id", "S{}")])
def test_two_columns_that_could_hold_the_ids_are_both_named(read, logged, name, spelling):
    table = {"No.": range(1, 13), name: list(map(spelling.format, CASES_FIRST)), "group": sorted(GROUPS)}
    with pytest.raises(InputError, match=f"both 'No.' and '{name}'"):
        read(logged.set_axis(range(1, 13), axis="columns"), table)


def test_ids_in_order_beat_another_numbered_column(read, logged):
    table = {"run_order": CASES_FIRST, "sample": range(1, 13), "group": GROUPS}
    assert read(logged.set_axis(range(1, 13), axis="columns"), table).samples["group"].tolist() == GROUPS


@pytest.mark.parametrize("ids", [SAMPLES, CASES_FIRST])
def test_row_numbers_in_the_expression_file_are_no_ids(read, logged, ids):
    table = pd.DataFrame({"No.": range(1, 13), "sample_id": ids}).join(logged.T.reset_index(drop=True))
    cohort = read(table, index=False)
    assert cohort.expression.index.tolist() == list(map(str, ids))
    assert cohort.genes.tolist() == GENES


@pytest.mark.parametrize("word", ["n.d.", "ND", "#VALUE!"])
@pytest.mark.parametrize("sample", ["S01", "S02", "S12"])
def test_a_sample_that_starts_with_gaps_stays(read, logged, word, sample):
    table = logged.astype(object)
    table.loc[GENES[:16], sample], logged.loc[GENES[:16], sample] = word, np.nan
    cohort = read(table)
    np.testing.assert_allclose(cohort.expression.T, logged, rtol=1e-6)
    assert f"Read '{word}' as missing values." in cohort.repairs


@pytest.mark.parametrize("is_turned", [False, True])
def test_other_words_in_the_first_rows_are_refused_by_cell(read, logged, is_turned):
    table = (logged.T if is_turned else logged).astype(object)
    table.iloc[:9, 1] = "<LOD"
    with pytest.raises(InputError, match=f"'<LOD' for {table.index[0]} in column '{table.columns[1]}'"):
        read(table)


def test_a_class_named_nd_and_a_clinical_column_with_words_stay_annotations(read, logged):
    notes = {"arm": ["ND"] * 11 + ["T2D"], "size": ["not palpable"] * 8 + ["1.25", "2.50", "3.75", "4.10"]}
    assert read(logged.T.assign(**notes)).samples.to_dict("list") == notes


@pytest.mark.parametrize(
    ("names", "level", "place"),
    [
        (["BMI", "eGFR"], 60, 0),
        (["BMI", "eGFR"], 9, 15),
        (["eGFR (mL/min)", "NLR", "PSA", "CRP (mg/L)"], 9, 30),
        (["age", "CRP", "BMI"], 9, 0),
        (["Ki67", "ER"], 60, 30),
    ],
)
def test_clinical_numbers_beside_the_genes_are_annotations(read, logged, names, level, place):
    table, measures = logged.T, (level + np.arange(12) * 1.1).round(1)
    for name in reversed(names):
        table.insert(place, name, measures)
    cohort = read(table)
    assert (cohort.genes.tolist(), cohort.scale) == (GENES, "log")
    assert cohort.samples.to_dict("list") == {name: [f"{value:g}" for value in measures] for name in names}


def test_clinical_rows_above_the_genes_are_annotations(read, logged):
    clinical = pd.DataFrame(20.5 + np.arange(36).reshape(3, 12), ["BMI", "eGFR", "Creatinine"], SAMPLES)
    assert read(pd.concat([clinical, logged])).genes.tolist() == GENES


def test_genes_under_other_names_stay_genes_at_the_edge(read, logged):
    table = logged.T.rename(columns=dict(zip(GENES, ["Egfr", "HER2", "CRP"], strict=False))).assign(group=GROUPS)
    assert read(table).genes.tolist() == ["EGFR", "ERBB2", "CRP", *GENES[3:]]


@pytest.mark.parametrize("name", ["patient_id", "MRN"])
@pytest.mark.parametrize("digits", ["2024000{:02}", "12345678901234567{:02}", "00{:02}"])
@pytest.mark.parametrize("is_turned", [False, True])
def test_patient_numbers_keep_every_digit(read, logged, name, digits, is_turned):
    numbers = list(map(digits.format, range(12)))
    table = logged.T.assign(**{name: numbers})
    cohort = read(table if is_turned else table.T)
    assert (cohort.samples[name].tolist(), cohort.genes.tolist()) == (numbers, GENES)


def test_patient_numbers_in_parquet_keep_every_digit(logged, tmp_path):
    logged.T.assign(patient_id=202400001 + np.arange(12)).to_parquet(tmp_path / "e.parquet")
    assert read_cohort(tmp_path / "e.parquet").samples["patient_id"].tolist() == list(
        map(str, range(202400001, 202400013))
    )


@pytest.mark.parametrize("typed", ["NA", "na", "ENSG00000999999|NA", "eGFR", "POS_B(32)", "spike (128)"])
def test_missing_names_and_numbers_in_brackets_are_no_genes(typed):
    assert approved_symbols([typed]) == [None]


def test_a_missing_gene_name_leaves_the_feature_unnamed(read, logged):
    table = logged.set_axis([f"ENSG000009999{number:02}" for number in range(30)])
    table.insert(0, "gene_name", [*GENES[:-1], "NA"])
    assert read(table).genes.fillna("").tolist() == [*GENES[:-1], ""]


@pytest.mark.parametrize(
    "controls", [["POS_A(128)", "POS_F(0.125)", "NEG_A(0)"], ["POS_A", "NEG_H"], ["POS_B.32.", "NEG_B.0."]]
)
def test_control_probes_are_left_out_of_the_library_size(read, logged, controls):
    counts = (2**logged).round()
    cohort = read(pd.concat([counts, pd.DataFrame(9000, controls, SAMPLES)]))
    assert cohort.genes.tolist() == GENES
    np.testing.assert_array_equal(cohort.library_sizes, counts.sum())


def test_control_probes_are_known_by_their_code_class(read, logged):
    table = (2**logged).round().rename_axis("Name").reset_index()
    table.insert(0, "Code Class", ["Endogenous"] * 27 + ["Housekeeping", "Ligation", "SpikeIn"])
    assert read(table, index=False).genes.tolist() == GENES[:28]


@pytest.mark.parametrize(
    ("row", "total"),
    [("{0}\t{1}\t{2}", "\t\t"), ("{0}\t{1}\t{2}", "\t"), ("{0}\t{2}\t{1}", "\t"), ("{0}\t{1}\tcoding\t{2}", "\t\t\t")],
)
@pytest.mark.parametrize("stem", ["ENSG0000099999", "gene"])
def test_htseq_files_with_gene_names(tmp_path, row, total, stem):
    (folder := tmp_path / "htseq").mkdir()
    for name, count in [("a", 100), ("b", 700)]:
        rows = [
            row.format(f"{stem}{n}", *cells) for n, cells in enumerate([("TP53", count), ("MYC", 300), ("KRAS", 0)])
        ]
        (folder / f"{name}.counts.txt").write_text("\n".join([*rows, f"__no_feature{total}9000\n"]))
    one, both = read_cohort(folder / "a.counts.txt"), read_cohort(folder)
    assert one.genes.tolist() == both.genes.tolist() == ["TP53", "MYC", "KRAS"]
    assert (one.library_sizes.to_dict(), both.library_sizes.to_dict()) == ({"a": 400}, {"a": 400, "b": 1000})


def test_several_samples_with_gene_names_need_a_header(tmp_path):
    (tmp_path / "e.tsv").write_text("ENSG00000141510\tTP53\t100\t70\nENSG00000136997\tMYC\t300\t50\n")
    with pytest.raises(InputError, match="no header row"):
        read_cohort(tmp_path / "e.tsv")


def test_the_categories_of_anndata_0_7(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "old.h5ad", "w") as file:
        file["X"] = np.arange(6).reshape(3, 2) + 0.5
        for part, ids, name, codes, names in [
            ("obs", ["a", "b", "c"], "group", [1, -1, 0], ["normal", "tumour"]),
            ("var", ["first", "second"], "symbol", [1, 0], ["MYC", "TP53"]),
        ]:
            file[f"{part}/_index"], file[f"{part}/{name}"], file[f"{part}/__categories/{name}"] = ids, codes, names
            file[part].attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
            file[part].attrs.update({"_index": "_index", "column-order": [name]})
            file[f"{part}/{name}"].attrs["categories"] = file[f"{part}/__categories/{name}"].ref
    cohort = read_cohort(tmp_path / "old.h5ad")
    assert cohort.samples["group"].fillna("").tolist() == ["tumour", "", "normal"]
    assert cohort.genes.tolist() == ["TP53", "MYC"]


@pytest.mark.parametrize("columns", [["from", "to", "type"], ["from", "type", "to"], ["type", "from", "to"]])
def test_sfr_gsn_uses_a_network_with_kinds_of_link(tmp_path, columns):
    cohort = simulate_cohort(samples=80, genes=100, reference=30).cohort
    names = cohort.expression.columns
    links = pd.DataFrame({"from": names[:10], "to": names[-10:], "type": ["activation", "inhibition"] * 5})
    links[columns].to_csv(tmp_path / "links.csv", index=False)
    model = PanelClassifier("sfr-gsn", 4, layers=read_network(tmp_path / "links.csv"))
    model.fit(cohort.expression, cohort.samples["class"], reference=cohort.samples["tissue"] == "normal")
    pairs = {frozenset(gene.name for gene in feature.genes) for feature in model.frozen_.features}
    assert len(pairs) == 4
    assert pairs <= set(map(frozenset, zip(links["from"], links["to"], strict=True)))


def test_a_header_of_short_words_is_no_link(tmp_path):
    (tmp_path / "links.csv").write_text("type,b,a\nphysical,TP53,MYC\n")
    (layer,) = read_network(tmp_path / "links.csv").values()
    assert layer.genes.tolist() == ["MYC", "TP53"]


def test_a_network_of_other_genes_is_refused(tmp_path):
    (file := tmp_path / "links.csv").write_text("from,to\nYAL001C,YBR002W\n")
    result = CliRunner().invoke(commands, ["run", "demo", "--network", str(file), "--out", str(tmp_path / "run")])
    assert result.exit_code == 2
    assert "No link of links.csv" in result.output


def test_libraries_of_like_names_stay_apart(logged, tmp_path):
    logged.T.assign(group=GROUPS).to_csv(tmp_path / "e.csv")
    options = ["--method", "f-test", "--size", 3, "--folds", 2, "--repeats", 1, "--permutations", 0]
    for number, name in enumerate(["c2.a.gmt", "c2.b.gmt", "old/sets.gmt", "new/sets.gmt", "Hallmark.gmt"]):
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        file.write_text("\t".join([f"set {number}", "", *GENES[number:]]))
        options += ["--gene-sets", file]
    arguments = "run", tmp_path / "e.csv", *options, "--out", tmp_path / "run"
    CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    run = Run(tmp_path / "run")
    own = run.table("enrichment").query("term.str.startswith('set ')").drop_duplicates("term").sort_values("term")
    assert own["library"].tolist() == ["c2.a", "c2.b", "old/sets", "new/sets", "Hallmark (yours)"]
    assert len(set(run.summary.cohort.checksums.values())) == 6


def test_two_sets_of_one_name_both_stay(tmp_path):
    (tmp_path / "sets.gmt").write_text("up\t\tTP53\nup\t\tMYC\nup\t\tTP53\n")
    assert read_gene_sets(tmp_path / "sets.gmt") == {"up": ["TP53"], "up (2)": ["MYC"]}
