"""Which gene each feature measures."""

import re
from functools import cache
from pathlib import Path

import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.io.table import MISSING, find_table
from markerloom.engine.knowledge.genes import ENTREZ_HEADING, column_symbols, possible_symbols
from markerloom.engine.knowledge.paths import BUNDLE

_SYMBOL_COLUMN = re.compile(r"(?!unigene).*(symbol|hugo|hgnc(?!.?id)|gene[ _.]?name)|genes?$|.*ensembl", re.IGNORECASE)


def identify_genes(features: pd.DataFrame, platform: Path | None, repairs: list[str]) -> pd.Series:
    """Each feature's approved symbol: by the probe map, else by its id, else by the columns that describe it."""
    ids = features.index
    typed = pd.Series(ids, dtype="str")
    genes = _resolve(typed, str(ids.name))
    if platform is None and genes.count() < len(genes) / 2 and (platform := _recognise_platform(ids)):
        repairs.append(f"Recognised the probes of the {platform.stem} array and mapped them to genes.")
    if platform is not None:
        probe_map = read_probe_map(platform)
        if not ids.isin(probe_map.index).any():
            raise InputError(
                f"{platform.name} maps none of the features. It has {quoted(probe_map.index, 3)}; "
                f"the expression file has {quoted(ids, 3)}. Give the probe map of this array."
            )
        typed = typed.map(probe_map)
        genes = _resolve(typed, str(probe_map.name))
    renamed = genes.notna() & (genes != typed)
    if renamed.any():
        changes = dict.fromkeys((typed[renamed] + " → " + genes[renamed]).tolist())
        repairs.append(f"Replaced identifiers by approved symbols: {quoted(changes)}.")
    for name, column in features.reset_index(drop=True).items():
        if genes.isna().any() and (_SYMBOL_COLUMN.match(name) or ENTREZ_HEADING.match(name)):
            found = _resolve(column[genes.isna()], name).dropna()
            if len(found):
                repairs.append(f"Took the genes of {len(found):,} features from the column '{name}'.")
                genes = genes.fillna(found)

    contested = {name: found for name in typed[genes.isna()].dropna() if (found := possible_symbols(name))}
    if contested:
        claims = [f"{name} ({' or '.join(found)})" for name, found in contested.items()]
        repairs.append(f"Left as typed, because several genes have an equal claim: {quoted(claims)}.")
    if unknown := int(genes.isna().sum()):
        repairs.append(f"{unknown:,} of {len(genes):,} features have no known gene. They stay in, under their own ids.")
    return genes.rename("gene")


def _resolve(typed: pd.Series, heading: str) -> pd.Series:
    return pd.Series(column_symbols(typed.fillna("").tolist(), heading), typed.index, dtype="str")


def read_probe_map(path: Path) -> pd.Series:
    """Probe to gene, from two columns or from a GEO platform file. The series is named for the genes' column."""
    table = find_table(path)
    names = table.header
    named = [
        i
        for pattern in (_SYMBOL_COLUMN, re.compile("gene_assignment"), ENTREZ_HEADING)
        for i in range(1, len(names))
        if pattern.match(names[i])
    ]
    if not named and _SYMBOL_COLUMN.match(names[0]) and len(names) == 2:
        named = [0]
    if not named and len(names) > 2:
        raise InputError(f"{path.name} has no column of gene symbols. Its columns are {quoted(names, 8)}.")
    column = named[0] if named else 1
    if not named and possible_symbols(names[1]):
        table = table.without_header(["probe", "symbol"])
    pairs = table.frame([0 if column else 1, column]).set_axis(["probe", "gene"], axis="columns")
    if names[column] == "gene_assignment":
        # Affymetrix lists "transcript // symbol // ..." for each transcript, joined by "///".
        pairs["gene"] = ["///".join(re.findall(r"(?:^|///)[^/]*// *([^ /]+)", cell)) for cell in pairs["gene"]]
    pairs = pairs[~pairs["gene"].isin([*MISSING, "---"])].drop_duplicates()
    # A probe listed under two genes measures neither for certain.
    return pairs.drop_duplicates("probe", keep=False).set_index("probe")["gene"].rename(names[column])


@cache
def _bundled_probes() -> dict[Path, pd.Index]:
    return {path: read_probe_map(path).index for path in sorted((BUNDLE / "platforms").glob("*.tsv*"))}


def _recognise_platform(ids: pd.Index) -> Path | None:
    shares = {path: ids.isin(probes).mean() for path, probes in _bundled_probes().items()}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > 1 / 3 else None
