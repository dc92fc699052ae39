"""Numbers from cells of text, whichever decimal mark they use."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerloom.engine.arrays import Floats
from markerloom.engine.errors import InputError
from markerloom.engine.io.text import MISSING, TextTable

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_GROUPED_BY_COMMAS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"


def read_numbers(table: TextTable, first_column: int = 1) -> tuple[Floats, list[str]]:
    """Rows by columns from `first_column` on, with the repairs made. The first column names a row in errors."""
    missing = pa.array(MISSING)
    columns = [pc.if_else(pc.is_in(column, missing), None, column) for column in table.columns[first_column:]]
    repairs: list[str] = []
    try:
        values = _cast(columns)
    except pa.ArrowInvalid:
        columns, repairs = _without_commas(table, columns)
        try:
            values = _cast(columns)
        except pa.ArrowInvalid:
            values = None
    if values is None or np.isinf(values).any():
        raise _first_bad_cell(table, columns, first_column)
    return values, repairs


def _cast(columns: list[pa.ChunkedArray]) -> Floats:
    return np.stack([pc.cast(column, pa.float32()).to_numpy() for column in columns]).T


def _without_commas(table: TextTable, columns: list[pa.ChunkedArray]) -> tuple[list[pa.ChunkedArray], list[str]]:
    cells = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
    with_comma = cells.filter(pc.match_substring_regex(cells, r"^[-+]?[\d.]*,[\d.,eE+-]+$"))
    if not len(with_comma):
        return columns, []
    has_points = pc.any(pc.match_substring_regex(cells, r"^[-+]?[\d,]*\.\d")).as_py()
    could_group = pc.match_substring_regex(with_comma, _GROUPED_BY_COMMAS)
    if not pc.all(could_group).as_py():
        if has_points:
            raise InputError(
                f"{table.path.name} has numbers with points and numbers with commas, such as "
                f"'{with_comma.filter(pc.invert(could_group))[0]}'. Save it with one decimal mark and no grouping."
            )
        return [pc.replace_substring(column, ",", ".") for column in columns], ["Read commas as decimal marks."]
    # With decimal commas nearly every cell has one; with grouped thousands the small numbers have none.
    if not has_points and len(with_comma) > 0.85 * (len(cells) - cells.null_count):
        raise InputError(
            f"In {table.path.name}, the comma in '{with_comma[0]}' could mark decimals or thousands. "
            "Save the file with decimal points and no grouping."
        )
    return [pc.replace_substring(column, ",", "") for column in columns], ["Read commas as thousands separators."]


def _first_bad_cell(table: TextTable, columns: list[pa.ChunkedArray], first_column: int) -> InputError:
    for index, column in enumerate(columns, first_column):
        for row, cell in enumerate(column.to_pylist()):
            if cell is not None and not (_NUMBER.fullmatch(cell) and abs(float(cell)) < 1e38):
                return InputError(
                    f"{table.path.name} has '{table.columns[index][row]}' for {table.columns[0][row]} in column "
                    f"'{table.header[index]}', where a number is needed. Correct the cell or leave it empty."
                )
    return InputError(f"{table.path.name} holds cells that are not numbers.")
