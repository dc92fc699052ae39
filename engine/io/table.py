"""Finding the table in a text file, and reading its cells.

pyarrow parses the cells. The separator and the header are found here, because the sniffers of pandas, CleverCSV and
DuckDB each misjudge about a fifth of tables as people save them, mostly without an error.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.text import open_text, open_utf8

MISSING = ["", "NA", "N/A", "na", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "--", "-", "."]
# Commas come late because they also mark decimals, and spaces last because names hold them.
_SEPARATORS = "\t;,| "
_COMMENT = re.compile(r'"?([#!^]|sep=|```)')
_ROWS_TO_INSPECT, _CHARACTERS_TO_INSPECT = 200, 1 << 16
_BLOCK_CHARACTERS, _COLUMNS_OF_ONE_SAMPLE = 1 << 20, 9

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

    @cached_property
    def first_columns(self) -> list[tuple[str, ...]]:
        return list(zip(*self.first_rows, strict=True)) or [()] * len(self.header)

    def blocks(self) -> Iterator[bytes]:
        """Yield the body in pieces that end with a row."""
        width = len(self.header)
        # A wide table is quick only many rows at a time, and one sample's file is best parsed in a single call.
        size = int(_BLOCK_CHARACTERS * (16 if width <= _COLUMNS_OF_ONE_SAMPLE else np.clip(width / 256, 1, 32)))
        with open_utf8(self.path) as file:
            for _ in islice(file, self.body_line):
                pass
            while block := file.read(size):
                block += file.readline()
                while b'"' in block and block.count(b'"') % 2 and (more := file.read(size)):
                    block += more + file.readline()
                if not block.isspace():
                    yield _single_spaces(block.decode()).encode() if self.separator == " " else block

    def parse(self, block: bytes, texts: Sequence[int], numbers: Sequence[int] = ()) -> pa.Table:
        """Return these columns of a block as trimmed text, followed by those of plain numbers."""
        ragged = []

        def skip(row: pyarrow.csv.InvalidRow) -> str:
            # HTSeq's totals, such as __no_feature, may lack the cell for a gene's name.
            if row.text.strip(f'{self.separator} "') and not (_COMMENT.match(row.text) or row.text.startswith("__")):
                ragged.append(row)
            return "skip"

        types = dict.fromkeys(map(str, texts), pa.string()) | dict.fromkeys(map(str, numbers), pa.float32())
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=list(map(str, range(len(self.header))))
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, invalid_row_handler=skip, newlines_in_values=b'"' in block
            ),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=MISSING),
        )
        if ragged and not self.ignores_other_rows:
            raise InputError(
                f"{self.path.name} has a row of {ragged[0].actual_columns} cells where the others have "
                f"{len(self.header)}. It starts '{ragged[0].text[:40]}'."
            )
        if block.isascii() and b" " not in block and (self.separator == "\t" or b"\t" not in block):
            return table
        trimmed = [*map(pc.utf8_trim_whitespace, table.columns[: len(texts)]), *table.columns[len(texts) :]]
        return pa.table(trimmed, table.column_names)

    def cells(self, columns: Sequence[int]) -> pd.DataFrame:
        """Return these columns of the whole table, as trimmed text."""
        parts = [self.parse(block, columns) for block in self.blocks()]
        return pa.concat_tables(parts).to_pandas() if parts else pd.DataFrame(columns=list(columns), dtype="str")

    def column(self, position: int) -> list[str]:
        return self.cells([position]).iloc[:, 0].tolist()

    def frame(self, columns: list[int] | None = None) -> pd.DataFrame:
        """Return text without blank rows or, unless `columns` are chosen, blank columns that have no name."""
        kept = list(range(len(self.header))) if columns is None else columns
        frame = self.cells(kept).set_axis([self.header[index] for index in kept], axis="columns")
        if not (filled := frame != "").any(axis=None):
            raise InputError(f"{self.path.name} has a header but no rows.")
        named = filled.any().to_numpy() | (frame.columns != "") | (columns is not None)
        return frame.loc[filled.any(axis="columns").to_numpy(), named].reset_index(drop=True)


def as_frame(rows: Iterable[list[str]], header: Sequence[object]) -> pd.DataFrame:
    """Return rows of any length as a table of text, cut or filled to the header's width."""
    width = len(header)
    return pd.DataFrame([(row + [""] * width)[:width] for row in rows], columns=pd.Index(header), dtype="str")


def read_rows(path: Path) -> list[list[str]]:
    """Return every row of a small file whose rows need not be of one length."""
    with open_text(path) as file:
        lines = list(file)
        separator = _find_separator(path, [line for line in lines if any(map(line.__contains__, _SEPARATORS[:3]))])
        return [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]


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
    return (
        re.sub(r"(?m)^ +| +(?=\r?$)|(?<= ) +", "", text) if any(map(text.__contains__, ("  ", " \n", " \r"))) else text
    )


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
