"""Gene set libraries in GMT, and plain lists of genes."""

import re
from pathlib import Path

from markerloom.engine.errors import InputError
from markerloom.engine.io.table import find_table
from markerloom.engine.io.text import open_text
from markerloom.engine.knowledge.genes import approved_symbols, column_symbols


def read_gene_sets(path: Path) -> dict[str, list[str]]:
    """Each line is a name, a description and the genes. Enrichr may put a weight after a gene's comma."""
    with open_text(path) as file:
        rows = [line.rstrip("\n").split("\t") for line in file]
    sets = {row[0].strip(): [cell.partition(",")[0].strip() for cell in row[2:]] for row in rows if any(row[2:])}
    typed = list({gene for genes in sets.values() for gene in genes})
    symbols = dict(zip(typed, column_symbols(typed), strict=True))
    if not any(symbols.values()):
        raise InputError(
            f"{path.name} holds no sets of human genes. A line is a name, a description and genes, with tabs."
        )
    return {name: list(dict.fromkeys(filter(None, map(symbols.get, genes)))) for name, genes in sets.items()}


def read_gene_list(path: Path) -> list[str]:
    """Genes separated by lines, commas or spaces, or the first column of a table such as the Cancer Gene Census."""
    with open_text(path) as file:
        rows = [re.split(r'[\s,;"]+', line.strip(' \n"')) for line in file if line.strip() and line[0] != "#"]
    cells = [cell for row in rows for cell in row if cell]
    if not cells:
        raise InputError(f"{path.name} holds no genes.")
    is_table = (
        len(rows) > 1 and len(cells) > 1.5 * len(rows) and 2 * sum(map(bool, approved_symbols(cells))) <= len(cells)
    )
    if is_table:
        table = find_table(path)
        cells = [table.header[0], *table.frame([0]).iloc[:, 0]]
    symbols = column_symbols(cells)
    return list(dict.fromkeys(symbol or cell for symbol, cell in zip(symbols, cells, strict=True)))
