import gzip

import numpy as np
import pandas as pd
import pytest

from markerloom.engine import InputError, read_cohort
from markerloom.engine.io.network import read_network
from markerloom.engine.knowledge.genes import approved_symbols

EXPRESSION = "gene\t01\t02\tNA3\nTP53\t1.5\t2.25\t3\nEGFR\t4\t\t6.5\nMYC\t7\t8\t9\n"
SAMPLES = "id,group\nNA3,tumör\n01,tumör\n02,normal\n"


@pytest.fixture
def read(tmp_path):
    def from_text(expression=EXPRESSION, samples=SAMPLES, encoding="utf-8", **options):
        (tmp_path / "e.txt").write_bytes(expression.encode(encoding))
        (tmp_path / "s.txt").write_bytes(samples.encode(encoding))
        return read_cohort(tmp_path / "e.txt", tmp_path / "s.txt", **options)

    return from_text


def test_the_demo_maps_its_probes():
    cohort = read_cohort("demo")
    assert cohort.expression.shape == (128, 12625)
    assert cohort.expression.loc["ALL_01005", "1000_at"] == pytest.approx(7.5973)
    assert cohort.genes["1635_at"] == "ABL1"
    assert cohort.samples["bcrabl_vs_neg_bcell"].value_counts().to_dict() == {"NEG": 42, "BCR/ABL": 37}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-16"},
        {"encoding": "cp1252"},
        {"expression": EXPRESSION.replace("\t", ",").replace("\n", "\r\n")},
        {"expression": EXPRESSION.replace("\t", ";").replace(".", ",")},
        {"expression": "My cohort\n\n" + EXPRESSION.replace("MYC", "\t\t\t\n\nMYC")},
        {"expression": EXPRESSION.replace("gene\t", "")},
        {"expression": EXPRESSION.replace("\t\t", "\tNA\t").replace("TP53", " tp53 ")},
        {"expression": "id,TP53,EGFR,MYC\n01,1.5,4,7\n02,2.25,,8\nNA3,3,6.5,9\n"},
        {"expression": EXPRESSION.replace("\t\t", "\tNA\t").replace("\t", "  ")},
        {
            "expression": "gene,Entrez_Gene_Id,01,02,NA3,note\nTP53,7157,1.5,2.25,3,ok\n,1956,4,,6.5,\nMYC,4609,7,8,9,x\n"
        },
        {"expression": ",gene,01,02,NA3\n0,TP53,1.5,2.25,3\n1,EGFR,4,,6.5\n2,MYC,7,8,9\n"},
        {"expression": EXPRESSION + "Total\t12.5\t10.25\t18.5\n"},
        {"samples": "id,group\nna3,tumör\nX01,tumör\n2,normal\n"},
        {"samples": "Title\ngroup;id\ntumör;01\n\ntumör ;NA3\nnormal;02\n"},
    ],
)
def test_files_as_people_save_them(read, options):
    cohort = read(**options)
    np.testing.assert_array_equal(cohort.expression, [[1.5, 4, 7], [2.25, np.nan, 8], [3, 6.5, 9]])
    assert cohort.genes.tolist() == ["TP53", "EGFR", "MYC"]
    assert cohort.samples["group"].to_dict() == {"01": "tumör", "02": "normal", "NA3": "tumör"}


def test_a_gzipped_file_with_a_probe_map(tmp_path):
    (tmp_path / "e.tsv.gz").write_bytes(gzip.compress(b"probe\tA\tB\np1\t1\t2\np2\t3\t4\np3\t5\t6\n"))
    (tmp_path / "map.csv").write_text("probe,symbol\np1,WHSC1\np2,TP53\np2,EGFR\n")
    genes = read_cohort(tmp_path / "e.tsv.gz", platform=tmp_path / "map.csv").genes
    assert genes.fillna("").tolist() == ["NSD2", "", ""]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"expression": EXPRESSION.replace("6.5", "see note")}, "e.txt has 'see note' for EGFR in column 'NA3'"),
        ({"expression": EXPRESSION.replace("6.5", "inf")}, "'inf' for EGFR"),
        ({"expression": EXPRESSION.replace("6.5", "6,5")}, "points and numbers with commas"),
        ({"expression": EXPRESSION.replace("02", "01")}, "more than one sample named '01'"),
        ({"expression": EXPRESSION + "KRAS\t1\n"}, "a row of 2 cells where the others have 4. It starts 'KRAS"),
        ({"expression": EXPRESSION.partition("\n")[2]}, "no header row"),
        ({"expression": EXPRESSION.replace("6.5", "999")}, "look logged, yet a few are as large as 999"),
        ({"expression": "gene;01;02\nTP53;1,234;5,678\nMYC;2,345;6,789\n"}, "could mark decimals or thousands"),
        ({"expression": ""}, "holds no table"),
        ({"samples": "id,group\nP1,a\nP2,b\n"}, "'01', '02', 'NA3'; s.txt has 'P1', 'P2'"),
        ({"samples": SAMPLES + "01,normal\n"}, "differing rows for '01'"),
    ],
)
def test_bad_files_are_refused_with_the_cause(read, options, message):
    with pytest.raises(InputError, match=message):
        read(**options)


def test_semicolons_inside_the_cells_of_a_csv(read):
    cohort = read(samples="id,group\n01,t(9;22)\n02,no t(9;22)\nNA3,t(9;22)\n")
    assert cohort.samples["group"].tolist() == ["t(9;22)", "no t(9;22)", "t(9;22)"]


def test_a_class_takes_its_commonest_spelling(read):
    cohort = read(samples="id,group\n01,Tumour\n02,TUMOUR\nNA3,Tumour\n")
    assert set(cohort.samples["group"]) == {"Tumour"}
    assert "'TUMOUR'" in cohort.repairs[0]


@pytest.mark.parametrize(
    ("cells", "scale", "expected"),
    [
        ("100\t0\t5\nEGFR\t300\t50\t5", "counts", np.log2([250_001, 750_001])),
        ("100.5\t0\t5\nEGFR\t300\t50\t5", "linear", np.log2([101.5, 301])),
        ("-100\t0\t5\nEGFR\t300\t50\t5", "intensities", np.log2([20, 300])),
        ("-1\t0\t5\nEGFR\t13\t5\t5", "log", [-1, 13]),
    ],
)
def test_values_are_logged_once(read, cells, scale, expected):
    cohort = read(f"gene\t01\t02\tNA3\nTP53\t{cells}\n")
    assert cohort.scale == scale
    np.testing.assert_allclose(cohort.expression.iloc[0], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("typed", "symbol"),
    [
        ("c9ORF72", "C9orf72"),
        ("ENSG00000141510.16", "TP53"),
        ("SEPT2", "SEPTIN2"),
        ("HER2", "ERBB2"),
        ("TP53|7157", "TP53"),
        ("?|7157", "TP53"),
        ("TP53 (7157)", "TP53"),
        ("ENSG00000141510.4_TP53", "TP53"),
        ("TP53 /// TP53", "TP53"),
        ("2-Sep", "SEPTIN2"),
        ("Sep-09", "SEPTIN9"),
        ("2016-03-05", "MARCHF5"),
        ("2-Mar", None),
        ("TP53|1956", None),
        ("TP53 /// EGFR", None),
        ("7157", None),
        ("A|B", None),
    ],
)
def test_identifiers_resolve_by_standing_and_never_by_a_guess(typed, symbol):
    assert approved_symbols([typed]) == [symbol]


@pytest.mark.parametrize(("ids", "genes"), [(["7157", "1956", "4609"], 3), (["1", "2", "3"], 0)])
def test_entrez_ids_are_told_from_row_numbers(read, ids, genes):
    rows = "".join(f"{name}\t1.5\t2\t3\n" for name in ids)
    assert read("id\t01\t02\tNA3\n" + rows).genes.count() == genes


@pytest.mark.parametrize(("separator", "thousands"), [(",", ","), (";", "."), (";", " ")])
def test_grouped_thousands(read, separator, thousands):
    counts = np.random.default_rng(0).integers(100, 5000, (40, 3))
    rows = [
        [f"g{index}", *(f'"{count:,}"'.replace(",", thousands) for count in row)] for index, row in enumerate(counts)
    ]
    cohort = read("\n".join(map(separator.join, [["gene", "01", "02", "NA3"], *rows])))
    np.testing.assert_allclose(cohort.expression.T, np.log2(1e6 * counts / counts.sum(axis=0) + 1), rtol=1e-6)


@pytest.mark.parametrize("name", ["response", "Class", "xyz"])
@pytest.mark.parametrize("samples_in_rows", [False, True])
def test_an_outcome_coded_as_numbers_never_becomes_a_gene(tmp_path, name, samples_in_rows):
    table = pd.DataFrame(
        np.random.default_rng(0).normal(8, 1, (12, 5)), columns=["TP53", "EGFR", "MYC", "KRAS", "AGER"]
    )
    table = table.assign(**{name: [0, 1] * 6}).rename(index="s{}".format)
    (table if samples_in_rows else table.T).to_csv(tmp_path / "e.csv")
    cohort = read_cohort(tmp_path / "e.csv")
    assert cohort.genes.tolist() == ["TP53", "EGFR", "MYC", "KRAS", "AGER"]
    assert cohort.samples[name].tolist() == ["0", "1"] * 6


def test_a_file_of_many_blocks_keeps_every_row(read, monkeypatch):
    monkeypatch.setattr("markerloom.engine.io.table._BLOCK_CHARACTERS", 50)
    values = np.random.default_rng(0).normal(8, 1, (900, 3)).round(2)
    rows = "".join(f'g{index}\t"two\nlines"\t{a}\t{b}\t {c}\n' for index, (a, b, c) in enumerate(values))
    np.testing.assert_allclose(read("gene\tabout\t01\t02\tNA3\n" + rows).expression.T, values, rtol=1e-6)


@pytest.mark.parametrize("header", ["", "from,to,score\n"])
def test_an_edge_list_with_or_without_a_header(tmp_path, header):
    (tmp_path / "edges.csv").write_text(header + "TP53,mdm2,900\nMDM2,TP53,100\nHER2,EGFR,450\nEGFR,KRAS,1\n")
    edges = read_network(tmp_path / "edges.csv")["Your network"].among(pd.Index(["EGFR", "ERBB2", "MDM2", "TP53"]))
    assert edges.ends.T.tolist() == [[0, 1], [2, 3]]
    assert edges.weights.tolist() == [0.5, 1]


def test_a_column_of_totals_is_no_sample(read):
    cohort = read("gene\t01\t02\tNA3\tTotal\nTP53\t11.5\t12\t13\t36.5\nMYC\t7\t8\t9\t24\n")
    assert (cohort.expression.index.tolist(), cohort.scale) == (["01", "02", "NA3"], "log")
