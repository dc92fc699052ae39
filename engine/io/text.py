"""Opening a file as text, whether it is plain, gzipped, a workbook or Parquet."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import check_memory, check_shape, check_size, memory_errors
from markerloom.engine.io.bounded import BUFFER_BYTES, Bounded

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Memory for each value of a Parquet file, and for each unpacked byte of a workbook.
_PARQUET_BYTES, _WORKBOOK_BYTES = 24, 4


@contextmanager
def read_errors(path: Path) -> Iterator[None]:
    try:
        with memory_errors(f"reading {path.name}"):
            yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file at {path}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path.name} holds bytes that are not text. Save it in UTF-8.") from None
    except (
        OSError,
        EOFError,
        ValueError,
        zlib.error,
        csv.Error,
        CalamineError,
        pa.ArrowException,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(
            f"{path} cannot be read: {str(getattr(error, 'strerror', None) or error).rstrip('.')}."
        ) from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """A stream, so that a large file is never held whole. Workbooks and Parquet arrive as tab-separated text."""
    with read_errors(path):
        if path.suffix.lower() in WORKBOOKS:
            yield _workbook_text(path)
        elif path.suffix.lower() == ".parquet":
            yield io.StringIO(read_parquet(path).to_csv(sep="\t", index=False, lineterminator="\n"))
        else:
            with path.open("rb") as file:
                stream = io.BufferedReader(Bounded(file, path), BUFFER_BYTES)
                head = stream.peek()
                # A character cut in two at the end of the sample would rule out UTF-8.
                head = head.rstrip(bytes(range(128, 256))) if len(head) == BUFFER_BYTES else head
                match = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=1).best()
                if match is None or "\0" in str(match):
                    raise InputError(f"{path.name} is not a text file. Save it as CSV or tab-separated text, in UTF-8.")
                yield io.TextIOWrapper(stream, "utf_8_sig" if match.encoding == "utf_8" else match.encoding)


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


def _workbook_text(path: Path) -> io.StringIO:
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
    if len(tables) > 1:
        raise InputError(f"{path.name} has tables on the sheets {', '.join(tables)}. Save the one you mean on its own.")
    text = io.StringIO()
    for sheet in list((tables or sheets).values())[:1]:
        # Every number in a sheet is a float, ids too.
        rows = ([int(c) if isinstance(c, float) and c.is_integer() else c for c in row] for row in _cells(sheet))
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    text.seek(0)
    return text


def _cells(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell merged over several rows, such as a patient's id, holds for each of them."""
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            # A row with nothing of its own only makes a title or a header taller.
            for row in filter(any, rows[first - top + 1 : last - top + 1]):
                row[column - left] = rows[first - top][column - left]
    return rows
