"""From any identifier of a human gene to its approved HGNC symbol."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import pandas as pd

from markerloom.engine.knowledge.mouse import HUMAN, MOUSE, are_mouse_genes, mouse_symbols, orthologues
from markerloom.engine.knowledge.paths import BUNDLE

ARRAY_PROBE = r".*_(at|st)|ILMN_\d+|A_\d+_P\d+"
# NA is also an old name of XK, and eGFR is the kidneys' filtration rate.
_NO_GENE = re.compile(r"(?i:n/?a|nan|null|none)|eGFR")
_ENSEMBL = re.compile(r"(ENSG\d+)(\.\d+)?")
_SERIAL = re.compile(r"([A-Za-z]{1,2})\d+")
ENTREZ_HEADING = re.compile(r".*(entrez|ncbi|gene[ _.]?id)", re.IGNORECASE)
# Spreadsheets turn SEPT2, MARCH5 and DEC1 into dates, and then write those in many ways.
_STEMS_OF_MONTH = {3: ("MARCH", "MARC"), 9: ("SEPT",), 12: ("DEC",)}
_MONTHS = {"MAR": 3, "SEP": 9, "DEC": 12}
_DATES = [
    re.compile(r"(?P<number>\d\d?)[-. ]+(?P<month>MAR|SEP|DEC)(?:[-. ]+\d{2,4})?"),
    re.compile(r"(?P<month>MAR|SEP|DEC)[-. ]+(?P<number>\d\d?)"),
    re.compile(r"20\d\d-(?P<month>\d\d)-(?P<number>\d\d)(?:[ T][\d:]+)?"),
    re.compile(r"20(?P<number>0\d|1[0-5])-(?P<month>\d\d)-01(?:[ T][\d:]+)?"),
    re.compile(r"(?P<month>\d\d?)/(?P<number>\d\d?)/\d{2,4}"),
    re.compile(r"(?P<number>\d\d?)[/.](?P<month>\d\d?)[/.]\d{2,4}"),
]


@cache
def _hgnc() -> pd.DataFrame:
    return pd.read_csv(BUNDLE / "genes" / "hgnc.tsv.gz", sep="\t", dtype=str, na_filter=False, usecols=range(6))


@cache
def _symbols_by(column: str) -> dict[str, list[str]]:
    symbols: dict[str, list[str]] = defaultdict(list)
    for symbol, identifiers in zip(_hgnc()["symbol"].tolist(), _hgnc()[column].tolist(), strict=True):
        for identifier in filter(None, identifiers.upper().split("|")):
            if symbol not in symbols[identifier]:
                symbols[identifier].append(symbol)
    return dict(symbols)


def possible_symbols(identifier: str, numbers_are_entrez: bool = False) -> list[str]:
    """The genes with the best claim to an identifier: approved symbols, then previous ones, then aliases.

    A bare number matches nothing unless vouched for, since row numbers and probe numbers look just like Entrez ids.
    """
    if _NO_GENE.fullmatch(identifier.strip()):
        return []
    key = identifier.strip().upper()
    if key.isdecimal():
        return _symbols_by("entrez").get(key, []) if numbers_are_entrez else []
    if ensembl := _ENSEMBL.fullmatch(key):
        return _symbols_by("ensembl").get(ensembl[1], [])
    for column in ("symbol", "previous_symbols", "aliases"):
        if found := _symbols_by(column).get(key):
            return found
    return _from_date(key) or _from_parts(key, numbers_are_entrez)


def _from_date(key: str) -> list[str]:
    if len(key) > 19 or "_" in key:
        return []
    dates = [(int(_MONTHS.get(m["month"], m["month"])), int(m["number"])) for d in _DATES if (m := d.fullmatch(key))]
    old = [f"{stem}{number}" for month, number in dates for stem in _STEMS_OF_MONTH.get(month, ())]
    return sorted({symbol for name in old for symbol in _symbols_by("previous_symbols").get(name, ())})


def _from_parts(key: str, numbers_are_entrez: bool) -> list[str]:
    """Return the symbols of a compound identifier.

    Several genes, as in "A /// B", all have a claim. Two ids of one gene, as in "TP53|7157", must agree.
    """
    if "///" in key:
        genes = [possible_symbols(part, numbers_are_entrez) or [part.strip()] for part in key.split("///")]
        return sorted({symbol for found in genes for symbol in found})
    parts = [part for part in re.split(r"\||\s*\(|\)$|(?<=\d)[_:](?=[A-Z])|[_:](?=ENSG)", key) if part]
    has_stable_id = any(part.isdecimal() or _ENSEMBL.fullmatch(part) for part in parts)
    if len(parts) < 2 or not has_stable_id or not ("|" in key or "(" in key or "ENSG" in key):
        return []
    # Brackets also hold concentrations and copy numbers, so a number there needs a gene's name beside it.
    if "(" in key and "|" not in key and not any(map(possible_symbols, parts)):
        return []
    claims = [set(found) for part in parts if (found := possible_symbols(part, numbers_are_entrez=True))]
    return sorted(set.intersection(*claims) or set.union(*claims)) if claims else []


def are_entrez_ids(identifiers: Sequence[str]) -> bool:
    """Tell whether nearly all are known Entrez ids, and too scattered to be row numbers."""
    numbers = [identifier for identifier in identifiers if identifier.isdecimal()]
    if 2 * len(numbers) <= len(identifiers) or max(map(int, numbers)) - min(map(int, numbers)) < 5 * len(numbers):
        return False
    return sum(number in _symbols_by("entrez") for number in numbers) > 0.8 * len(numbers)


def are_serial_names(identifiers: Sequence[str]) -> bool:
    """Tell whether names run as S1, S2, S3... Some happen to be symbols or aliases, but they mean no gene."""
    stems = Counter(match[1] for name in identifiers if (match := _SERIAL.fullmatch(name)))
    if 2 * max(stems.values(), default=0) <= len(identifiers) or len(identifiers) < 3:
        return False
    return not all(name.upper() in _symbols_by("symbol") for name in identifiers)


def species_of(identifiers: Sequence[str]) -> str:
    return MOUSE if are_mouse_genes(identifiers, gene_descriptions()) else HUMAN


def column_symbols(identifiers: Sequence[str], heading: str = "", species: str | None = None) -> list[str | None]:
    """Return the symbols of a whole column, which shows its species and its kind of identifier.

    Mouse genes get their own symbols, since many of those are aliases of unrelated human genes.
    """
    if are_serial_names(identifiers):
        return [None] * len(identifiers)
    if (species or species_of(identifiers)) == MOUSE:
        return mouse_symbols(identifiers)
    return approved_symbols(identifiers, bool(ENTREZ_HEADING.match(heading)) or are_entrez_ids(identifiers))


def approved_symbols(identifiers: Iterable[str], numbers_are_entrez: bool = False) -> list[str | None]:
    """One symbol for each identifier, or None where no gene or several genes claim it."""
    approved = gene_descriptions()
    claims = ([name] if name in approved else possible_symbols(name, numbers_are_entrez) for name in identifiers)
    return [found[0] if len(found) == 1 else None for found in claims]


@cache
def gene_descriptions() -> dict[str, str]:
    """The full name of every approved symbol."""
    return dict(zip(_hgnc()["symbol"].tolist(), _hgnc()["name"].tolist(), strict=True))


@cache
def descriptions_in_any_species() -> dict[str, str]:
    """Return the full name of every human gene, and of every mouse gene's orthologue."""
    human = gene_descriptions()
    return {name: human[symbol] for name, symbol in orthologues().items() if symbol in human} | human


@cache
def cancer_drivers() -> list[str]:
    listed = (BUNDLE / "genes" / "cancer_drivers.txt").read_text(encoding="utf-8").split()
    return [symbol for symbol in approved_symbols(listed) if symbol]
