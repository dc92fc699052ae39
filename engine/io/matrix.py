"""A block of numbers with the text around it, as it lies in its file."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from markerloom.engine.core.arrays import Floats
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.core.limits import check_shape
from markerloom.engine.data.scale import Scale
from markerloom.engine.io.numbers import NUMBER_LIKE, Marks, find_marks, is_no_value
from markerloom.engine.io.table import MISSING, Table
from markerloom.engine.io.text import read_errors

# Columns that describe a gene, although they may hold numbers.
ANNOTATION = re.compile(
    r"(entrez|ncbi).*|gene[ _.]?(id|length)|chr(om(osome)?)?|start|end|strand|(effective_)?length|description|"
    r"row[ _.]?(id|number)?|index|gweight|chromosome[ _.]name|seqnames?|width|gc[ _.]?(content|percent)",
    re.IGNORECASE,
)
_CELLS_TO_INSPECT = 5000
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 5, 4
_MOST_THREADS = _FEWEST_FOR_THREADS = 4

type Block = tuple[Floats, pa.Table, set[str]]
type Cells = Callable[[int], list[str]]


@dataclass
class Matrix:
    """Values with their ids. `rows` and `columns` are indexed by id, and hold whatever text describes each.

    It `is_oriented` where its format puts the features in rows. `typed_row` and `typed_column` fetch the cells at a
    position as the file spells them.
    """

    values: Floats
    rows: pd.DataFrame
    columns: pd.DataFrame
    repairs: list[str] = field(default_factory=list)
    scale: Scale | None = None
    is_oriented: bool = True
    of_transcripts: bool = False
    typed_row: Cells | None = None
    typed_column: Cells | None = None

    def preview(self) -> pd.DataFrame:
        rows, columns = self.rows.index[:_PREVIEW_ROWS], self.columns.index[:_PREVIEW_COLUMNS]
        return pd.DataFrame(self.values[: len(rows), : len(columns)].copy(), rows, columns)

    def turned(self) -> Matrix:
        return replace(
            self,
            values=self.values.T,
            rows=self.columns,
            columns=self.rows,
            typed_row=self.typed_column,
            typed_column=self.typed_row,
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


def numbers_of(cells: pd.DataFrame, path: Path) -> Floats:
    """Return a table of text as numbers, or refuse it by naming a cell that is none."""
    flat = pa.array(cells.to_numpy(object).ravel() if cells.shape[1] != 1 else cells.iloc[:, 0], pa.string())
    flat = pa.chunked_array(flat).combine_chunks() if isinstance(flat, pa.ChunkedArray) else flat
    values, bad = find_marks(flat[:_CELLS_TO_INSPECT].to_pylist(), path).numbers(flat)
    if bad is not None:
        row, column = divmod(bad, cells.shape[1])
        raise not_a_number(path, flat[bad], cells.index[row], cells.columns[column])
    return values.reshape(cells.shape).copy()


def read_matrix(
    table: Table,
    numeric: Sequence[int],
    ids: int | None = 0,
    described: Sequence[int] | None = None,
    are_whole: bool = False,
) -> Matrix:
    """Read the `numeric` columns as values. The `described` ones, by default all others, describe the rows.

    With no column of `ids`, the rows are numbered.
    """
    if not table.first_rows:
        raise InputError(f"{table.path.name} has a header but no rows.")
    if not numeric:
        raise InputError(f"{table.path.name} has no columns of numbers. It needs one for each sample or gene.")
    marks = find_marks(
        islice((row[at] for row in table.first_rows for at in numeric), _CELLS_TO_INSPECT), table.path, are_whole
    )
    others = set(range(len(table.header)) if described is None else described) - {ids, *numeric}
    texts = [*([] if ids is None else [ids]), *sorted(others)]

    values, notes, gaps = np.empty((0, len(numeric)), np.float32), [], set()
    # One sample's file is read beside those of other samples, which already keeps the cores busy.
    mapper = map if len(numeric) < _FEWEST_FOR_THREADS else _in_threads
    for numbers, text, words in mapper(partial(_read_block, table, texts, numeric, marks), table.blocks()):
        check_shape(len(values) + len(numbers), len(numeric), table.path)
        # Growing in place keeps one copy of the values in memory, where joining the blocks would need two.
        with read_errors(table.path):
            values.resize((len(values) + len(numbers), len(numeric)), refcheck=False)
        values[len(values) - len(numbers) :] = numbers
        notes.append(text)
        gaps |= words
    rows = pa.concat_tables(notes).to_pandas().set_axis([table.header[at] for at in texts], axis="columns")
    if ids is None:
        rows = rows.reindex(range(len(values))).rename(lambda number: f"row {number + 1}")
    else:
        rows = rows.iloc[:, 1:].set_axis(pd.Index(rows.iloc[:, 0]))
    return Matrix(
        values,
        rows,
        pd.DataFrame(index=pd.Index([table.header[index] for index in numeric], dtype="str")),
        table.repairs + marks.repairs + [f"Read {quoted(sorted(gaps))} as missing values."] * bool(gaps),
        typed_row=lambda row: table.cells(numeric).iloc[row].tolist(),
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


def _read_block(table: Table, texts: list[int], numeric: Sequence[int], marks: Marks, block: bytes) -> Block:
    """Return a block's values, its text and its words for a gap. Most blocks hold only plain numbers."""
    if marks == Marks():
        with suppress(pa.ArrowInvalid):
            cells = table.parse(block, texts, numeric)
            for batch in cells.select(range(len(texts), cells.num_columns)).combine_chunks().to_batches():
                if not np.isinf(values := batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()).any():
                    return values, cells.select(range(len(texts))), set()
    cells = table.parse(block, [*texts, *numeric])
    text = cells.select(range(len(texts)))
    numbers = pa.concat_arrays([column.combine_chunks() for column in cells.columns[len(texts) :]])
    values, bad = marks.numbers(numbers)
    if bad is not None:
        column, row = divmod(bad, len(numbers) // len(numeric))
        raise not_a_number(
            table.path, numbers[bad], text[0][row].as_py() if texts else "", table.header[numeric[column]]
        )
    words = set(numbers.filter(is_no_value(numbers)).to_pylist()).difference(MISSING)
    return values.reshape(len(numeric), -1).T, text, words
