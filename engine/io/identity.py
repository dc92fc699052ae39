"""Which gene each feature measures."""

from pathlib import Path

import pandas as pd

from markerloom.engine.errors import InputError, quoted
from markerloom.engine.io.text import MISSING, read_table
from markerloom.engine.knowledge.genes import approved_symbols, possible_symbols
from markerloom.engine.knowledge.paths import BUNDLE


def identify_genes(features: pd.Index, platform: Path | None) -> tuple[pd.Series, list[str]]:
    """Each feature's approved symbol, and the repairs made."""
    repairs = []
    if platform is None and (platform := _recognise_platform(features)):
        repairs.append(f"Recognised the probes of the {platform.stem} array and mapped them to genes.")
    typed = pd.Series(features, index=features)
    if platform is not None:
        probe_map = _read_probe_map(platform)
        typed = typed.map(probe_map)
        if typed.isna().all():
            raise InputError(
                f"{platform.name} maps none of the features. It has {quoted(probe_map.index, 3)}; "
                f"the expression file has {quoted(features, 3)}. Give the probe map of this array."
            )
    genes = pd.Series(approved_symbols(typed.fillna("").tolist()), index=features, dtype="str", name="gene")

    renamed = genes.notna() & (genes != typed)
    if renamed.any():
        changes = dict.fromkeys(typed[renamed] + " → " + genes[renamed])
        repairs.append(f"Replaced identifiers by approved symbols: {quoted(changes)}.")
    contested = {name: found for name in typed[genes.isna()].dropna() if (found := possible_symbols(name))}
    if contested:
        claims = [f"{name} ({' or '.join(found)})" for name, found in contested.items()]
        repairs.append(f"Left as typed, because several genes have an equal claim: {quoted(claims)}.")
    if unknown := int(genes.isna().sum()):
        repairs.append(f"{unknown:,} of {len(genes):,} features have no known gene. They stay in, under their own ids.")
    return genes, repairs


def _read_probe_map(path: Path) -> pd.Series:
    table = read_table(path).frame()
    if table.shape[1] < 2:
        raise InputError(f"{path.name} needs two columns: the probe, then the gene symbol.")
    symbol = next((i for i, name in enumerate(table.columns) if i and "symbol" in name.casefold()), 1)
    pairs = table.iloc[:, [0, symbol]].set_axis(["probe", "symbol"], axis="columns")
    pairs = pairs[~pairs["symbol"].isin(MISSING)].drop_duplicates()
    # A probe listed under two genes measures neither for certain.
    return pairs.drop_duplicates("probe", keep=False).set_index("probe")["symbol"]


def _recognise_platform(features: pd.Index) -> Path | None:
    for path in sorted((BUNDLE / "platforms").glob("*.tsv")):
        if features.isin(_read_probe_map(path).index).mean() > 0.5:
            return path
    return None
