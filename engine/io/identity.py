"""Which gene each feature measures."""

from pathlib import Path

import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.io.probe_maps import NO_ARRAY, SYMBOL_COLUMN, bundled_arrays, read_probe_map, recognise_array
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.table import MISSING
from markerloom.engine.knowledge.genes import ENTREZ_HEADING, column_symbols, possible_symbols, species_of
from markerloom.engine.knowledge.mouse import HUMAN, MOUSE, orthologues


def identify_genes(features: pd.DataFrame, reading: Reading, repairs: list[str]) -> tuple[pd.Series, pd.Series | None]:
    """Return each feature's approved human symbol and, for a mouse, its own.

    A gene is found by the probe map, else by the feature's id, else by the columns that describe it.
    """
    typed, heading = _gene_ids(features.index, reading, repairs)
    described = {
        name: column
        for name, column in features.reset_index(drop=True).items()
        if SYMBOL_COLUMN.match(name) or ENTREZ_HEADING.match(name)
    }
    seen = {species_of(column.dropna().tolist()) for column in [typed, *described.values()]}
    species = reading.choose("species", [HUMAN, MOUSE], MOUSE if MOUSE in seen else HUMAN)
    genes = _resolve(typed, heading, species)
    renamed = genes.notna() & (genes != typed)
    if renamed.any():
        changes = dict.fromkeys((typed[renamed] + " → " + genes[renamed]).tolist())
        repairs.append(f"Replaced identifiers by approved symbols: {quoted(changes)}.")
    for name, column in described.items():
        if genes.isna().any() and len(found := _resolve(column[genes.isna()], name, species).dropna()):
            repairs.append(f"Took the genes of {len(found):,} features from the column '{name}'.")
            genes = genes.fillna(found)
    if species == MOUSE:
        repairs.append(
            f"Read the genes as a mouse's. They keep their names, and {genes.count():,} of {len(genes):,} reach the "
            "networks and pathways through their human orthologues."
        )
        symbols = (column for name, column in described.items() if SYMBOL_COLUMN.match(name))
        spelt = next(symbols, typed.where(typed != pd.Series(features.index)))
        return genes.map(orthologues()).astype("str").rename("gene"), genes.fillna(
            spelt.mask(spelt.isin(MISSING))
        ).rename("gene")

    contested = {name: found for name in typed[genes.isna()].dropna() if (found := possible_symbols(name))}
    if contested:
        claims = [f"{name} ({' or '.join(found)})" for name, found in contested.items()]
        repairs.append(f"Left as typed, because several genes have an equal claim: {quoted(claims)}.")
    if unknown := int(genes.isna().sum()):
        repairs.append(f"{unknown:,} of {len(genes):,} features have no known gene. They stay in, under their own ids.")
    return genes.rename("gene"), None


def _gene_ids(ids: pd.Index, reading: Reading, repairs: list[str]) -> tuple[pd.Series, str]:
    """Return what the probe map, or else the file, calls each feature's gene, and that column's heading."""
    typed = pd.Series(ids, dtype="str")
    if (platform := reading.platform or _bundled_map(ids, reading, repairs)) is None:
        return typed, str(ids.name)
    probe_map = read_probe_map(platform)
    if not ids.isin(probe_map.index).any():
        advice = "Give the probe map of this array" if reading.platform else "Choose another with --array"
        raise InputError(
            f"{platform.name} maps none of the features. It has {quoted(probe_map.index, 3)}; "
            f"the expression file has {quoted(ids, 3)}. {advice}."
        )
    return typed.map(probe_map), str(probe_map.name)


def _bundled_map(ids: pd.Index, reading: Reading, repairs: list[str]) -> Path | None:
    some = ids[:: 1 + len(ids) // 1000].tolist()
    are_genes = 2 * sum(map(bool, column_symbols(some, str(ids.name)))) >= len(some)
    found = None if are_genes or reading.choices.array else recognise_array(ids)
    array = reading.choose("array", [NO_ARRAY, *bundled_arrays()], found or NO_ARRAY)
    if array != NO_ARRAY:
        how = "Recognised the probes of" if found else "Took the probes for those of"
        repairs.append(f"{how} the {array} array and mapped them to genes.")
    return bundled_arrays().get(array)


def _resolve(typed: pd.Series, heading: str, species: str) -> pd.Series:
    return pd.Series(column_symbols(typed.fillna("").tolist(), heading, species), typed.index, dtype="str")
