"""Workbooks and Parquet files, within the limits on size."""

import csv
import io
import zipfile
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet
from python_calamine import CalamineSheet, CalamineWorkbook

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import check_memory, check_shape, check_size

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# Memory for each value of a Parquet file, and for each unpacked byte of a workbook.
_PARQUET_BYTES, _WORKBOOK_BYTES = 24, 4


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a Parquet file with its index, if it has one of its own, as the first column."""
    shape = pyarrow.parquet.read_metadata(path)
    check_size(sum(shape.row_group(group).total_byte_size for group in range(shape.num_row_groups)), path, "unpacks to")
    check_shape(shape.num_rows, shape.num_columns, path)
    check_memory(_PARQUET_BYTES * shape.num_rows * shape.num_columns, f"reading {path.name}")
    try:
        table = pd.read_parquet(path)
    except KeyError, TypeError:
        raise InputError(f"The description of the columns in {path.name} is damaged. Save the file again.") from None
    return table.reset_index(drop=isinstance(table.index, pd.RangeIndex), allow_duplicates=True)


def table_sheets(path: Path) -> dict[str, CalamineSheet]:
    """Return the sheets that hold a table or, where none does, the first."""
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    check_size(size, path, "unpacks to")
    check_memory(_WORKBOOK_BYTES * size, f"reading {path.name}")
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
        merges = path.suffix.lower() != ".ods"
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=merges) for name in workbook.sheet_names}
    tables = {name: sheet for name, sheet in sheets.items() if sheet.width > 1 and sheet.height > 1}
    return tables or dict(list(sheets.items())[:1])


def workbook_text(path: Path) -> str:
    """Return a workbook's one table as tab-separated text."""
    if len(sheets := table_sheets(path)) > 1:
        raise InputError(f"{path.name} has tables on the sheets {', '.join(sheets)}. Save the one you mean on its own.")
    return "".join(sheet_text(sheet, path) for sheet in sheets.values())


def sheet_text(sheet: CalamineSheet, path: Path) -> str:
    text, cells = io.StringIO(), _cells(sheet)
    _refuse_dates_among_numbers(cells, sheet.start or (0, 0), path)
    # Every number in a sheet is a float, ids too.
    rows = ([int(c) if isinstance(c, float) and c.is_integer() else c for c in row] for row in cells)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _refuse_dates_among_numbers(rows: list[list[Any]], start: tuple[int, int], path: Path) -> None:
    """Name the cell. It may be a count that is shown as a date, or a decimal such as 1.5 that was turned into one."""

    def are_numbers(cells: list[Any]) -> bool:
        return 2 * sum(isinstance(cell, float) for cell in cells) > len(cells)

    dated = (
        (down, across) for down, row in enumerate(rows) for across, cell in enumerate(row) if isinstance(cell, date)
    )
    checked = set()
    for down, across in dated:
        if across not in checked and are_numbers(rows[down][1:]):
            if are_numbers([row[across] for row in rows[1:]]):
                number, letters = start[1] + across + 1, ""
                while number:
                    number, rest = divmod(number - 1, 26)
                    letters = chr(ord("A") + rest) + letters
                raise InputError(
                    f"In {path.name}, the cell {letters}{start[0] + down + 1} is a date among numbers. Change its "
                    "format to Number, and check that it then shows the value that was meant."
                )
            checked.add(across)


def _cells(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell merged over several rows, such as a patient's id, holds for each of them."""
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            # A row with nothing of its own only makes a title or a header taller.
            for row in filter(any, rows[first - top + 1 : last - top + 1]):
                row[column - left] = rows[first - top][column - left]
    return rows
