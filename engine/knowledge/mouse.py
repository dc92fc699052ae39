"""Mouse genes and their human orthologues, through which they reach the networks and pathways."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache

import pandas as pd

from markerloom.engine.knowledge.paths import BUNDLE

HUMAN, MOUSE = "human", "mouse"
_ENSEMBL = re.compile(r"ENSMUS[GT]\d+")
_IDS_TO_INSPECT = 3000


@cache
def _table() -> pd.DataFrame:
    return pd.read_csv(BUNDLE / "genes" / "mouse_orthologs.tsv.gz", sep="\t", dtype=str, na_filter=False)


@cache
def orthologues() -> dict[str, str]:
    """Return the human symbol for each mouse symbol that has one."""
    return dict(zip(_table()["mouse_symbol"].tolist(), _table()["human_symbol"].tolist(), strict=True))


@cache
def _by_identifier() -> dict[str, str]:
    symbols = _table()["mouse_symbol"].tolist()
    return {symbol.upper(): symbol for symbol in symbols} | dict(
        zip(_table()["mouse_ensembl"].tolist(), symbols, strict=True)
    )


def mouse_symbols(identifiers: Iterable[str]) -> list[str | None]:
    """Return the mouse symbol for each symbol or Ensembl id, or None for a gene with no human orthologue."""
    known = _by_identifier()
    keys = (match[0] if (match := _ENSEMBL.match(name)) else name.strip().upper() for name in identifiers)
    return [known.get(key) if key else None for key in keys]


def as_human(names: Collection[str]) -> list[str]:
    """Return the names with each mouse symbol replaced by its orthologue's, unless that is among them too."""
    known, given = orthologues(), set(names)
    return [name if (human := known.get(name, name)) in given else human for name in names]


def are_mouse_genes(identifiers: Sequence[str], human: Collection[str]) -> bool:
    """Tell whether more of these are written as mouse genes than as the `human` symbols."""
    some = identifiers[:: 1 + len(identifiers) // _IDS_TO_INSPECT]
    if not any(name[1:] != name[1:].upper() or _ENSEMBL.match(name) for name in some):
        return False
    known = orthologues()
    as_mouse = sum((name in known and name not in human) or bool(_ENSEMBL.match(name)) for name in some)
    if as_mouse <= sum(
        (name in human and name not in known) or name.startswith("ENSG") for name in some
    ) or 10 * as_mouse < len(some):
        return False
    # Human symbols that lost their capitals show themselves where the species' names differ, as Tp53 beside Trp53.
    renamed = {symbol for name, symbol in known.items() if name.upper() != symbol}
    only_mouse = sum(known.get(name) in renamed or bool(_ENSEMBL.match(name)) for name in some)
    return only_mouse >= sum(name.upper() in renamed and name not in known for name in some)
