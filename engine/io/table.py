"""Finding the table in a text file, and reading its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.text import open_text

MISSING = ["", "NA", "N/A", "na", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "--", "-", "."]
# Commas come late because they also mark decimals, and spaces last because names hold them.
_SEPARATORS = "\t;,| "
_COMMENT = re.compile(r'"?([#!^]|sep=|```)')
_ROWS_TO_INSPECT, _CHARACTERS_TO_INSPECT = 200, 1 << 16
_BLOCK_CHARACTERS = 1 << 20

csv.field_size_limit(1 << 24)


@dataclass(frozen=True)
class Table:
    """A table's place in its file. `preamble` holds the rows above the header, and `first_rows` some below it."""

    path: Path
    separator: str
    preamble: list[list[str]]
    header: list[str]
    first_rows: list[list[str]]
    header_line: int
    body_line: int
    ignores_other_rows: bool = False

    @property
    def repairs(self) -> list[str]:
        titles = [row for row in self.preamble if any(row) and not _COMMENT.match(row[0])]
        skipped = [f"Skipped what stood above the header of {self.path.name}."] * bool(titles)
        return skipped + ["The first column had no name, and was taken for the ids."] * (not self.header[0])

    def without_header(self, names: list[str]) -> Table:
        """Return the table with its first row as data."""
        return replace(self, header=names, first_rows=[self.header, *self.first_rows], body_line=self.header_line)

    def after_rows(self, count: int) -> Table:
        return replace(self, first_rows=self.first_rows[count:], body_line=self.body_line + count)

    def blocks(self) -> Iterator[bytes]:
        """The body in pieces that end with a row."""
        with open_text(self.path) as file:
            for _ in islice(file, self.body_line):
                pass
            while block := file.read(_BLOCK_CHARACTERS):
                block += file.readline()
                while '"' in block and block.count('"') % 2 and (more := file.read(_BLOCK_CHARACTERS)):
                    block += more + file.readline()
                if not block.isspace():
                    yield (_single_spaces(block) if self.separator == " " else block).encode()

    def cells(self, block: bytes) -> pa.Array:
        """All cells as text, row after row.

        Regular rows are cut at their separators, which for a thousand columns is faster than a CSV parser.
        """
        data, width = np.frombuffer(block, np.uint8), len(self.header)
        is_end = data == ord("\n")
        ends = np.flatnonzero(is_end | (data == ord(self.separator))).astype(np.int32)
        if is_end[-1] and len(ends) == width * np.count_nonzero(is_end) and is_end[ends[width - 1 :: width]].all():
            offsets = np.r_[np.int32(0), ends - np.arange(len(ends), dtype=np.int32)]
            text = block.translate(None, f"{self.separator}\n".encode())
            cells = pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(text))
            return pc.replace_substring(pc.utf8_trim(cells, '"'), '""', '"') if b'"' in block else cells
        columns = self.parse(block).columns
        by_column = pa.concat_arrays([column.combine_chunks() for column in columns])
        return by_column.take(np.arange(len(by_column)).reshape(width, -1).T.ravel())

    def column(self, position: int) -> list[str]:
        """One column's cells, from the whole file."""
        return [cell for block in self.blocks() for cell in self.cells(block)[position :: len(self.header)].to_pylist()]

    def row(self, position: int) -> pa.Array:
        """One row's cells."""
        width = len(self.header)
        rows = (
            cells[at : at + width] for cells in map(self.cells, self.blocks()) for at in range(0, len(cells), width)
        )
        return next(islice(rows, position, None))

    def parse(self, block: bytes) -> pa.Table:
        """Text, in columns that are named by position."""
        names, ragged = [str(index) for index in range(len(self.header))], []

        def skip(row: pyarrow.csv.InvalidRow) -> str:
            # HTSeq's totals, such as __no_feature, may lack the cell for a gene's name.
            if row.text.strip(f'{self.separator} "') and not (_COMMENT.match(row.text) or row.text.startswith("__")):
                ragged.append(row)
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, invalid_row_handler=skip, newlines_in_values=b'"' in block
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        if ragged and not self.ignores_other_rows:
            raise InputError(
                f"{self.path.name} has a row of {ragged[0].actual_columns} cells where the others have {len(names)}. "
                f"It starts '{ragged[0].text[:40]}'."
            )
        return table

    def frame(self, columns: list[int] | None = None) -> pd.DataFrame:
        """Trimmed text, without blank rows or, unless `columns` are chosen, blank columns that have no name."""
        kept = list(range(len(self.header))) if columns is None else columns
        parts = [self.parse(block).select(kept) for block in self.blocks()]
        cells = pa.concat_tables(parts) if parts else pa.table({})
        frame = pa.table([pc.utf8_trim_whitespace(column) for column in cells.columns], cells.column_names).to_pandas()
        filled = frame != ""
        if not filled.any(axis=None):
            raise InputError(f"{self.path.name} has a header but no rows.")
        named = [columns is not None or bool(self.header[index]) for index in kept]
        frame = frame.set_axis([self.header[index] for index in kept], axis="columns")
        return frame.loc[filled.any(axis="columns").to_numpy(), filled.any().to_numpy() | named].reset_index(drop=True)


def find_table(path: Path, fewest_rows: int = 15) -> Table:
    lines = _first_lines(path, fewest_rows)
    separator = _find_separator(path, [line for line in lines if not _COMMENT.match(line)])
    reader = csv.reader(map(_single_spaces, lines) if separator == " " else lines, delimiter=separator)
    rows, ends = [], [0]
    for row in reader:
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)
    body = [row for row in rows if any(row) and not _COMMENT.match(row[0])]
    widths = Counter(len(row) for row in body if len(row) > 1)
    if not widths:
        raise _no_table(path)
    width = max(widths, key=lambda candidate: (widths[candidate], candidate))
    at = _find_header(path, rows, width, max(sum(map(bool, row)) for row in body))
    if any(rows[at][width:]):
        raise InputError(f"The header of {path.name} has {len(rows[at])} columns, but its rows have {width}.")
    # R leaves out the name of the first column.
    header = [""] * (width - len(rows[at])) + rows[at][:width]
    first_rows = [row for row in rows[at + 1 :] if len(row) == width and any(row)]
    return Table(
        path,
        separator,
        rows[:at],
        [header[0].removeprefix("#").strip(), *header[1:]],
        first_rows,
        ends[at],
        ends[at + 1],
    )


def _single_spaces(text: str) -> str:
    return re.sub(r"(?m)^ +| +$|(?<= ) +", "", text) if "  " in text or " \n" in text else text


def _first_lines(path: Path, fewest_rows: int) -> list[str]:
    lines, rows, characters = [], 0, 0
    with open_text(path) as file:
        for line in file:
            lines.append(line)
            if not _COMMENT.match(line):
                rows, characters = rows + 1, characters + len(line)
            if rows >= fewest_rows and (rows >= _ROWS_TO_INSPECT or characters > _CHARACTERS_TO_INSPECT):
                break
    return lines


def _no_table(path: Path) -> InputError:
    return InputError(f"{path.name} holds no table. It needs columns separated by tabs, commas or semicolons.")


def _find_separator(path: Path, lines: list[str]) -> str:
    """The one that gives the most lines one and the same number of cells; of equals, the first."""
    filled = [line for line in lines if line.strip()]

    def agreeing(separator: str) -> int:
        if 2 * sum(separator in line for line in filled) < len(filled):
            return 0
        widths = Counter(len(row) for row in csv.reader(filled, delimiter=separator) if len(row) > 1)
        return max(widths.values(), default=0)

    counts = {separator: agreeing(separator) for separator in _SEPARATORS}
    # Titles and names hold spaces, so spaces are a last resort.
    best = max(_SEPARATORS.strip(" "), key=counts.__getitem__)
    if not counts[best] and not counts[best := " "]:
        raise _no_table(path)
    return best


def _find_header(path: Path, rows: list[list[str]], width: int, fullest: int) -> int:
    """The first row that is about as full as the table's. A title above it is much emptier."""
    for at, row in enumerate(rows):
        filled = sum(map(bool, row))
        if not filled or len(row) < width - 1 or _COMMENT.match(row[0]):
            continue
        if filled >= max(2, fullest / 2) or (fullest == 2 and len(row) == width and not row[0]):
            # One full row behind a # is the header itself, as in STRING's files; cBioPortal describes its with several.
            marked = [
                i for i, above in enumerate(rows[:at]) if len(above) == width and above[0][:1] == "#" and all(above)
            ]
            return at - 1 if marked == [at - 1] else at
    raise InputError(f"{path.name} has no header row. Its first row should name the columns.")
