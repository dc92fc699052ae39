"""Delimited text files, as cells of text."""

import csv
import gzip
import io
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from markerloom.engine.errors import InputError

MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A"]
_SEPARATORS = "\t;,"
_LINES_TO_INSPECT = 60


@dataclass(frozen=True)
class TextTable:
    """A header and one column of trimmed text for each of its names."""

    path: Path
    header: list[str]
    columns: list[pa.ChunkedArray]

    def frame(self) -> pd.DataFrame:
        cells = pa.table(self.columns, names=[str(index) for index in range(len(self.header))]).to_pandas()
        return cells.set_axis(self.header, axis="columns")


def read_table(path: Path) -> TextTable:
    """Read a table separated by tabs, semicolons or commas, skipping titles and empty rows and columns."""
    text = _read_text(path)
    lines = list(islice(io.StringIO(text, newline=None), _LINES_TO_INSPECT))
    separator = _find_separator(path, lines)
    header, skipped, width = _find_header(path, lines, separator)

    def ragged(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.strip(f'{separator} "') else "skip"

    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped, block_size=1 << 24),
            pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=ragged, newlines_in_values='"' in text),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{path.name} has a row that does not fit its header. {str(error)[:200]}") from None
    return _without_blanks(path, header, [pc.utf8_trim_whitespace(column) for column in table.columns])


def _read_text(path: Path) -> str:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"There is no file at {path}. Check the path.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path.name} is not a text file. Save it as CSV or tab-separated text, in UTF-8.")
    return str(text)


def _widths(lines: list[str], separator: str) -> Counter[int]:
    return Counter(len(row) for row in csv.reader(lines, delimiter=separator) if any(map(str.strip, row)))


def _find_separator(path: Path, lines: list[str]) -> str:
    """The first separator that splits most lines; commas come last because they also mark decimals."""
    for separator in _SEPARATORS:
        try:
            widths = _widths(lines, separator)
        except csv.Error:
            continue
        if widths.total() - widths[1] > widths[1]:
            return separator
    raise InputError(f"{path.name} holds no table. It needs columns separated by tabs, commas or semicolons.")


def _find_header(path: Path, lines: list[str], separator: str) -> tuple[list[str], int, int]:
    """The header, the number of lines up to its end, and the table's width."""
    widths = _widths(lines, separator)
    width = max(widths.keys() - {1}, key=lambda candidate: (widths[candidate], candidate))
    rows = list(csv.reader(lines, delimiter=separator))
    fullest = max(sum(map(bool, row)) for row in rows)
    reader = csv.reader(lines, delimiter=separator)
    for row in reader:
        cells = [cell.strip() for cell in row]
        filled = sum(map(bool, cells))
        has_blank_corner = len(cells) == width and not cells[0]
        if (filled >= max(2, fullest / 2) or (filled == 1 and fullest == 2 and has_blank_corner)) and (
            len(cells) >= width - 1
        ):
            if any(cells[width:]):
                raise InputError(f"The header of {path.name} has {len(cells)} columns, but its rows have {width}.")
            # R leaves out the name of the first column.
            return [""] * (width - len(cells)) + cells[:width], reader.line_num, width
    raise InputError(f"{path.name} has no header row. Its first row should name the columns.")


def _without_blanks(path: Path, header: list[str], columns: list[pa.ChunkedArray]) -> TextTable:
    kept = [i for i, column in enumerate(columns) if header[i] or pc.any(pc.not_equal(column, "")).as_py()]
    filled = pc.not_equal(columns[kept[0]], "")
    if not pc.all(filled).as_py():
        for index in kept[1:]:
            filled = pc.or_(filled, pc.not_equal(columns[index], ""))
        columns = [column.filter(filled) for column in columns]
    if not len(columns[0]):
        raise InputError(f"{path.name} has a header but no rows.")
    return TextTable(path, [header[index] for index in kept], [columns[index] for index in kept])
