"""Networks of the user's own: STRING, GeneMANIA, BioGRID, SIF and plain edge lists."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.matrix import is_text
from markerloom.engine.io.numbers import find_marks
from markerloom.engine.io.table import Table, find_table
from markerloom.engine.io.text import open_text
from markerloom.engine.knowledge.genes import approved_symbols, possible_symbols, species_of
from markerloom.engine.knowledge.layers import OWN_LAYER, Layer
from markerloom.engine.knowledge.mouse import MOUSE, as_human, mouse_symbols, orthologues

GENEMANIA_INDEX, GENEMANIA_NAMES = "networks.txt", "identifier_mappings.txt"
_HUMAN = "9606"
_WEIGHTS = ("combined_score", "weight")
_KINDS = ("network group", "type", "experimental system type")
_RELATIONS = (*_KINDS, "interaction", "interaction type", "interaction_type", "relation")
_BIOGRID_GENES = ["official symbol interactor a", "official symbol interactor b"]


def read_network(path: Path) -> dict[str, Layer]:
    """One layer for each kind of relation, by name."""
    if path.is_dir():
        edges = _genemania_folder(path)
    else:
        edges = _sif(path) if ".sif" in map(str.lower, path.suffixes) else _edge_list(find_table(path))
    if edges.empty:
        raise InputError(f"{path.name} holds no links between human genes.")
    folder, first = path if path.is_dir() else path.parent, edges["gene_a"].iloc[0]
    names = _string_names(folder, path) if first.startswith(f"{_HUMAN}.") else _genemania_names(folder)
    kinds = edges.groupby("kind", sort=False) if "kind" in edges else [("", edges)]
    return {f"{OWN_LAYER}: {kind}" if kind else OWN_LAYER: _layer(part, names) for kind, part in kinds}


def _layer(edges: pd.DataFrame, names: Mapping[str, str]) -> Layer:
    def as_symbols(identifiers: list[str]) -> list[str]:
        typed = [names.get(name, name) for name in identifiers]
        symbols = (
            mouse_symbols(typed) if species_of(typed) == MOUSE else approved_symbols(typed, numbers_are_entrez=True)
        )
        return as_human([symbol or name for symbol, name in zip(symbols, typed, strict=True)])

    return Layer.from_table(edges, as_symbols)


def _edge_list(table: Table) -> pd.DataFrame:
    if all(
        (possible_symbols(name) or name in orthologues()) and name.casefold() not in _RELATIONS
        for name in table.header[:2]
    ):
        # A first row that names two genes is a link, not a header.
        table = table.without_header([f"column {number + 1}" for number in range(len(table.header))])
    header = [name.casefold() for name in table.header]
    if set(_BIOGRID_GENES) <= set(header):
        return _biogrid(table, header)
    cells = list(zip(*table.first_rows, strict=True)) or [()] * len(header)
    others = [position for position, name in enumerate(header) if name not in (*_RELATIONS, *_WEIGHTS)]
    numeric = [position for position in others if not is_text(cells[position])]
    # Whole numbers may be Entrez ids, but a column with decimals is a weight wherever it stands.
    ends = [p for p in others if p not in numeric or all(map(str.isdecimal, cells[p]))][:2]
    if len(ends) < 2:
        raise InputError(f"{table.path.name} needs two columns of genes, and may have a third of weights.")
    columns = {"gene_a": ends[0], "gene_b": ends[1]}
    if weights_at := [position for position in numeric if position < 3 and position not in ends]:
        columns["weight"] = weights_at[0]
    for position, name in enumerate(header):
        if name in _WEIGHTS or name in _KINDS:
            columns["weight" if name in _WEIGHTS else "kind"] = position
    # GeneMANIA's exports go on below the links, with narrower tables.
    table = replace(table, ignores_other_rows=header[:3] == ["gene 1", "gene 2", "weight"])
    edges = table.frame(list(columns.values())).set_axis(list(columns), axis="columns")
    edges = edges[(edges["gene_a"] != "") & (edges["gene_b"] != "")]
    if "weight" in edges:
        marks = find_marks([row[columns["weight"]] for row in table.first_rows], table.path)
        weights, _ = marks.numbers(pa.chunked_array(pa.array(edges["weight"])).combine_chunks())
        if not (weights > 0).all():
            gene_a, gene_b, weight = edges.iloc[np.argmin(weights > 0)][["gene_a", "gene_b", "weight"]]
            raise InputError(
                f"{table.path.name} gives {gene_a} and {gene_b} the weight '{weight}'. Weights must be above 0."
            )
        edges["weight"] = weights
    return edges


def _biogrid(table: Table, header: list[str]) -> pd.DataFrame:
    if _KINDS[2] not in header:
        raise InputError(f"{table.path.name} lacks BioGRID's column 'Experimental System Type'. Keep it in the file.")
    organisms = [index for index, name in enumerate(header) if name.startswith(("organism id", "organism interactor"))]
    cells = table.frame([*map(header.index, [*_BIOGRID_GENES, _KINDS[2]]), *organisms])
    return (
        cells[(cells.iloc[:, 3:] == _HUMAN).all(axis="columns")]
        .iloc[:, :3]
        .set_axis(["gene_a", "gene_b", "kind"], axis="columns")
    )


def _sif(path: Path) -> pd.DataFrame:
    """Each line is a gene, a kind of relation, and any number of partners."""
    with open_text(path) as file:
        rows = [line.strip().split("\t" if "\t" in line else None) for line in file]
    return pd.DataFrame([(row[0], partner) for row in rows for partner in row[2:]], columns=["gene_a", "gene_b"])


def _genemania_folder(folder: Path) -> pd.DataFrame:
    if not (folder / GENEMANIA_INDEX).exists():
        raise InputError(f"{folder} is a folder without GeneMANIA's {GENEMANIA_INDEX}. Give a network's file.")
    index = find_table(folder / GENEMANIA_INDEX).frame([0, 1])
    present = {file.name: file for file in folder.iterdir()}
    parts = [
        _edge_list(find_table(present[name])).assign(kind=group.capitalize())
        for name, group in index.itertuples(index=False, name=None)
        if name in present
    ]
    return pd.concat(parts) if parts else pd.DataFrame()


def _string_names(folder: Path, links: Path) -> dict[str, str]:
    info = sorted(folder.glob("*protein.info*"))
    if not info:
        raise InputError(
            f"{links.name} names proteins, not genes. Put STRING's 9606.protein.info file in the same folder."
        )
    return dict(find_table(info[-1]).frame([0, 1]).itertuples(index=False, name=None))


def _genemania_names(folder: Path) -> dict[str, str]:
    if not (folder / GENEMANIA_NAMES).exists():
        return {}
    rows = find_table(folder / GENEMANIA_NAMES).frame([0, 1, 2]).itertuples(index=False, name=None)
    return {identifier: name for identifier, name, source in rows if source == "Gene Name"}
