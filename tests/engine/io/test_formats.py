"""Each source's own format, in miniature."""

import datetime
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from markerloom.engine import InputError, read_cohort
from markerloom.engine.io.formats import h5ad
from markerloom.engine.io.gene_lists import read_gene_list, read_gene_sets
from markerloom.engine.io.network import read_network

VALUES = [[1.5, 4, 7], [2.25, 0, 8], [3, 6.5, 9]]
GENES = ["TP53", "EGFR", "MYC"]
BODY = ["1.5\t2.25\t3", "4\t0\t6.5", "7\t8\t9"]
TUMOUR, NORMAL, OTHER = "TCGA-AA-0001-01A", "TCGA-AA-0001-11A", "TCGA-AA-0002-01B"


@pytest.fixture
def save(tmp_path):
    def write(name, *lines):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
        return path

    return write


def rows(*starts):
    return [f"{start}\t{cells}" for start, cells in zip(starts, BODY, strict=True)]


def check(cohort, samples="abc"):
    np.testing.assert_array_equal(cohort.expression, VALUES)
    assert cohort.genes.tolist() == GENES
    assert cohort.expression.index.tolist() == list(samples)
    return cohort.samples


def test_a_geo_series_with_its_platform(save):
    series = save(
        "series_matrix.txt",
        '!Series_title\t"A study"',
        "",
        '!Sample_title\t"one"\t"two"\t"three"',
        '!Sample_characteristics_ch1\t"state: ill"\t"age: 40"\t"state: well"',
        '!Sample_characteristics_ch1\t"age: 30"\t""\t"age: 50"',
        "!series_matrix_table_begin",
        '"ID_REF"\t"a"\t"b"\t"c"',
        *rows("801", "802", "803"),
        "!series_matrix_table_end",
    )
    platform = save(
        "GPL1.annot",
        "^Annotation",
        "#ID = the probe",
        "!platform_table_begin",
        "ID\tGene title\tGene symbol\tGene ID",
        *(f"80{number}\ta title\t{gene}\t1" for number, gene in enumerate([*GENES, "KRAS///NRAS"], 1)),
        "!platform_table_end",
    )
    samples = check(read_cohort(series, platform=platform))
    assert samples["age"].tolist() == ["30", "40", "50"]
    assert samples["state"].fillna("").tolist() == ["ill", "", "well"]


def test_a_geo_series_without_values_says_where_they_are(save):
    lines = '!Sample_title\t"a"\t"b"', "!series_matrix_table_begin", '"ID_REF"\t"a"\t"b"', "!series_matrix_table_end"
    with pytest.raises(InputError, match="supplementary"):
        read_cohort(save("series_matrix.txt", *lines))


def test_gct_1_2_with_cls(save):
    gct = save("e.gct", "#1.2", "3\t3", "Name\tDescription\ta\tb\tc", *rows("TP53\tna", "EGFR\tna", "MYC\tna"))
    assert check(read_cohort(gct, save("s.cls", "3 2 1", "# ALL AML", "0 1 1")))["class"].tolist() == [
        "ALL",
        "AML",
        "AML",
    ]
    with pytest.raises(InputError, match=r"has 2 labels, but e\.gct has 3 samples"):
        read_cohort(gct, save("s.cls", "2 2 1", "# ALL AML", "0 1"))
    with pytest.raises(InputError, match="programs disagree"):
        read_cohort(gct, save("s.cls", "3 2 1", "# ALL AML", "1 0 0"))


def test_gct_1_3(save):
    head = "#1.3", "3\t3\t2\t2", "id\tsymbol\tscore\ta\tb\tc", "kind\tna\tna\tx\ty\tx", "dose\tna\tna\t1\t2\t3"
    samples = check(read_cohort(save("e.gct", *head, *rows("p1\tTP53\t5", "p2\tEGFR\t6", "p3\tMYC\t7"))))
    assert samples.to_dict("list") == {"kind": list("xyx"), "dose": list("123")}


def test_labels_typed_under_the_header(save):
    samples = check(read_cohort(save("e.tsv", "gene\ta\tb\tc", "group\till\twell\till", *rows(*GENES))))
    assert samples["group"].tolist() == ["ill", "well", "ill"]


def test_a_workbook_with_a_date_for_a_gene(tmp_path):
    table = pd.DataFrame(np.transpose(VALUES), ["TP53", datetime.datetime(2020, 9, 2), "MYC"], [101, 102, 103])
    table.to_excel(tmp_path / "e.xlsx", startrow=2)
    pd.DataFrame({"id": [103, 102, 101], "group": list("xyz")}).to_excel(tmp_path / "s.xlsx", index=False)
    cohort = read_cohort(tmp_path / "e.xlsx", tmp_path / "s.xlsx")
    np.testing.assert_array_equal(cohort.expression, VALUES)
    assert cohort.genes.tolist() == ["TP53", "SEPTIN2", "MYC"]
    assert cohort.samples["group"].tolist() == list("zyx")


@pytest.mark.parametrize("turn", [pd.DataFrame.copy, pd.DataFrame.transpose])
def test_parquet(tmp_path, turn):
    turn(pd.DataFrame(VALUES, list("abc"), GENES)).to_parquet(tmp_path / "e.parquet")
    assert check(read_cohort(tmp_path / "e.parquet")).empty


@pytest.mark.parametrize("name", ["dense", "sparse"])
def test_h5ad_as_anndata_writes_it(name):
    pytest.importorskip("h5py")
    samples = check(read_cohort(Path(__file__).parent / "files" / f"{name}.h5ad")).fillna("")
    assert samples.to_dict("list") == {
        "group": ["tumour", "normal", ""],
        "age": ["50", "60", "70"],
        "smoker": ["True", "", "False"],
    }


@pytest.mark.parametrize(
    ("name", "position", "byte"), [("dense", 8993, 127), ("sparse", 3376, 255)], ids=["crash", "hang"]
)
def test_an_h5ad_file_that_breaks_the_hdf5_library_is_refused(name, position, byte, tmp_path, monkeypatch, capfd):
    pytest.importorskip("h5py")
    monkeypatch.setattr(h5ad, "_LEAST_SECONDS", 1)
    content = bytearray((Path(__file__).parent / "files" / f"{name}.h5ad").read_bytes())
    content[position] = byte
    (path := tmp_path / "damaged.h5ad").write_bytes(content)
    with pytest.raises(InputError, match=r"damaged\.h5ad"):
        read_cohort(path)
    assert capfd.readouterr().err == ""


def test_a_sparse_value_outside_the_matrix_is_refused(tmp_path):
    h5py = pytest.importorskip("h5py")
    path = shutil.copy(Path(__file__).parent / "files" / "sparse.h5ad", tmp_path)
    with h5py.File(path, "r+") as file:
        file["X/indices"][0] = max(file["X"].attrs["shape"])
    with pytest.raises(InputError, match="indices must be"):
        read_cohort(path)


def test_feature_counts(save):
    head = "# Program:featureCounts", "Geneid\tChr\tStart\tEnd\tStrand\tLength\t/data/a.bam\t/data/b.bam"
    cohort = read_cohort(
        save("counts.txt", *head, "TP53\t17\t1\t9\t+\t900\t1\t0", "MYC\t8;8\t1;5\t4;9\t-;-\t800\t3\t5")
    )
    assert cohort.expression.index.tolist() == ["a", "b"]
    np.testing.assert_allclose(cohort.expression.loc["a"], np.log2([250_001, 750_001]))


def test_a_folder_of_htseq_counts(save):
    for name, count in [("a", 100), ("b", 700)]:
        folder = save(
            f"counts/{name}.htseq.counts", f"ENSG00000141510\t{count}", "ENSG00000136997\t300", "__no_feature\t9000"
        ).parent
    cohort = read_cohort(folder)
    assert cohort.genes.tolist() == ["TP53", "MYC"]
    np.testing.assert_allclose(cohort.expression.iloc[:, 0][["a", "b"]], np.log2([250_001, 700_001]))


@pytest.mark.parametrize("sheet_is_inside", [False, True])
def test_a_gdc_folder_with_its_sample_sheet(save, tmp_path, sheet_is_inside):
    for name, count in [("f1", 100), ("f2", 700)]:
        head = "# gene-model: GENCODE v36", "gene_id\tgene_name\tgene_type\tunstranded\tstranded_first\ttpm_unstranded"
        genes = f"ENSG00000141510.18\tTP53\tcoding\t{count}\t1\t0.5", "ENSG00000136997.21\tMYC\tcoding\t300\t1\t0.5"
        save(f"gdc/{name}/{name}.tsv", *head, "N_unmapped\t\t\t5000\t5000\t", *genes)
    save("gdc/MANIFEST.txt", "id\tfilename")
    lines = (
        "File ID\tFile Name\tCase ID\tSample ID",
        f"1\tf2.tsv\tTCGA-AA-0001\t{NORMAL}",
        f"2\tf1.tsv\tTCGA-AA-0001\t{TUMOUR}",
    )
    sheet = save("gdc/gdc_sample_sheet.tsv" if sheet_is_inside else "sheet.tsv", *lines)
    cohort = read_cohort(tmp_path / "gdc", None if sheet_is_inside else sheet)
    np.testing.assert_allclose(cohort.expression.iloc[:, 0][[TUMOUR, NORMAL]], np.log2([250_001, 700_001]))
    assert cohort.samples["tissue"].to_dict() == {TUMOUR: "tumor", NORMAL: "normal"}


@pytest.mark.parametrize(
    "clinical",
    [
        [
            "#Patient\tStage\tSex",
            "#STRING\tSTRING\tSTRING",
            "PATIENT_ID\tstage\tsex",
            "TCGA-AA-0001\tII\tF",
            "TCGA-AA-0002\t[Not Available]\tM",
        ],
        [
            "sampleID\tstage\tsex",
            "TCGA-AA-0001-01\tII\tF",
            "TCGA-AA-0001-11\tII\tF",
            "TCGA-AA-0002-01\t[Discrepancy]\tM",
        ],
        [
            "case_id\tsubmitter_id\tstage\tsex\ttreatment",
            *(f"u1\tTCGA-AA-0001\tII\tF\t{kind}" for kind in "xy"),
            "u2\tTCGA-AA-0002\t'--\tM\tx",
        ],
        [
            "aliquot\tstage\tsex",
            f"{TUMOUR}-11R-A1-07\tII\tF",
            f"{NORMAL}-01R-A1-07\tnot reported\tF",
            f"{OTHER}-11R-A1-07\tNA\tM",
        ],
    ],
)
def test_clinical_files_reach_the_right_samples(save, clinical):
    expression = save("e.tsv", f"sample\t{TUMOUR}\t{NORMAL}\t{OTHER}", *rows(*GENES))
    samples = check(read_cohort(expression, save("clinical.tsv", *clinical)), [TUMOUR, NORMAL, OTHER])
    assert samples["stage"].fillna("").tolist() == ["II", "", ""]
    assert samples["sex"].tolist() == list("FFM")


def test_normal_tissue_never_takes_the_row_of_its_patients_tumour(save):
    expression = save("e.tsv", f"sample\t{TUMOUR}\t{NORMAL}\t{OTHER}", *rows(*GENES))
    cohort = read_cohort(expression, save("s.tsv", "id\tgroup", "TCGA-AA-0001-01\till", "TCGA-AA-0002-01\till"))
    assert cohort.samples["group"].isna().tolist() == [False, True, False]


def links(layers):
    return {
        name.removeprefix("Your network").strip(": "): {
            (*sorted(layer.genes[ends]), round(float(weight), 2))
            for ends, weight in zip(layer.ends.T, layer.weights, strict=True)
        }
        for name, layer in layers.items()
    }


def test_string_links_need_their_names(save):
    path = save(
        "9606.protein.links.txt",
        "protein1 protein2 fusion combined_score",
        "9606.P1 9606.P2 0 800",
        "9606.P2 9606.P3 9 400",
    )
    with pytest.raises(InputError, match=r"9606\.protein\.info"):
        read_network(path)
    save(
        "9606.protein.info.txt",
        "#string_protein_id\tpreferred_name\tsize",
        *(f"9606.P{n}\t{g}\t1" for n, g in enumerate(GENES, 1)),
    )
    assert links(read_network(path)) == {"": {("EGFR", "TP53", 1), ("EGFR", "MYC", 0.5)}}


@pytest.mark.parametrize(
    ("name", "lines", "expected"),
    [
        (
            "web.tsv",
            ["#node1\tnode2\tnode1_string_id\tcombined_score", "TP53\tMYC\t9606.P1\t0.9"],
            {"": {("MYC", "TP53", 1)}},
        ),
        ("turned.csv", ["score,from,to", "0.5,TP53,MYC", "0.5,Total,"], {"": {("MYC", "TP53", 1)}}),
        ("links.sif", ["TP53 pp MYC EGFR", "KRAS"], {"": {("MYC", "TP53", 1), ("EGFR", "TP53", 1)}}),
        (
            "genemania.txt",
            [
                "Gene 1\tGene 2\tWeight\tType\tNetwork",
                "TP53\tMYC\t0.2\tPathway\tA",
                "MYC\tEGFR\t0.1\tPredicted\tB",
                "",
                "Gene\tGO ids",
            ],
            {"Pathway": {("MYC", "TP53", 1)}, "Predicted": {("EGFR", "MYC", 1)}},
        ),
        (
            "biogrid.txt",
            [
                "#BioGRID Interaction ID\tOfficial Symbol Interactor A\tOfficial Symbol Interactor B\t"
                "Experimental System Type\tOrganism ID Interactor A\tOrganism ID Interactor B",
                "1\tTP53\tMYC\tphysical\t9606\t9606",
                "2\tEgfr\tMyc\tphysical\t10090\t10090",
            ],
            {"physical": {("MYC", "TP53", 1)}},
        ),
    ],
)
def test_networks(save, name, lines, expected):
    assert links(read_network(save(name, *lines))) == expected


def test_gene_sets(save):
    path = save("sets.gmt", "first\t\ttp53,1.0\tHER2,0.5\t", "second\tabout\tMYC\tgag")
    assert read_gene_sets(path) == {"first": ["TP53", "ERBB2"], "second": ["MYC"]}


@pytest.mark.parametrize(
    "lines",
    [
        ["TP53", "her2"],
        ["TP53, HER2"],
        ["Gene Symbol,Name,Tier", "TP53,tumour protein,1", 'ERBB2,"receptor, kinase",1'],
    ],
)
def test_gene_lists(save, lines):
    assert read_gene_list(save("genes.csv", *lines))[-2:] == ["TP53", "ERBB2"]
