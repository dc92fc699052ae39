"""Gene set libraries in GMT, and plain lists of genes."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.samples import numbered
from markerloom.engine.io.table import find_table
from markerloom.engine.io.text import open_text
from markerloom.engine.knowledge.gene_sets import LIBRARIES
from markerloom.engine.knowledge.genes import column_symbols
from markerloom.engine.knowledge.mouse import as_human


def read_libraries(files: Iterable[str]) -> dict[str, dict[str, list[str]]]:
    """Read the user's libraries, each under a title that no other has, bundled or not."""
    bundled = {library.title.casefold() for library in LIBRARIES}

    def title(path: Path) -> str:
        stem = re.sub(r"(?i)(?<=.)(\.(gmt|txt|tsv))?(\.gz)?$", "", path.name)
        return f"{stem} (yours)" if stem.casefold() in bundled else stem

    return {name: read_gene_sets(Path(file)) for name, file in library_files(files, title).items()}


def library_files(files: Iterable[str], name_of: Callable[[Path], str] = lambda path: path.name) -> dict[str, str]:
    """Give each file a name of its own. Where two would share one, their folders tell them apart."""
    paths = list(dict.fromkeys(map(Path, files)))
    short = [name_of(path) for path in paths]
    names = [
        name if short.count(name) == 1 else f"{path.parent.name}/{name}"
        for name, path in zip(short, paths, strict=True)
    ]
    return dict(zip(numbered(names), map(str, paths), strict=True))


def read_gene_sets(path: Path) -> dict[str, list[str]]:
    """Each line is a name, a description and the genes. Enrichr may put a weight after a gene's comma."""
    with open_text(path) as file:
        rows = [line.rstrip("\n").split("\t") for line in file]
    # Two sets may share a name, but a line that is only repeated adds nothing.
    listed = dict.fromkeys(
        (row[0].strip(), *(cell.partition(",")[0].strip() for cell in row[2:])) for row in rows if any(row[2:])
    )
    sets = dict(zip(numbered(row[0] for row in listed), (row[1:] for row in listed), strict=True))
    typed = sorted({gene for genes in sets.values() for gene in genes})
    symbols = dict(zip(typed, as_human([symbol or "" for symbol in column_symbols(typed)]), strict=True))
    if not any(symbols.values()):
        raise InputError(
            f"{path.name} holds no sets of human or mouse genes. A line is a name, a description and genes, with tabs."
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
        len(rows) > 1 and len(cells) > 1.5 * len(rows) and 2 * sum(map(bool, column_symbols(cells))) <= len(cells)
    )
    if is_table:
        table = find_table(path)
        cells = [table.header[0], *table.frame([0]).iloc[:, 0]]
    symbols = column_symbols(cells)
    return list(dict.fromkeys(symbol or cell for symbol, cell in zip(symbols, cells, strict=True)))
