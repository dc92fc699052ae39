"""Which column of a table holds the ids, and which hold values."""

import re
from collections.abc import Iterable

from markerloom.engine.io.formats.base import plain_name
from markerloom.engine.io.matrix import ANNOTATION, is_text
from markerloom.engine.io.numbers import NO_VALUE, NUMBER_LIKE
from markerloom.engine.io.samples import ROW_NUMBER_COLUMN, SAMPLE_COLUMN
from markerloom.engine.io.table import MISSING, Table
from markerloom.engine.knowledge.genes import column_symbols

NO_IDS = "(row numbers)"


def id_column(table: Table) -> str | None:
    """Name the first column, unless it holds row numbers or measurements. Return None where none will do."""
    first, names = table.first_columns[0], [name.casefold() for name in table.header[:2]]
    plain = [plain_name(name) for name in table.header]
    if "name" in plain and not {"codeclass", "code class"}.isdisjoint(plain):
        return table.header[plain.index("name")]
    # Whole numbers may be ids, but not under a name like the next column's, as with S01 and S02, or under a gene's.
    is_like_next = len({re.sub(r"\d+", "0", name) for name in names}) == 1 and any(map(str.isdecimal, names[0]))
    symbols = column_symbols(table.header[:50])
    is_gene = symbols[0] == table.header[0].upper() and 2 * sum(map(bool, symbols)) > len(symbols)
    has_fractions = 2 * sum("." in cell or "," in cell for cell in first) >= len(first)
    if _numbers_rows(table) or (not is_text(first) and (has_fractions or is_like_next or is_gene)):
        for index, cells in enumerate(table.first_columns):
            is_named = SAMPLE_COLUMN.fullmatch(table.header[index]) and all(map(str.isdecimal, cells))
            if ((index == 1 and is_named) or is_text(cells)) and 2 * len(set(cells)) > len(cells) + 1:
                return table.header[index] or f"column {index + 1}"
        if not _numbers_rows(table) and any(first):
            return NO_IDS if is_gene else None
    return table.header[0] or "column 1"


def value_columns(table: Table, ids: int | None) -> list[int]:
    return [
        index
        for index, (name, cells) in enumerate(zip(table.header, table.first_columns, strict=True))
        if index != ids
        and not (ANNOTATION.fullmatch(name) or (index == 0 and _numbers_rows(table)))
        and (not is_text(cells[:15]) or (_are_numbers_or_gaps(cells) and _are_numbers_or_gaps(table.column(index))))
    ]


def _are_numbers_or_gaps(cells: Iterable[str]) -> bool:
    """Only a whole column tells a sample that starts with ND, for not determined, from a class named ND."""
    return all(
        cell in MISSING or NUMBER_LIKE.fullmatch(cell) or re.fullmatch(NO_VALUE, cell) for cell in map(str.strip, cells)
    )


def _numbers_rows(table: Table) -> bool:
    """Tell whether the first column counts the rows, as R, pandas and people write it."""
    cells = list(table.first_columns[0])
    is_count = any(cells == [str(number + start) for number in range(len(cells))] for start in (0, 1))
    return is_count and bool(ROW_NUMBER_COLUMN.fullmatch(table.header[0]))
