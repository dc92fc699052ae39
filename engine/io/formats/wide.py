"""Any table with a row for each gene and a column for each sample, or the other way round."""

import re
from dataclasses import replace
from itertools import takewhile

import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.formats.columns import NO_IDS, id_column, value_columns
from markerloom.engine.io.matrix import Matrix, is_text, read_matrix
from markerloom.engine.io.numbers import NO_VALUE
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.table import Table
from markerloom.engine.knowledge.genes import possible_symbols

_MOST_LABEL_ROWS, _MOST_OFFERED = 9, 12


def read(source: Input, reading: Reading) -> Matrix:
    # Labels are often typed into the rows just under the header.
    labelled = len(list(takewhile(_is_label_row, source.table.first_rows[:-1])))
    labelled *= labelled <= _MOST_LABEL_ROWS
    table = source.table.after_rows(labelled)
    if not table.first_rows:
        raise InputError(f"{table.path.name} has a header but no rows.")
    names = [name or f"column {number}" for number, name in enumerate(table.header, 1)]
    offered = [names[0], *(name for name, cells in zip(names, table.first_columns, strict=True) if is_text(cells))]
    found = id_column(table)
    offered = [
        *offered[:_MOST_OFFERED],
        *(name for name in names if name in (found, reading.choices.id_column)),
        NO_IDS,
    ]
    doubt = f"{table.path.name} has no column of gene or sample names. Its first one starts '{table.first_rows[0][0]}'."
    chosen = reading.choose("id_column", offered, found, doubt)
    ids = None if chosen == NO_IDS else names.index(chosen)
    matrix = read_matrix(table, value_columns(table, ids), ids)
    # nf-core's tables of transcripts name each one's gene.
    is_by_transcript = source.names[:2] in (["tx", "gene id"], ["transcript id", "gene id"]) and ids == 0
    return replace(with_notes(matrix, source.table, labelled), is_oriented=False, of_transcripts=is_by_transcript)


def _is_label_row(row: list[str]) -> bool:
    return (
        len(row) > 2
        and is_text(row[len(row) // 2 :])
        and all(is_text([cell]) for cell in row[1:] if cell)
        and not possible_symbols(row[0])
        and not all(re.fullmatch(NO_VALUE, cell) for cell in row[len(row) // 2 :])
    )


def with_notes(matrix: Matrix, table: Table, count: int) -> Matrix:
    """Return the matrix with the table's first `count` rows as annotations of its columns."""
    if not count:
        return matrix
    notes = pd.DataFrame({row[0]: row for row in table.first_rows[:count]}, table.header, dtype="str")
    return replace(matrix, columns=notes[~notes.index.duplicated()].loc[matrix.columns.index])


FORMAT = Format("table", "A plain table", lambda source: True, read)
