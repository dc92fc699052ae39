"""The kinds of expression file, each brought to a `Matrix`."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.h5ad import read_h5ad
from markerloom.engine.io.matrix import ANNOTATION, NO_VALUE, Matrix, is_text, read_matrix
from markerloom.engine.io.numbers import NUMBER_LIKE
from markerloom.engine.io.table import Table, find_table
from markerloom.engine.io.text import read_errors, read_parquet
from markerloom.engine.knowledge.genes import possible_symbols

_FEATURE_COUNTS = ["geneid", "chr", "start", "end", "strand", "length"]
_FILE_ENDINGS = re.compile(
    r"(\.(rna_seq|augmented_star_gene_counts|htseq|counts?|txt|tsv|csv|tab|gz|sorted|bam|sam))+$"
)


def read_expression_file(path: Path) -> Matrix:
    if path.suffix.lower() == ".parquet":
        return _parquet(path)
    if path.suffix.lower() == ".h5ad":
        return read_h5ad(path)
    table = find_table(path)
    names = [name.casefold() for name in table.header]
    if any(row[:1] == ["!series_matrix_table_begin"] for row in table.preamble):
        return _geo_series(table)
    if table.preamble and table.preamble[0][:1] == ["#1.3"]:
        return _gct_1_3(table)
    if "unstranded" in names:
        counts = read_matrix(table, [names.index("unstranded")])
        return replace(counts, columns=_one_sample(path), scale="counts", repairs=["Took STAR's unstranded counts."])
    if names[:6] == _FEATURE_COUNTS:
        return _feature_counts(table)
    if _lacks_header(table):
        return _htseq(table)
    # Labels are often typed into the rows just under the header.
    labelled = len(list(takewhile(_is_label_row, table.first_rows[:-1])))
    return _with_note_rows(table, labelled if labelled < 10 else 0)


def _one_sample(path: Path) -> pd.DataFrame:
    return pd.DataFrame(index=[_FILE_ENDINGS.sub("", path.name)])


def _lacks_header(table: Table) -> bool:
    """True if the first row is a gene with its values, and perhaps its name, like the rows under it."""
    first, *rest = table.header
    below = table.first_rows[0] if table.first_rows else [""] * len(table.header)
    numbers = [name for name in rest if NUMBER_LIKE.fullmatch(name)]
    words = [position for position, name in enumerate(rest, 1) if name and not NUMBER_LIKE.fullmatch(name)]
    if not numbers or not all(is_text([row[at] for row in table.first_rows] + [rest[at - 1]]) for at in words):
        return False
    is_like_next_id = bool(re.search(r"\d", first)) and re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", below[0])
    is_gene = bool(possible_symbols(first) or re.match(r"ENS[A-Z]*\d", first)) or is_like_next_id
    return is_gene or (not words and any("." in name or "," in name for name in numbers))


def _htseq(table: Table) -> Matrix:
    """One sample with no header: each gene's id and count, and any further attributes, such as its name."""
    numeric = [position for position, name in enumerate(table.header) if position and NUMBER_LIKE.fullmatch(name)]
    if len(numeric) > 1:
        raise InputError(
            f"{table.path.name} has no header row: it starts with values for '{table.header[0]}'. Add the samples' ids."
        )
    names = ["gene", *(f"column {position + 1}" for position in range(1, len(table.header)))]
    if described := [position for position in range(1, len(names)) if position not in numeric]:
        names[described[0]] = "gene name"
    names[numeric[0]] = _one_sample(table.path).index[0]
    return read_matrix(table.without_header(names), numeric)


def _is_label_row(row: list[str]) -> bool:
    return (
        len(row) > 2
        and is_text(row[len(row) // 2 :])
        and all(is_text([cell]) for cell in row[1:] if cell)
        and not possible_symbols(row[0])
        and not all(re.fullmatch(NO_VALUE, cell) for cell in row[len(row) // 2 :])
    )


def _with_note_rows(table: Table, count: int, numeric: range | None = None) -> Matrix:
    matrix = read_matrix(table.after_rows(count), numeric)
    if not count:
        return matrix
    notes = pd.DataFrame({row[0]: row for row in table.first_rows[:count]}, table.header, dtype="str")
    return replace(matrix, columns=notes[~notes.index.duplicated()].loc[matrix.columns.index])


def _gct_1_3(table: Table) -> Matrix:
    sizes = [cell for cell in [*table.preamble, []][1] if cell]
    if len(sizes) != 4 or not all(size.isdecimal() for size in sizes):
        raise InputError(f"The second line of {table.path.name} should hold the four sizes of a GCT 1.3 table.")
    table = find_table(table.path, fewest_rows=int(sizes[3]) + 10)
    return _with_note_rows(table, int(sizes[3]), range(1 + int(sizes[2]), len(table.header)))


def _feature_counts(table: Table) -> Matrix:
    short = [_FILE_ENDINGS.sub("", re.split(r"[/\\]", name)[-1]) for name in table.header]
    table = replace(table, header=short) if len(set(short)) == len(short) else table
    numeric = [index for index in range(6, len(short)) if not is_text([row[index] for row in table.first_rows])]
    return replace(read_matrix(table, numeric), scale="counts")


def _geo_series(table: Table) -> Matrix:
    if not table.first_rows:
        raise InputError(
            f"{table.path.name} describes its samples but holds no expression table, as is usual for sequencing. "
            "Download the series' supplementary counts from GEO and give those."
        )
    notes: dict[str, dict[str, str]] = defaultdict(dict)
    for name, *cells in filter(None, table.preamble):
        for sample, cell in zip(table.header[1:], cells, strict=False):
            if name.startswith("!Sample_characteristics") and cell:
                # A row may mix keys, where some samples lack a characteristic.
                key, colon, value = cell.partition(":")
                notes[key.strip() if colon else "characteristics"].setdefault(sample, value.strip() if colon else cell)
            elif name in ("!Sample_title", "!Sample_source_name_ch1", "!Sample_platform_id"):
                notes[name.removeprefix("!Sample_").removesuffix("_ch1")][sample] = cell
    matrix = read_matrix(table, range(1, len(table.header)))
    return replace(matrix, columns=pd.DataFrame(notes, matrix.columns.index, dtype="str"))


def _parquet(path: Path) -> Matrix:
    with read_errors(path):
        table = read_parquet(path).rename(columns=str)
    is_value = np.array([kind.kind in "fiu" and not ANNOTATION.fullmatch(name) for name, kind in table.dtypes.items()])
    text = table.loc[:, ~is_value].astype("str")
    if text.columns.empty or not is_value.any():
        raise InputError(f"{path.name} needs a column of gene or sample names, and columns of numbers.")
    numbers = table.loc[:, is_value]
    rows = text.iloc[:, 1:].set_axis(pd.Index(text.iloc[:, 0].fillna("")))
    return Matrix(
        numbers.to_numpy(np.float32, na_value=np.nan, copy=True),
        rows,
        pd.DataFrame(index=numbers.columns),
        typed_row=lambda row: list(map(str, numbers.iloc[row])),
        typed_column=lambda column: list(map(str, numbers.iloc[:, column])),
    )
