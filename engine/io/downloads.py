"""Public cohorts, networks and gene sets. Nothing here runs unless the user asks, and only names are sent."""

import contextlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

import pooch
import requests

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.core.storage import data_folder, write_atomically
from markerloom.engine.io.network import GENEMANIA_INDEX, GENEMANIA_NAMES
from markerloom.engine.io.table import find_table
from markerloom.engine.io.text import open_text

XENA = "https://tcga-xena-hub.s3.us-east-1.amazonaws.com/download"
GEO = "https://ftp.ncbi.nlm.nih.gov/geo"
GEO_QUERY = "https://www.ncbi.nlm.nih.gov/geo/query/acc.cgi?targ=self&acc={}&form=text&view=data"
STRING = "https://stringdb-downloads.org/download/{0}.v12.0/9606.{0}.v12.0.txt.gz"
GENEMANIA = "https://genemania.org/data/current/Homo_sapiens"
ENRICHR = "https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName={}"
GENEMANIA_GROUPS = ("physical interactions", "pathway", "co-localization", "shared protein domains")
_TIMEOUT_SECONDS = 30

# Hears a file's name, the bytes received, and its size or 0 if unknown.
Listener = Callable[[str, int, int], None]
# The files that arrived, by the option of `markerloom run` that takes each.
Files = dict[str, Path]

pooch.get_logger().setLevel(logging.WARNING)


class NotOffered(InputError):
    """The service answered, but has no such file."""


@dataclass
class _Bar:
    """The progress bar that pooch expects."""

    name: str
    listener: Listener
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        self.listener(self.name, min(self.done, self.total or self.done), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.listener(self.name, self.total, self.total)


def fetch(url: str, folder: str, name: str, listener: Listener, is_page: bool = False) -> Path:
    """Download a file, unless it is in the cache. A broken or cut-off reply is never cached."""
    host = urlsplit(url).netloc
    if mirror := os.environ.get("MARKERLOOM_MIRROR"):
        url = f"{mirror.rstrip('/')}/{url.partition('://')[2]}"
    download = pooch.HTTPDownloader(progressbar=_Bar(name, listener), chunk_size=1 << 18, timeout=_TIMEOUT_SECONDS)

    def checked(url: str, draft: str, _cache: object) -> None:
        download(url, draft, None)
        try:
            with open_text(Path(draft)) as file:
                start = file.read(200).lstrip()
                while file.read(1 << 22):
                    pass
        except InputError:
            start = ""
        if not start or (start[0] in "<{" and not is_page):
            raise InputError(f"{host} sent a damaged file or an error page in place of {name}. Try again later.")

    try:
        return Path(pooch.retrieve(url, None, name, data_folder("downloads") / folder, downloader=checked))
    except requests.HTTPError as error:
        if (status := error.response.status_code) in (403, 404):
            raise NotOffered(f"{host} does not have {name}. Check the name.") from None
        raise InputError(f"{host} answered with the error {status}. Try again later.") from None
    except requests.ConnectionError, requests.Timeout:
        raise InputError(
            f"{host} cannot be reached. Check the internet connection, or download {name} on another computer."
        ) from None
    except requests.RequestException:
        raise InputError(f"The download of {name} from {host} was cut off. Try again.") from None


def _name(text: str, pattern: str, example: str) -> str:
    if not re.fullmatch(pattern, text):
        raise InputError(f"'{text}' is not a valid name here. Give one such as {example}.")
    return text


def tcga(name: str, listener: Listener) -> Files:
    code = _name(name.upper().removeprefix("TCGA-"), "[A-Z]{2,8}", "LUAD, BRCA, STAD or COAD")
    folder, study = f"TCGA-{code}", f"{XENA}/TCGA.{code}.sampleMap%2F"
    expression = fetch(f"{study}HiSeqV2.gz", folder, f"TCGA-{code}.tsv.gz", listener)
    samples = find_table(fetch(f"{study}{code}_clinicalMatrix", folder, "clinical.tsv", listener)).frame()
    with contextlib.suppress(NotOffered):
        survival = find_table(fetch(f"{XENA}/survival%2F{code}_survival.txt", folder, "survival.tsv", listener)).frame()
        survival = survival.drop_duplicates(survival.columns[0]).set_index(survival.columns[0])
        samples = samples.join(survival.drop(columns=samples.columns, errors="ignore"), on=samples.columns[0])
    write_atomically(expression.with_name("samples.tsv"), samples.to_csv(sep="\t", index=False))
    return {"expression": expression, "samples": expression.with_name("samples.tsv")}


def geo(name: str, listener: Listener) -> Files:
    """A series with several platforms is named with one of them, as in GSE14520-GPL571."""
    name = _name(name.upper(), r"GSE\d+(-GPL\d+)?", "GSE42872")
    series = name.partition("-")[0]
    address = f"{GEO}/series/{_stub(series)}/{series}/matrix/"
    try:
        expression = fetch(f"{address}{name}_series_matrix.txt.gz", name, f"{name}_series_matrix.txt.gz", listener)
    except NotOffered:
        listing = fetch(address, name, f"{series}.html", listener, is_page=True).read_text(errors="replace")
        offered = dict.fromkeys(re.findall(r"(GSE\d+-GPL\d+)_series_matrix", listing))
        raise InputError(f"{series} has a table for each platform. Ask for one of {quoted(offered, 20)}.") from None
    platforms = [row[1] for row in find_table(expression).preamble if row[:1] == ["!Sample_platform_id"]]
    for platform in (_name(platform, r"GPL\d+", "GPL97") for platform in platforms[:1]):
        for url, file in _platform_files(platform):
            with contextlib.suppress(NotOffered):
                return {"expression": expression, "platform": fetch(url, platform, file, listener)}
    return {"expression": expression}


def _stub(accession: str) -> str:
    return re.sub(r"\d{1,3}$", "nnn", accession)


def _platform_files(platform: str) -> Iterator[tuple[str, str]]:
    yield f"{GEO}/platforms/{_stub(platform)}/{platform}/annot/{platform}.annot.gz", f"{platform}.annot.gz"
    yield GEO_QUERY.format(platform), f"{platform}.txt"


def string(name: str, listener: Listener) -> Files:
    kind = {"physical": "protein.physical.links", "full": "protein.links"}[
        _name(name or "full", "physical|full", "full or physical")
    ]
    fetch(STRING.format("protein.info"), "STRING", "9606.protein.info.v12.0.txt.gz", listener)
    return {"network": fetch(STRING.format(kind), "STRING", f"9606.{kind}.v12.0.txt.gz", listener)}


def genemania(name: str, listener: Listener) -> Files:
    """One group of networks, or by default the four that the bundled layers stand for."""
    folder = f"GeneMANIA {_name(name, r'[A-Za-z -]*', 'Pathway')}".strip()
    index = fetch(f"{GENEMANIA}/{GENEMANIA_INDEX}", folder, GENEMANIA_INDEX, listener)
    groups = dict(find_table(index).frame([0, 1]).itertuples(index=False, name=None))
    files = [
        file for file, group in groups.items() if group.casefold() in ([name.casefold()] if name else GENEMANIA_GROUPS)
    ]
    if not files:
        raise InputError(
            f"GeneMANIA has no group '{name}'. Its groups are {quoted(dict.fromkeys(groups.values()), 10)}."
        )
    for file in [GENEMANIA_NAMES, *files]:
        fetch(f"{GENEMANIA}/{quote(file)}", folder, Path(file).name, listener)
    return {"network": index.parent}


def enrichr(name: str, listener: Listener) -> Files:
    library = _name(name, r"\w[\w.-]*", "KEGG_2021_Human")
    return {"gene-sets": fetch(ENRICHR.format(library), "Enrichr", f"{library}.gmt", listener)}


SOURCES: dict[str, Callable[[str, Listener], Files]] = {
    source.__name__: source for source in (tcga, geo, string, genemania, enrichr)
}
