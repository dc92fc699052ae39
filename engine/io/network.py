"""A network of the user's own, as an edge list."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from markerloom.engine.errors import InputError
from markerloom.engine.io.numbers import read_numbers
from markerloom.engine.io.text import read_table
from markerloom.engine.knowledge.genes import approved_symbols, possible_symbols
from markerloom.engine.knowledge.layers import Layer


def read_network(path: Path) -> Layer:
    """Read two columns of genes and, optionally, a third of positive weights."""
    table = read_table(path)
    if len(table.header) < 2:
        raise InputError(f"{path.name} needs two columns of genes, and may have a third of weights.")
    header, columns = table.header[:3], table.columns[:3]
    if all(map(possible_symbols, header[:2])):
        # A first row that names two genes is an edge, not a header.
        columns = [pa.chunked_array([[name], *column.chunks]) for name, column in zip(header, columns, strict=True)]
    table = replace(table, header=["gene_a", "gene_b", "weight"][: len(header)], columns=columns)
    edges = table.frame()
    typed = pd.concat([edges["gene_a"], edges["gene_b"]]).unique()
    names = {name: symbol or name for name, symbol in zip(typed, approved_symbols(typed), strict=True)}
    edges = edges.assign(gene_a=edges["gene_a"].map(names), gene_b=edges["gene_b"].map(names))
    if "weight" in edges:
        edges["weight"] = read_numbers(table, first_column=2)[0][:, 0]
        if len(bad := edges[~(edges["weight"] > 0)]):
            gene_a, gene_b, weight = bad.iloc[0]
            raise InputError(f"{path.name} gives {gene_a} and {gene_b} the weight {weight}. Weights must be positive.")
    return Layer.from_table(edges)
