"""A block of numbers with the text around it, as it lies in its file."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.core.limits import check_shape
from markerloom.engine.data.scale import Scale
from markerloom.engine.io.numbers import NUMBER_LIKE, Marks, find_marks
from markerloom.engine.io.samples import ROW_NUMBER_COLUMN, SAMPLE_COLUMN
from markerloom.engine.io.table import MISSING, Table
from markerloom.engine.io.text import read_errors

# Columns that describe a gene, although they may hold numbers.
ANNOTATION = re.compile(
    r"(entrez|ncbi).*|gene[ _.]?(id|length)|chr(om(osome)?)?|start|end|strand|(effective_)?length|description|"
    r"row[ _.]?(id|number)?|index|gweight|chromosome[ _.]name|seqnames?|width|gc[ _.]?(content|percent)",
    re.IGNORECASE,
)
# What people and spreadsheets put in place of a measurement that was not made.
NO_VALUE = r"(?i)\s*(n[./]?[ad]\.?|not (determined|done|measured|available)|missing|failed|#(value|div/0|num|ref)!)\s*"
_CELLS_TO_INSPECT = 5000
_MOST_THREADS = 4

type Block = tuple[Floats, pa.Table, list[str]]
type Cells = Callable[[int], list[str]]


@dataclass(frozen=True)
class Matrix:
    """Values with their ids. `rows` and `columns` are indexed by id, and hold whatever text describes each.

    `typed_row` and `typed_column` fetch the cells at a position as the file spells them.
    """

    values: Floats
    rows: pd.DataFrame
    columns: pd.DataFrame
    repairs: list[str] = field(default_factory=list)
    scale: Scale | None = None
    typed_row: Cells | None = None
    typed_column: Cells | None = None

    def turned(self) -> Matrix:
        return Matrix(
            self.values.T, self.columns, self.rows, self.repairs, self.scale, self.typed_column, self.typed_row
        )


def is_text(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if cell not in MISSING]
    if not present or (NUMBER_LIKE.fullmatch(present[0]) and NUMBER_LIKE.fullmatch(present[-1])):
        return False
    return 2 * sum(not NUMBER_LIKE.fullmatch(cell) for cell in present) > len(present)


def not_a_number(path: Path, cell: object, row: str, column: str) -> InputError:
    return InputError(
        f"{path.name} has '{cell}' for {row or 'a nameless row'} in column '{column}', where a number is needed. "
        "Correct the cell or leave it empty."
    )


def read_matrix(table: Table, numeric: Sequence[int] | None = None) -> Matrix:
    """The columns `numeric` are values and the rest describe the rows; by default they are told apart by content."""
    if not table.first_rows:
        raise InputError(f"{table.path.name} has a header but no rows.")
    if numeric is not None:
        return _read_columns(table, 0, numeric)
    id_column, cells = _id_column(table), list(zip(*table.first_rows[:15], strict=True))
    others = [
        index
        for index, name in enumerate(table.header)
        if index != id_column and not (ANNOTATION.fullmatch(name) or _numbers_rows(table, index))
    ]
    numeric = [index for index in others if not is_text(cells[index]) or _is_numbers_and_gaps(table, index)]
    return _read_columns(table, id_column, numeric)


def _is_numbers_and_gaps(table: Table, column: int) -> bool:
    """Tell whether a column holds only numbers and marks for gaps.

    Only the whole column tells a sample that starts with ND, for not determined, from a class named ND.
    """

    def is_so(cells: Iterable[str]) -> bool:
        return all(cell in MISSING or NUMBER_LIKE.fullmatch(cell) or re.fullmatch(NO_VALUE, cell) for cell in cells)

    return is_so(row[column] for row in table.first_rows) and is_so(map(str.strip, table.column(column)))


def _read_columns(table: Table, id_column: int, numeric: Sequence[int]) -> Matrix:
    if not numeric:
        raise InputError(f"{table.path.name} has no columns of numbers. It needs one for each sample or gene.")
    inspected = (row[index] for row in table.first_rows for index in numeric)
    marks = find_marks(islice(inspected, _CELLS_TO_INSPECT), table.path)
    described = [id_column, *sorted(set(range(len(table.header))) - {id_column, *numeric})]

    values, notes = np.empty((0, len(numeric)), np.float32), []
    positions, gaps = np.array(numeric), set()
    for numbers, text, words in _in_threads(partial(_read_block, table, positions, described, marks), table.blocks()):
        check_shape(len(values) + len(numbers), len(numeric), table.path)
        # Growing in place keeps one copy of the values in memory, where joining the blocks would need two.
        with read_errors(table.path):
            values.resize((len(values) + len(numbers), len(numeric)), refcheck=False)
        values[len(values) - len(numbers) :] = numbers
        notes.append(text)
        gaps.update(words)
    rows = pa.concat_tables(notes).to_pandas().apply(lambda column: column.str.strip())
    ids = pd.Index(rows.iloc[:, 0], name=table.header[id_column])
    rows = rows.iloc[:, 1:].set_axis([table.header[index] for index in described[1:]], axis="columns").set_axis(ids)
    columns = pd.DataFrame(index=pd.Index([table.header[index] for index in numeric], dtype="str"))
    return Matrix(
        values,
        rows,
        columns,
        table.repairs + marks.repairs + [f"Read {quoted(sorted(gaps))} as missing values."] * bool(gaps),
        typed_row=lambda row: table.row(row).take(positions).to_pylist(),
        typed_column=lambda column: table.column(numeric[column]),
    )


def _in_threads(read: Callable[[bytes], Block], blocks: Iterable[bytes]) -> Iterator[Block]:
    """Map over blocks in threads and in order, with only a few in memory at a time."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    waiting: deque[Future[Block]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            waiting.append(pool.submit(read, block))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _numbers_rows(table: Table, column: int) -> bool:
    """A first column that counts the rows, as R, pandas and people write it."""
    if column or not ROW_NUMBER_COLUMN.fullmatch(table.header[0]):
        return False
    cells = [row[0] for row in table.first_rows]
    return any(cells == [str(number + start) for number in range(len(cells))] for start in (0, 1))


def _id_column(table: Table) -> int:
    """The first column, unless it holds row numbers or measurements and another holds distinct names."""
    first, names = [row[0] for row in table.first_rows], [name.casefold() for name in table.header[:2]]
    if names in (["codeclass", "name"], ["code class", "name"], ["code.class", "name"]):
        return 1
    # Whole numbers may be ids, but not under a name like the next column's, as with S01 and S02.
    is_like_next = len({re.sub(r"\d+", "0", name) for name in names}) == 1 and any(map(str.isdecimal, names[0]))
    has_fractions = 2 * sum("." in cell or "," in cell for cell in first) >= len(first)
    if _numbers_rows(table, 0) or (not is_text(first) and (has_fractions or is_like_next)):
        for index, cells in enumerate(zip(*table.first_rows, strict=True)):
            is_named = SAMPLE_COLUMN.fullmatch(table.header[index]) and all(map(str.isdecimal, cells))
            if ((index == 1 and is_named) or is_text(cells)) and 2 * len(set(cells)) > len(cells) + 1:
                return index
        if not _numbers_rows(table, 0) and any(first):
            raise InputError(
                f"{table.path.name} has no column of gene or sample names. Its first one starts '{first[0]}'."
            )
    return 0


def _read_block(table: Table, numeric: Ints, described: list[int], marks: Marks, block: bytes) -> Block:
    cells, width = table.cells(block), len(table.header)
    starts = np.arange(0, len(cells), width)
    text = pa.table({str(column): cells.take(starts + column) for column in described})
    # Marking the other cells as null spares a copy of the numbers' text.
    is_number = np.packbits(np.tile(np.isin(np.arange(width), numeric), len(starts)), bitorder="little")
    numbers = pa.Array.from_buffers(pa.string(), len(cells), [pa.py_buffer(is_number), *cells.buffers()[1:]])
    (values, bad), gaps = marks.numbers(numbers), []
    if bad is not None:
        is_gap = pc.match_substring_regex(numbers, f"^{NO_VALUE}$")
        gaps = pc.utf8_trim_whitespace(numbers.filter(is_gap)).unique().to_pylist()
        values, bad = marks.numbers(pc.if_else(is_gap, None, numbers))
    if bad is not None:
        raise not_a_number(table.path, cells[bad], text[0][bad // width].as_py(), table.header[bad % width])
    return values.reshape(-1, width).take(numeric, axis=1), text, gaps
