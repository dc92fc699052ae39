import gzip
import shlex
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.engine import InputError, read_cohort
from markerloom.engine.core.storage import data_folder
from markerloom.engine.io import downloads, fetching
from markerloom.engine.io.gene_lists import read_gene_sets
from markerloom.engine.io.network import read_network

XENA = {
    "/download/TCGA.LUAD.sampleMap%2FHiSeqV2.gz": "sample\tTCGA-AA-0001-01\tTCGA-AA-0001-11\nTP53\t9.5\t8\nMYC\t7\t6.5\n",
    "/download/TCGA.LUAD.sampleMap%2FLUAD_clinicalMatrix": "sampleID\tpathologic_stage\nTCGA-AA-0001-01\tStage IA\n",
    "/download/survival%2FLUAD_survival.txt": "sample\t_PATIENT\tOS\tOS.time\nTCGA-AA-0001-01\tTCGA-AA-0001\t1\t300\n",
}
SERIES = '!Sample_platform_id\t"GPL97"\t"GPL97"\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n"p1"\t1.5\t2\n'


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(fetching, "time", SimpleNamespace(sleep=waited.append))
    return waited


def quietly(*progress):
    pass


def test_a_tcga_cohort_is_downloaded_once_with_progress(mirror):
    mirror.files, heard = XENA, []
    files = downloads.tcga("luad", lambda *progress: heard.append(progress))
    samples = read_cohort(**files).samples
    assert samples.loc["TCGA-AA-0001-01", ["pathologic_stage", "OS.time"]].tolist() == ["Stage IA", "300"]
    assert heard[-1][1] == heard[-1][2] > 0
    printed = CliRunner().invoke(commands, ["download", "tcga", "LUAD"]).stdout
    assert shlex.split(printed) == [str(files["expression"]), "--samples", str(files["samples"])]
    assert len(mirror.asked) == 3


@pytest.mark.parametrize("platform", ["/GPLnnn/GPL97/annot/GPL97.annot.gz", "acc=GPL97&form=text&view=data"])
def test_a_geo_series_comes_with_its_platform(mirror, platform):
    mirror.files = {
        "/series/GSE42nnn/GSE42872/matrix/GSE42872_series_matrix.txt.gz": SERIES,
        platform: "^PLATFORM = GPL97\n!platform_table_begin\nID\tTitle\tGene Symbol\np1\tx\tTP53\n!platform_table_end\n",
    }
    assert read_cohort(**downloads.geo("gse42872", quietly)).genes.tolist() == ["TP53"]


def test_a_series_on_several_platforms_asks_which(mirror):
    mirror.files = {"/GSE14520/matrix/": '<html><a href="GSE14520-GPL571_series_matrix.txt.gz">x</a></html>'}
    with pytest.raises(InputError, match="Ask for one of 'GSE14520-GPL571'"):
        downloads.geo("GSE14520", quietly)


def test_a_listing_is_never_kept_and_blames_only_platforms_that_it_shows(mirror):
    for listing, name, message in [
        ("<html>Nothing yet</html>", "GSE5", "does not have GSE5_series_matrix"),
        (404, "GSE5", "does not have GSE5_series_matrix"),
        ('<a href="GSE5_series_matrix.txt.gz">', "GSE5-GPL1", "only one table"),
        ('<a href="GSE5-GPL2_series_matrix.txt.gz">', "GSE5", "one of 'GSE5-GPL2'"),
    ]:
        mirror.files = {"/GSE5/matrix/": listing}
        with pytest.raises(InputError, match=message):
            downloads.geo(name, quietly)


SEQUENCED = {
    "GSE9_series_matrix.txt.gz": '!Sample_characteristics_ch1\t"group: case"\t"group: control"\t"group: case"\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\n!series_matrix_table_end\n',
    "type=rnaseq_counts&acc=GSE9&format=file&file=GSE9_raw_counts_GRCh38.p13_NCBI.tsv.gz": "GeneID\tGSM2\tGSM1\n7157\t300\t10\n4609\t100\t90\n",
}


def test_a_sequenced_series_gets_ncbis_counts_and_its_own_classes(mirror):
    mirror.files = SEQUENCED
    cohort = read_cohort(**downloads.geo("GSE9", quietly))
    assert cohort.samples["group"].to_dict() == {"GSM2": "control", "GSM1": "case"}
    assert (cohort.genes.tolist(), cohort.library_sizes.tolist()) == (["TP53", "MYC"], [400, 100])


@pytest.mark.parametrize("reply", [404, b"<html><body>No such file</body></html>"])
def test_a_sequenced_series_with_no_counts(mirror, reply):
    mirror.files = SEQUENCED | {list(SEQUENCED)[1]: reply}
    with pytest.raises(InputError, match="NCBI sent no counts"):
        downloads.geo("GSE9", quietly)


def test_a_platform_without_genes_does_not_stop_the_import(mirror):
    mirror.files = {"GSE1_series_matrix.txt.gz": SERIES, "view=data": "^PLATFORM = GPL97\nID\tX\tY\np1\t1\t2\n"}
    assert list(downloads.geo("GSE1", quietly)) == ["expression"]


NETWORKS = {
    "/protein.info.v12.0/9606.protein.info.v12.0.txt.gz": "#string_protein_id\tpreferred_name\n9606.A\tTP53\n9606.B\tMYC\n",
    "/protein.links.v12.0/9606.protein.links.v12.0.txt.gz": "protein1 protein2 combined_score\n9606.A 9606.B 700\n",
    "/Homo_sapiens/networks.txt": "File_Name\tNetwork_Group_Name\nPathway.A.txt\tpathway\nCo-expression.B.txt\tCo-expression\n",
    "/Homo_sapiens/identifier_mappings.txt": "Preferred_Name\tName\tSource\nQ1\tTP53\tGene Name\nQ1\t7157\tEntrez Gene ID\n",
    "/Homo_sapiens/Pathway.A.txt": "Gene_A\tGene_B\tWeight\nQ1\tENSG00000136997\t0.2\n",
    "libraryName=KEGG_2021_Human": "Cell cycle\t\tTP53\tMYC\t\n",
}
ARRAY = {"GSE1_series_matrix.txt.gz": SERIES, "GPL97.annot.gz": "^Annotation\nID\tGene symbol\np1\tTP53\n"}
EVERY_FILE = XENA | ARRAY | SEQUENCED | NETWORKS
ASKED_BY = [("tcga", "LUAD")] * 3 + [("geo", "GSE1")] * 2 + [("geo", "GSE9")] * 2 + [("string", "")] * 2
ASKED_BY += [("genemania", "")] * 3 + [("enrichr", "KEGG_2021_Human")]


@pytest.mark.parametrize(("ending", "asked"), list(zip(EVERY_FILE, ASKED_BY, strict=True)))
def test_every_file_is_tried_again_and_a_bad_reply_is_not_kept(mirror, waits, ending, asked):
    def download(*replies):
        mirror.files = EVERY_FILE | {ending: list(replies)}
        return downloads.SOURCES[asked[0]](asked[1], quietly)

    for reply, message in [
        (500, "error 500"),
        (None, "cut off"),
        ("Sorry, we are\nback soon, thanks\n", "damaged|no counts"),
    ]:
        with pytest.raises(InputError, match=message):
            download(reply)
    assert waits == [0, 0, 0, 1, 2, 4]
    assert all(path.exists() for path in download(429, None, 503, EVERY_FILE[ending]).values())


def test_a_bad_file_in_the_cache_is_fetched_again(mirror):
    mirror.files = NETWORKS
    (file,) = downloads.enrichr("KEGG_2021_Human", quietly).values()
    file.write_text("Too many requests")
    assert list(read_gene_sets(*downloads.enrichr("KEGG_2021_Human", quietly).values())) == ["Cell cycle"]


def test_networks_and_libraries(mirror):
    mirror.files = NETWORKS
    for source, layer in [(downloads.string, "Your network"), (downloads.genemania, "Your network: Pathway")]:
        assert read_network(source("", quietly)["network"])[layer].genes.tolist() == ["MYC", "TP53"]
    assert read_gene_sets(downloads.enrichr("KEGG_2021_Human", quietly)["gene-sets"]) == {"Cell cycle": ["TP53", "MYC"]}


@pytest.mark.parametrize(
    ("reply", "missing_bytes", "message"),
    [
        (404, 0, "does not have TCGA-LUAD"),
        (503, 0, "answered with the error 503"),
        (b"<html>Please sign in</html>", 0, "error page"),
        (b"", 0, "damaged"),
        (gzip.compress(bytes(range(32, 127)) * 50)[:-20], 0, "damaged"),
        (b"sample\tA\n", 500, "cut off"),
    ],
)
def test_a_broken_reply_is_named_and_not_cached(mirror, reply, missing_bytes, message):
    mirror.files, mirror.missing_bytes = {"HiSeqV2.gz": reply}, missing_bytes
    with pytest.raises(InputError, match=message):
        downloads.tcga("LUAD", quietly)
    assert not [file for file in data_folder("downloads").rglob("*") if file.is_file()]


def test_offline(mirror):
    mirror.shutdown()
    mirror.server_close()
    result = CliRunner().invoke(commands, ["download", "geo", "GSE1"])
    assert result.exit_code == 2
    assert "cannot be reached" in result.output


def test_a_name_cannot_leave_the_cache(mirror):
    with pytest.raises(InputError, match="not a valid name"):
        downloads.enrichr("../token", quietly)
    assert mirror.asked == []
