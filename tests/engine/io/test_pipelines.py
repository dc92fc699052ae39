"""Relatives of the pipelines' files, all holding the same counts."""

import gzip
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from markerloom.engine import InputError, read_cohort
from markerloom.engine.core import limits
from markerloom.engine.io.formats.registry import FORMATS
from markerloom.engine.io.source import Source
from markerloom.engine.workspace.cohorts import import_cohort

IDS = {"TP53": "ENSG00000141510", "EGFR": "ENSG00000146648", "KRAS": "ENSG00000133703", "MYC": "ENSG00000136997"}
COUNTS = pd.DataFrame({"A1": [1540, 4260, 3596, 174], "B2": [1988, 5844, 0, 184], "C3": [554, 1228, 990, 126]}, IDS)


def write(path, *rows, separator="\t"):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(f"{row if isinstance(row, str) else separator.join(map(str, row))}\n" for row in rows)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def halves(sample):
    """Two transcripts of each gene, with half of its reads each."""
    return [
        (f"ENST{n}{k}.4", gene, count / 2) for n, (gene, count) in enumerate(COUNTS[sample].items()) for k in (1, 2)
    ]


def tx2gene(folder, *header):
    return write(folder / "tx2gene.tsv", *header, *((tx, IDS[gene], gene) for tx, gene, _ in halves("A1")))


def salmon(folder, name=lambda tx, gene: tx, file="quant.sf"):
    for sample in COUNTS:
        rows = [(name(tx, gene), 900, 750.5, 1.5, count) for tx, gene, count in halves(sample)]
        write(folder / sample / file, "Name\tLength\tEffectiveLength\tTPM\tNumReads", *rows)
        write(folder / sample / "aux_info" / "ambig_info.tsv", "UniqueCount\tAmbigCount", (1, 2))
        write(folder / sample / "cmd_info.json", "{}")
    return folder


def salmon_with_its_table(folder):
    return salmon(tx2gene(folder).parent, file="quant.sf.gz")


def salmon_without_versions(folder):
    return salmon(tx2gene(folder, "transcript_id\tgene_id\tgene_name").parent, lambda tx, gene: tx[:-2])


def salmon_on_gencode(folder):
    return salmon(folder, lambda tx, gene: f"{tx}|{IDS[gene]}.9|-|-|{gene}-201|{gene}|900|protein_coding|")


def kallisto(folder):
    for sample in COUNTS:
        rows = [(tx, 900, 750.5, count, 1.5) for tx, _, count in halves(sample)]
        write(folder / sample / "abundance.tsv", "target_id\tlength\teff_length\test_counts\ttpm", *rows)
    return tx2gene(folder).parent


def rsem_isoforms(folder):
    for sample in COUNTS:
        header = "transcript_id\tgene_id\tlength\teffective_length\texpected_count\tTPM\tFPKM\tIsoPct"
        rows = [(tx, IDS[gene], 900, 750.5, count, 1.5, 2.5, 50) for tx, gene, count in halves(sample)]
        write(folder / f"{sample}.isoforms.results", header, *rows)
    return folder


def star_forward(folder):
    for sample, counts in COUNTS.items():
        totals = [(f"N_{name}", 9, 9, 99999) for name in ("unmapped", "multimapping", "noFeature", "ambiguous")]
        write(folder / sample / "ReadsPerGene.out.tab", *totals, *((IDS[g], n + 3, n, 3) for g, n in counts.items()))
        write(folder / sample / "Log.final.out", "Started job on | Jan 1")
        write(folder / sample / "SJ.out.tab", ("chr1", 5, 9, 1))
    return folder


def nf_core_folder(folder):
    rows = [(IDS[gene], gene, *counts) for gene, counts in COUNTS.iterrows()]
    for kind in ("gene_counts", "gene_tpm", "gene_counts_scaled"):
        write(
            folder / f"salmon.merged.{kind}.tsv",
            ("gene_id", "gene_name", *COUNTS),
            *rows[: 4 if kind == "gene_counts" else 2],
        )
    return salmon(folder)


def nf_core_transcripts(folder):
    rows = [(tx, IDS[gene], *COUNTS.loc[gene] / 2) for tx, gene, _ in halves("A1")]
    return write(folder / "salmon.merged.transcript_counts.tsv", ("tx", "gene_id", *COUNTS), *rows)


def feature_counts(folder):
    names = "/data/A1_Aligned.sortedByCoord.out.bam", r"C:\bam\B2.markdup.sorted.bam", "C3/accepted_hits.bam"
    rows = [(IDS[gene], "1;1", "5;9", "7;12", "+;+", 7, *counts) for gene, counts in COUNTS.iterrows()]
    return write(
        folder / "counts.txt",
        "# Program:featureCounts",
        ("Geneid", "Chr", "Start", "End", "Strand", "Length", *names),
        *rows,
    )


def rcc(folder):
    for sample, counts in COUNTS.items():
        sections = {
            "Header": ["FileVersion,1.7"],
            "Sample_Attributes": [f"ID,patient {sample}", "Owner,", "Date,20260105"],
            "Lane_Attributes": ["ID,1", "FovCount,555", "CartridgeID,X"],
            "Code_Summary": ["CodeClass,Name,Accession,Count", "Positive,POS_A(128),ERCC_00117.1,30000"],
        }
        sections["Code_Summary"] += [f"Endogenous,{gene},NM_1.1,{count}" for gene, count in counts.items()]
        lines = [line for name, rows in sections.items() for line in (f"<{name}>", *rows, f"</{name}>", "")]
        write(folder / f"{sample}.RCC", *lines, "<Messages>", "</Messages>")
    return folder


def long_by_gene(folder):
    rows = [(gene, sample, "x" * (sample == "A1") + "y", n) for (gene, sample), n in COUNTS.stack().items()]
    return write(folder / "long.csv", "Gene Symbol;Sample ID;arm;raw_count", *rows, separator=";")


def long_without_names(folder):
    return write(folder / "long.csv", "a,b,c", *((*key, n) for key, n in COUNTS.T.stack().items()), separator=",")


def zipped(folder):
    files = sorted(salmon_with_its_table(folder / "quants").rglob("*"))
    with zipfile.ZipFile(folder / "all.zip", "w") as archive:
        for file in files:
            archive.write(file, file.relative_to(folder))
        archive.writestr("__MACOSX/quants/._quant.sf", b"\0\5")
    return folder / "all.zip"


def tarred(folder):
    with tarfile.open(rcc(folder / "lanes").with_name("all.tar.gz"), "w:gz") as archive:
        archive.add(folder / "lanes", "lanes")
    return folder / "all.tar.gz"


LAYOUTS = [salmon_with_its_table, salmon_without_versions, salmon_on_gencode, kallisto, rsem_isoforms, star_forward]
LAYOUTS += [nf_core_folder, nf_core_transcripts, feature_counts, rcc, long_by_gene, long_without_names, zipped, tarred]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_counts_also_from_its_stored_copy(tmp_path, layout):
    stored = import_cohort(Source(expression=str(layout(tmp_path / "results"))))
    for cohort in (stored.read(), stored.source.read()):
        assert (cohort.samples.index.tolist(), cohort.genes.tolist()) == (list(COUNTS), list(IDS))
        np.testing.assert_allclose(cohort.expression.T, np.log2(1e6 * COUNTS / COUNTS.sum() + 1), rtol=1e-5)
    assert not [file for file in stored.folder.rglob("*") if file.name in ("cmd_info.json", "SJ.out.tab")]


def test_transcripts_need_their_genes(tmp_path):
    with pytest.raises(InputError, match=r"holds transcripts.*tx2gene"):
        read_cohort(salmon(tmp_path / "quants"))
    with pytest.raises(InputError, match="lists only 0 of the 8 transcripts"):
        read_cohort(tmp_path / "quants", platform=write(tmp_path / "other.tsv", ("tx", "gene"), ("NM_1", "TP53")))
    assert read_cohort(tmp_path / "quants", platform=tx2gene(tmp_path), values="TPM").scale == "linear"


def test_a_panel_trained_on_tpm_is_not_given_counts_unasked(tmp_path):
    with pytest.raises(InputError, match="--values: 'TPM', 'NumReads'"):
        read_cohort(salmon_on_gencode(tmp_path), scale_if_unlogged="linear")
    assert read_cohort(tmp_path, scale_if_unlogged="linear", values="TPM").scale == "linear"


def test_a_sample_of_another_index_or_cut_short_is_named(tmp_path):
    file = salmon_on_gencode(tmp_path) / "B2" / "quant.sf"
    whole = file.read_text()
    for text in (whole.replace("ENST01", "ENST99"), whole[:-40]):
        file.write_text(text)
        with pytest.raises(InputError, match=r"B2.quant\.sf"):
            read_cohort(tmp_path)


def test_rcc_files_are_joined_by_their_own_sample_ids(tmp_path):
    table = write(tmp_path / "s.tsv", ("id", "group"), *((f"patient {name}", name[0]) for name in COUNTS.columns[::-1]))
    assert read_cohort(rcc(tmp_path / "lanes"), table).samples["group"].tolist() == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (["ID_REF", "A1", "Detection Pval", "B2", "Detection Pval"], [7.5, 0.01, 8.5, 0.2]),
        (
            ["PROBE_ID", "SYMBOL", "A1.AVG_Signal", "A1.Detection Pval", "B2.AVG_Signal", "B2.Avg_NBEADS"],
            ["x", 7.5, 0, 8.5, 20],
        ),
    ],
)
def test_illumina_tables(tmp_path, header, row):
    cohort = read_cohort(write(tmp_path / "t.txt", header, ["ILMN_1343291", *row], ["ILMN_1683986", *row]))
    assert cohort.expression.to_dict("list") == {"ILMN_1343291": [7.5, 8.5], "ILMN_1683986": [7.5, 8.5]}
    assert (cohort.samples.index.tolist(), cohort.genes.tolist()) == (["A1", "B2"], ["EEF1A1", "TCF7"])


def test_qpcr_wells_are_averaged_and_turned(tmp_path):
    wells = [
        ("A1", "TP53", 24),
        ("A1", "TP53", 25),
        ("A1", "MYC", "Undetermined"),
        ("B2", "TP53", 30),
        ("B2", "MYC", 20),
    ]
    rows = [(number, sample, target, "UNKNOWN", ct) for number, (sample, target, ct) in enumerate(wells)]
    top = "* Block Type = 96-Well", "", "[Results]", "Well\tSample Name\tTarget Name\tTask\tCT"
    cohort = read_cohort(write(tmp_path / "plate.txt", *top, *rows, (9, "water", "MYC", "NTC", 38)))
    assert cohort.expression.to_dict("index") == {"A1": {"TP53": 15.5, "MYC": 0}, "B2": {"TP53": 10, "MYC": 20}}


def test_long_olink_tables_lose_their_controls(tmp_path):
    rows = [
        (sample, f"OID{n}", gene, 0.5, n + shift)
        for sample, shift in [("A1", 0.25), ("B2", -0.5), ("CONTROL_SAMPLE_AS 1", 9)]
        for n, gene in enumerate(["IL6", "TNF"])
    ]
    cohort = read_cohort(write(tmp_path / "npx.csv", "SampleID;OlinkID;Assay;LOD;NPX", *rows, separator=";"))
    assert cohort.expression.to_dict("index") == {"A1": {"IL6": 0.25, "TNF": 1.25}, "B2": {"IL6": -0.5, "TNF": 0.5}}


def test_what_a_long_table_leaves_open_is_asked(tmp_path):
    rows = [(*key, n + 0.5, n / 3) for key, n in COUNTS.T.stack().items()]
    file = write(tmp_path / "long.tsv", ("sample", "gene", "tpm", "fpkm"), *rows)
    with pytest.raises(InputError, match="--values: 'tpm', 'fpkm'"):
        read_cohort(file)
    assert read_cohort(file, values="fpkm").expression.loc["B2", "KRAS"] == 0
    with pytest.raises(InputError, match="several rows for 'TP53' in 'A1'"):
        read_cohort(write(file, ("sample", "gene", "tpm", "fpkm"), *rows, rows[0]), values="tpm")


def test_an_orientation_that_nothing_shows_is_asked(tmp_path):
    file = write(tmp_path / "t.tsv", ["Sample ID", *(f"m_{n}" for n in range(5))], ["a", *[1.5] * 5], ["b", *[2.5] * 5])
    with pytest.raises(InputError, match="--orientation"):
        read_cohort(file)
    assert read_cohort(file, orientation="samples-in-rows").samples.index.tolist() == ["a", "b"]
    with pytest.raises(InputError, match="nothing to choose with --part"):
        read_cohort(file, orientation="samples-in-rows", part="x")


def test_lanes_may_differ_in_their_files_but_not_in_their_class(tmp_path):
    rows = [(name, f"{name}_{lane}.fq.gz", lane, f"{name}{lane}") for name in COUNTS for lane in (1, 2)]
    with pytest.raises(InputError, match=r"differing rows .* in 'group'"):
        read_cohort(feature_counts(tmp_path), write(tmp_path / "s.tsv", ("sample", "fastq_1", "lane", "group"), *rows))


@pytest.mark.parametrize("layout", [zipped, tarred])
def test_archives_obey_the_size_limit_and_leave_nothing(tmp_path, monkeypatch, layout):
    file = layout(tmp_path / "results")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    assert len(read_cohort(file).samples) == 3
    monkeypatch.setattr(limits, "MOST_BYTES", 300)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_cohort(file)
    assert not list(scratch.iterdir())


def test_an_archives_names_cannot_lead_outside(tmp_path, monkeypatch):
    (scratch := tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("../../../t.csv", COUNTS.to_csv())
    assert read_cohort(tmp_path / "t.zip").genes.tolist() == list(IDS)
    assert not list(tmp_path.rglob("t.csv"))


def test_a_sample_table_may_name_the_files(tmp_path):
    rows = ("/data/A1_Aligned.sortedByCoord.out.bam", "a"), ("B2.bam", "b"), ("C3_sorted", "other"), ("C3", "c")
    cohort = read_cohort(feature_counts(tmp_path), write(tmp_path / "s.tsv", ("file", "group"), *rows))
    assert cohort.samples["group"].tolist() == ["a", "b", "c"]


def test_files_that_differ_only_in_a_usual_ending_stay_apart(tmp_path):
    for name in ("A1", "A1_sorted"):
        write(tmp_path / f"{name}.txt", *COUNTS["A1"].items())
    assert read_cohort(tmp_path).samples.index.tolist() == ["A1", "A1_sorted"]


def test_the_manual_has_a_row_for_each_format(root):
    manual = (root / "docs" / "formats.md").read_text(encoding="utf-8")
    assert [name for name in FORMATS if manual.count(f"\n| `{name}` |") != 1] == []


def test_columns_are_known_by_name_in_any_order(tmp_path):
    quant = salmon_on_gencode(tmp_path / "quants") / "A1" / "quant.sf"
    for file, comment in [(quant, None), (feature_counts(tmp_path), "#")]:
        before = read_cohort(file).expression
        pd.read_csv(file, sep="\t", comment=comment).iloc[:, ::-1].to_csv(file, sep="\t", index=False)
        pd.testing.assert_frame_equal(read_cohort(file).expression.sort_index(), before)


def test_a_point_in_a_count_groups_thousands(tmp_path):
    rows = [(gene, f"{n:,}".replace(",", "."), 0, 0, "") for gene, n in COUNTS["A1"].items()]
    file = write(tmp_path / "A1.tab", ("N_unmapped", 9, 9, 9, ""), *rows)
    assert read_cohort(file).library_sizes.tolist() == [COUNTS["A1"].sum()]
