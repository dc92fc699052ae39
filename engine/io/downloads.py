"""Public cohorts, networks and gene sets. Nothing here runs unless the user asks, and only names are sent."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.core.storage import data_folder, write_atomically
from markerloom.engine.io.fetching import Listener, NotOffered, Unreadable, fetch
from markerloom.engine.io.formats import geo as geo_files
from markerloom.engine.io.formats.base import Input
from markerloom.engine.io.gene_lists import read_gene_sets
from markerloom.engine.io.matrix import read_matrix
from markerloom.engine.io.network import GENEMANIA_INDEX, GENEMANIA_NAMES
from markerloom.engine.io.probe_maps import read_probe_map
from markerloom.engine.io.table import Table, find_table
from markerloom.engine.io.text import open_text

XENA = "https://tcga-xena-hub.s3.us-east-1.amazonaws.com/download"
GEO = "https://ftp.ncbi.nlm.nih.gov/geo"
GEO_QUERY = "https://www.ncbi.nlm.nih.gov/geo/query/acc.cgi?targ=self&acc={}&form=text&view=data"
GEO_COUNTS = "https://www.ncbi.nlm.nih.gov/geo/download/?type=rnaseq_counts&acc={}&format=file&file={}"
STRING = "https://stringdb-downloads.org/download/{0}.v12.0/9606.{0}.v12.0.txt.gz"
GENEMANIA = "https://genemania.org/data/current/Homo_sapiens"
ENRICHR = "https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName={}"
GENEMANIA_GROUPS = ("physical interactions", "pathway", "co-localization", "shared protein domains")

# The files that arrived, by the option of `markerloom run` that takes each.
type Files = dict[str, Path]


def _cached(folder: str, name: str) -> Path:
    return data_folder("downloads") / folder / name


def _table(path: Path) -> Table:
    """Parse a whole table. Every service separates with tabs, except for STRING's links."""
    table = find_table(path)
    if (table.separator != "\t" and table.header[0] != "protein1") or table.header[0].startswith(("<", "{")):
        raise InputError(f"{path.name} is no table.")
    table.frame([0])
    return table


def _values(path: Path) -> None:
    table = find_table(path)
    read_matrix(table, range(1, len(table.header)))


def _series(path: Path) -> None:
    if not geo_files.SERIES.recognises(Input(path)):
        raise InputError(f"{path.name} is no series matrix.")
    if find_table(path).first_rows:
        _values(path)


def _platform(path: Path) -> None:
    with open_text(path) as file:
        if not any(line.startswith(("^PLATFORM", "^Annotation", "!platform_table_begin")) for line in list(file)):
            raise InputError(f"{path.name} describes no platform.")


def _page(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


def _name(text: str, pattern: str, example: str) -> str:
    if not re.fullmatch(pattern, text):
        raise InputError(f"'{text}' is not a valid name here. Give one such as {example}.")
    return text


def tcga(name: str, listener: Listener) -> Files:
    code = _name(name.upper().removeprefix("TCGA-"), "[A-Z]{2,8}", "LUAD, BRCA, STAD or COAD")
    folder, study = f"TCGA-{code}", f"{XENA}/TCGA.{code}.sampleMap%2F"
    expression = fetch(f"{study}HiSeqV2.gz", _cached(folder, f"TCGA-{code}.tsv.gz"), listener, _values)
    clinical = fetch(f"{study}{code}_clinicalMatrix", _cached(folder, "clinical.tsv"), listener, _table)
    samples = find_table(clinical).frame()
    with contextlib.suppress(NotOffered):
        follow_up = fetch(f"{XENA}/survival%2F{code}_survival.txt", _cached(folder, "survival.tsv"), listener, _table)
        survival = find_table(follow_up).frame()
        survival = survival.drop_duplicates(survival.columns[0]).set_index(survival.columns[0])
        samples = samples.join(survival.drop(columns=samples.columns, errors="ignore"), on=samples.columns[0])
    write_atomically(expression.with_name("samples.tsv"), samples.to_csv(sep="\t", index=False))
    return {"expression": expression, "samples": expression.with_name("samples.tsv")}


def geo(name: str, listener: Listener) -> Files:
    """Fetch a series. One with several platforms is named with one of them, as in GSE14520-GPL571."""
    name = _name(name.upper(), r"GSE\d+(-GPL\d+)?", "GSE42872")
    series, file = name.partition("-")[0], f"{name}_series_matrix.txt.gz"
    address = f"{GEO}/series/{_stub(series)}/{series}/matrix/"
    try:
        expression = fetch(f"{address}{file}", _cached(name, file), listener, _series)
    except NotOffered as error:
        raise _other_tables(address, name, listener) or error from None
    if not (table := find_table(expression)).first_rows:
        return _ncbi_counts(series, table, listener)
    platforms = [row[1] for row in table.preamble if row[:1] == ["!Sample_platform_id"]]
    for platform in (_name(platform, r"GPL\d+", "GPL97") for platform in platforms[:1]):
        for url, file in _platform_files(platform):
            with contextlib.suppress(NotOffered):
                if _names_genes(described := fetch(url, _cached(platform, file), listener, _platform)):
                    return {"expression": expression, "platform": described}
    return {"expression": expression}


def _other_tables(address: str, name: str, listener: Listener) -> InputError | None:
    """Name the tables that a series does have. Its listing changes, so it is never kept."""
    series, listing = name.partition("-")[0], ""
    with TemporaryDirectory() as scratch, contextlib.suppress(NotOffered, Unreadable):
        listing = _page(fetch(address, Path(scratch, f"the listing of {series}"), listener, _page))
    offered = dict.fromkeys(re.findall(rf"({series}(?:-GPL\d+)?)_series_matrix", listing))
    if not offered or name in offered:
        return None
    if series in offered:
        return InputError(f"{series} has only one table. Ask for '{series}'.")
    return InputError(f"{series} has a table for each platform. Ask for one of {quoted(offered, 20)}.")


def _ncbi_counts(series: str, matrix: Table, listener: Listener) -> Files:
    """Fetch the counts of a sequenced series, whose matrix only describes its samples."""
    file = f"{series}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
    try:
        counts = fetch(GEO_COUNTS.format(series, file), matrix.path.with_name(file), listener, _values)
    except NotOffered, Unreadable:
        raise InputError(
            f"The matrix of {series} holds no values, and NCBI sent no counts for it. It makes those only for most "
            "human RNA-seq. Download the series' supplementary counts yourself, and import those."
        ) from None
    samples = counts.with_name("samples.tsv")
    write_atomically(samples, geo_files.series_samples(matrix).to_csv(sep="\t", index_label="sample"))
    return {"expression": counts, "samples": samples}


def _names_genes(platform: Path) -> bool:
    with contextlib.suppress(InputError):
        return not read_probe_map(platform).empty
    return False


def _stub(accession: str) -> str:
    return re.sub(r"\d{1,3}$", "nnn", accession)


def _platform_files(platform: str) -> Iterator[tuple[str, str]]:
    yield f"{GEO}/platforms/{_stub(platform)}/{platform}/annot/{platform}.annot.gz", f"{platform}.annot.gz"
    yield GEO_QUERY.format(platform), f"{platform}.txt"


def string(name: str, listener: Listener) -> Files:
    kind = {"physical": "protein.physical.links", "full": "protein.links"}[
        _name(name or "full", "physical|full", "full or physical")
    ]
    fetch(STRING.format("protein.info"), _cached("STRING", "9606.protein.info.v12.0.txt.gz"), listener, _table)
    return {"network": fetch(STRING.format(kind), _cached("STRING", f"9606.{kind}.v12.0.txt.gz"), listener, _table)}


def genemania(name: str, listener: Listener) -> Files:
    """One group of networks, or by default the four that the bundled layers stand for."""
    folder = f"GeneMANIA {_name(name, r'[A-Za-z -]*', 'Pathway')}".strip()
    index = fetch(f"{GENEMANIA}/{GENEMANIA_INDEX}", _cached(folder, GENEMANIA_INDEX), listener, _table)
    groups = dict(find_table(index).frame([0, 1]).itertuples(index=False, name=None))
    files = [
        file for file, group in groups.items() if group.casefold() in ([name.casefold()] if name else GENEMANIA_GROUPS)
    ]
    if not files:
        raise InputError(
            f"GeneMANIA has no group '{name}'. Its groups are {quoted(dict.fromkeys(groups.values()), 10)}."
        )
    for file in [GENEMANIA_NAMES, *files]:
        fetch(f"{GENEMANIA}/{quote(file)}", _cached(folder, Path(file).name), listener, _table)
    return {"network": index.parent}


def enrichr(name: str, listener: Listener) -> Files:
    library = _name(name, r"\w[\w.-]*", "KEGG_2021_Human")
    return {"gene-sets": fetch(ENRICHR.format(library), _cached("Enrichr", f"{library}.gmt"), listener, read_gene_sets)}


SOURCES: dict[str, Callable[[str, Listener], Files]] = {
    source.__name__: source for source in (tcga, geo, string, genemania, enrichr)
}
