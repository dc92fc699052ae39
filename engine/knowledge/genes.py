"""From any identifier of a human gene to its approved HGNC symbol."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import pandas as pd

from markerloom.engine.knowledge.paths import BUNDLE

_ENSEMBL_VERSION = re.compile(r"^(ENSG\d+)\.\d+$")
_EXCEL_DATE = re.compile(r"^0?(\d{1,2})-(SEP|MAR|DEC)$")
_STEMS_OF_MONTH = {"SEP": ("SEPT",), "MAR": ("MARCH", "MARC"), "DEC": ("DEC",)}


@cache
def _hgnc() -> pd.DataFrame:
    return pd.read_csv(BUNDLE / "genes" / "hgnc.tsv.gz", sep="\t", dtype=str, na_filter=False)


@cache
def _symbols_by(column: str) -> dict[str, list[str]]:
    symbols = defaultdict(list)
    for symbol, identifiers in zip(_hgnc()["symbol"].tolist(), _hgnc()[column].tolist(), strict=True):
        for identifier in filter(None, identifiers.upper().split("|")):
            symbols[identifier].append(symbol)
    return dict(symbols)


def possible_symbols(identifier: str) -> list[str]:
    """The genes with the best claim to an identifier: approved symbols, then previous ones, then aliases.

    Bare numbers match nothing, since row numbers and probe numbers look just like Entrez ids.
    """
    key = _ENSEMBL_VERSION.sub(r"\1", identifier.strip().upper())
    keys = [key]
    if date := _EXCEL_DATE.match(key):
        keys = [stem + date[1] for stem in _STEMS_OF_MONTH[date[2]]]
    for column in () if key.isdigit() else ("symbol", "ensembl", "previous_symbols", "aliases"):
        index = _symbols_by(column)
        if found := {symbol for key in keys for symbol in index.get(key, ())}:
            return sorted(found)
    return []


def approved_symbols(identifiers: Iterable[str]) -> list[str | None]:
    """One symbol for each identifier, or None where no gene or several genes claim it."""
    return [found[0] if len(found := possible_symbols(identifier)) == 1 else None for identifier in identifiers]


@cache
def gene_descriptions() -> dict[str, str]:
    """The full name of every approved symbol."""
    return dict(zip(_hgnc()["symbol"].tolist(), _hgnc()["name"].tolist(), strict=True))


@cache
def cancer_drivers() -> list[str]:
    listed = (BUNDLE / "genes" / "cancer_drivers.txt").read_text(encoding="utf-8").split()
    return [symbol for symbol in approved_symbols(listed) if symbol]
