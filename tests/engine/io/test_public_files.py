"""Real files as their sources hand them out, and one cohort as people save it."""

import numpy as np
import pandas as pd
import pytest

from markerloom.engine import InputError, PanelClassifier, read_cohort
from markerloom.engine.design.building import build_task
from markerloom.engine.io.gene_lists import read_gene_sets
from markerloom.engine.io.network import read_network
from markerloom.engine.io.probe_maps import read_probe_map
from markerloom.engine.runs.request import Request


@pytest.fixture(scope="module")
def messy(shared_data):
    def read(case):
        folder = shared_data / "messy" / case
        return read_cohort(next(folder.glob("expression*")), next(folder.glob("samples*"), None))

    return read


def panel_of(cohort, size=5):
    return PanelClassifier(size=size, genes=cohort.genes).fit(cohort.expression, cohort.samples["group"]).panel_names_


@pytest.mark.parametrize(
    ("case", "repair"),
    [
        ("excel_dates", "2-Sep → SEPTIN2"),
        ("old_symbols", "WHSC1 → NSD2"),
        ("ensembl_versions", "ENSG00000141510.4 → TP53"),
        ("r_header_one_short", "no name"),
        ("dotted_barcodes", "hyphens"),
        ("labels_by_patient", "patients' rows"),
        ("semicolons_decimal_commas", "decimal marks"),
        ("samples_in_rows", "turned"),
        ("typed_labels", "commonest spelling"),
        ("title_and_blank_rows", "above the header"),
    ],
)
def test_messy_files_give_the_clean_result(messy, case, repair):
    clean, cohort = messy("clean"), messy(case)
    assert cohort.genes.tolist() == clean.genes.tolist()
    np.testing.assert_array_equal(cohort.expression, clean.expression)
    pd.testing.assert_series_equal(cohort.samples["group"], clean.samples["group"])
    assert repair in " ".join(cohort.repairs)


def test_gaps_constants_and_repeats(messy):
    gappy = messy("gaps_and_constants")
    constant = gappy.genes[gappy.expression.nunique() == 1]
    assert "BRAF" not in gappy.genes.tolist()
    assert gappy.expression.isna().any(axis=None)
    assert len(constant)
    assert not set(constant) & set(panel_of(gappy, 30))
    assert panel_of(messy("repeated_gene")) == panel_of(messy("clean"))


def test_an_ambiguous_date_stays_as_typed(messy):
    cohort = messy("ambiguous_date")
    assert pd.isna(cohort.genes["2-Mar"])
    assert "2-Mar (MARCHF2 or MTARC2)" in " ".join(cohort.repairs)


def test_counts_with_thousands(messy, shared_data):
    counts = pd.read_csv(shared_data / "messy/counts_with_thousands/expression.csv", index_col=0, thousands=",")[:-1]
    np.testing.assert_allclose(
        messy("counts_with_thousands").expression.T, np.log2(1e6 * counts / counts.sum() + 1), rtol=1e-6
    )


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("class_of_one", r"'metastasis'.*--drop.*--merge"),
        ("word_in_a_cell", r"expression.tsv has 'see note' for KRAS in column 'TCGA-ZZ-0005-01A'"),
        ("no_sample_matches", r"'TCGA-ZZ-0001-01A'.*'P0'"),
    ],
)
def test_refusals(messy, case, message):
    with pytest.raises(InputError, match=message):
        build_task(messy(case), Request(source={"expression": ""}, label="group"))


@pytest.mark.parametrize(
    ("file", "shape", "sample", "feature", "value"),
    [
        ("GSE42872_series_matrix.txt.gz", (6, 33297), "GSM1052620", "8180418", 12.0653),
        ("all_aml_test.first2000.gct", (35, 2000), "ALL 1305 ML", "AFFX-BioB-5_at", np.log2(86)),
        ("cbioportal_data_expression_median.txt", (526, 6), "TCGA-A1-A0SD-01", "CREB3L1", 1.4345),
        ("test_p100.v1_3.gct", (96, 96), "PM7-27493-001A01-3", "10011_DYRK_Y321_IYQY[+80]IQSR", 0.918157),
        ("xena_KIRC_miRNA_HiSeq_gene.tsv", (311, 59), "TCGA-B0-5402-01", "MIMAT0019860", 0.5171),
    ],
)
def test_expression_formats(shared_data, file, shape, sample, feature, value):
    cohort = read_cohort(shared_data / "formats/expression" / file)
    assert cohort.expression.shape == shape
    assert cohort.expression.loc[sample, feature] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize(
    ("file", "column"),
    [
        ("featureCounts.txt", "/home/mlsi/RNASeq/mapping/HBR_1/HBR_1.bam"),
        ("gdc.rna_seq.augmented_star_gene_counts.tsv", "unstranded"),
    ],
)
def test_count_formats(shared_data, file, column):
    path = shared_data / "formats/expression" / file
    counts = pd.read_csv(path, sep="\t", skiprows=1, index_col=0)[column]
    counts = counts[~counts.index.str.contains("^N_|_PAR_Y$")]
    np.testing.assert_allclose(
        read_cohort(path).expression.iloc[0], np.log2(1e6 * counts / counts.sum() + 1), rtol=1e-5
    )


@pytest.mark.parametrize(
    ("expression", "file", "sample", "column", "value"),
    [
        (
            "cohorts/tcga_luad/expression.tsv.gz",
            "xena_LUAD_clinicalMatrix",
            "TCGA-05-4249-01A",
            "Expression_Subtype",
            "Bronchioid",
        ),
        (
            "cohorts/tcga_luad/expression.tsv.gz",
            "cbioportal_data_clinical_patient.txt",
            "TCGA-05-4244-01A",
            "AJCC_PATHOLOGIC_TUMOR_STAGE",
            "STAGE IV",
        ),
        ("formats/expression/all_aml_test.first2000.gct", "all_aml_test.cls", "ALL 1305 ML", "class", "ALL"),
    ],
)
def test_sample_formats(shared_data, expression, file, sample, column, value):
    samples = read_cohort(shared_data / expression, shared_data / "formats/samples" / file).samples
    assert samples.loc[sample, column] == value
    assert not samples.isin(["[Discrepancy]"]).any(axis=None)


def test_the_gdcs_clinical_file(shared_data, tmp_path):
    (tmp_path / "e.tsv").write_text("gene\tTCGA-BP-4992-01A\tTCGA-CJ-5671-01A\nTP53\t1.5\t2\n")
    samples = read_cohort(tmp_path / "e.tsv", shared_data / "formats/samples/gdc_clinical.tsv").samples
    assert samples["age_at_index"].tolist() == ["66", "51"]
    assert samples["ethnicity"].fillna("").tolist() == ["", "not hispanic or latino"]


@pytest.mark.parametrize(
    ("file", "links", "first"),
    [
        ("9606.protein.links.full.v11.5.txt", 9, ["ARF5", "9606.ENSP00000272298"]),
        ("9606.protein.physical.links.v12.0.txt", 3, ["ARF5", "9606.ENSP00000257770"]),
        ("biogrid.tab3.txt", 17, ["WWP2", "EEF2"]),
        ("genemania-interactions.txt", 2769, ["CD6", "ARL4C"]),
        ("genemania_bulk_doc_example.txt", 2, ["814707", "814741"]),
        ("genemania_cytoscape_interactions.txt", 79, ["PDGFRB", "EFNA1"]),
        ("korkut_stmts.sif", 897, ["AR", "MAPK9"]),
        ("string_interactions.tsv", 891, ["AKT1", "MAPK1"]),
    ],
)
def test_network_formats(shared_data, file, links, first):
    """`links` counts each pair once in a layer, whichever way and however often the file lists it."""
    layers = list(read_network(shared_data / "formats/networks" / file).values())
    assert sum(len(layer.weights) for layer in layers) == links
    assert sorted(first) in layers[0].genes.to_numpy()[layers[0].ends.T].tolist()


def test_annotation_formats(shared_data):
    folder = shared_data / "formats/annotation"
    assert read_probe_map(folder / "GPL97.first500.annot")["200000_s_at"] == "PRPF8"
    assert read_gene_sets(folder / "ReactomePathways.gmt")["5-Phosphoribose 1-diphosphate biosynthesis"] == [
        "PRPS1",
        "PRPS1L1",
        "PRPS2",
    ]
