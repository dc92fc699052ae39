"""Any long table, with a row for each gene in each sample."""

import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Ints
from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import check_memory, check_shape
from markerloom.engine.io.formats.base import Format, Input, plain_name
from markerloom.engine.io.matrix import Matrix, is_text, numbers_of
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.samples import numbered
from markerloom.engine.io.table import MISSING
from markerloom.engine.knowledge.genes import column_symbols

_SAMPLE = re.compile(r"(sample|specimen|library|array|run|barcode)s? ?(id|name|code|barcode)?")
_FEATURE = re.compile(
    r"(gene|feature|probe|probeset|transcript|protein|target|assay|analyte|symbol|variable)s? ?(id|name|symbol)?|"
    r"hugo symbol|ensembl.*|entrez.*"
)
_COUNTS = re.compile(r"(raw |read |expected |est )?counts?|numreads|reads")
_MOST_COLUMNS, _MOST_UNNAMED_VALUES = 60, 3


def _keys(source: Input) -> list[tuple[int, int]]:
    """Return the pairs of columns, of a sample and a gene, that the first rows and the headings allow."""
    table, names = source.table, source.names
    if len(names) > _MOST_COLUMNS or len(names) < 3 or len(table.first_rows) < 2:
        return []
    columns = table.first_columns
    texts = [index for index, cells in enumerate(columns) if is_text(cells)]
    samples, genes = ([at for at, name in enumerate(names) if kind.fullmatch(name)] for kind in (_SAMPLE, _FEATURE))
    pairs = [(sample, gene) for sample in samples for gene in genes]
    if not pairs and 0 < len(names) - len(texts) <= _MOST_UNNAMED_VALUES:
        known = {at: np.mean(pd.notna(column_symbols(columns[at]))) + (at in genes) - (at in samples) for at in texts}
        pairs = [(a, b) if known[a] < known[b] else (b, a) for a, b in combinations(texts, 2) if known[a] != known[b]]
    return [pair for pair in pairs if any(len(set(columns[at])) < len(columns[at]) for at in pair)]


def _crossing(source: Input) -> tuple[int, int] | None:
    """Return the first pair of columns in which most genes come with most samples."""
    for sample, gene in _keys(source):
        cells = source.table.frame([sample, gene])
        samples, genes = cells.nunique()
        is_named = bool(_SAMPLE.fullmatch(source.names[sample]))
        distinct = len(cells.drop_duplicates())
        # Without a heading, only a full crossing tells samples from the kinds of gene in a wide table.
        if genes > 1 and (is_named or (samples > 1 and distinct == len(cells) > 0.75 * samples * genes)):
            return sample, gene
    return None


def read(source: Input, reading: Reading) -> Matrix:
    if (keys := _crossing(source)) is None:
        raise InputError(f"{source.path.name} is no long table. It needs the columns 'sample' and 'gene', and values.")
    table, (sample, gene) = source.table, keys
    cells = table.frame(list(range(len(table.header)))).set_axis(numbered(table.header), axis="columns")
    features = [cells.columns[at] for at, name in enumerate(source.names) if at == gene or _FEATURE.fullmatch(name)]
    ids = reading.choose("id_column", features, cells.columns[gene])
    others = [name for at, name in enumerate(cells) if at not in keys and not is_text(table.first_columns[at])]
    varying = [name for name in others if not any(_follows(cells[name], cells.iloc[:, at]) for at in keys)] or others
    counts = [name for name in varying if _COUNTS.fullmatch(plain_name(name))]
    if not others:
        raise InputError(f"{source.path.name} has no column of numbers.")
    doubt = f"Several columns of {source.path.name} could hold the values."
    values = reading.choose("values", varying, counts[0] if len(counts) == 1 else None, doubt)
    matrix = spread(cells, cells.columns[sample], ids, values, source.path)
    return replace(matrix, scale="counts") if values in counts else matrix


def spread(cells: pd.DataFrame, sample: str, gene: str, values: str, path: Path) -> Matrix:
    """Spread a long table into genes by samples. A column that is the same throughout a sample describes it."""
    cells = cells[(cells[sample] != "") | (cells[gene] != "")]
    (columns, samples), (rows, genes) = pd.factorize(cells[sample]), pd.factorize(cells[gene])
    check_shape(len(genes), len(samples), path)
    check_memory(8 * len(genes) * len(samples), f"reading {path.name}")
    if (repeated := pd.Index(rows.astype(np.int64) * len(samples) + columns).duplicated()).any():
        again = cells.iloc[repeated.argmax()]
        raise InputError(
            f"{path.name} has several rows for '{again[gene]}' in '{again[sample]}'. Keep one, or give each its own id."
        )
    grid = np.full((len(genes), len(samples)), np.nan, np.float32)
    grid[rows, columns] = numbers_of(cells[[values]].set_axis(cells[gene]), path)[:, 0]

    def described(key: str, codes: Ints, ids: pd.Index) -> pd.DataFrame:
        names = [name for name in cells if name not in (sample, gene, values) and _follows(cells[name], cells[key])]
        return cells[names].iloc[np.unique(codes, return_index=True)[1]].set_axis(pd.Index(ids, name=key))

    notes = described(sample, columns, samples)
    features = described(gene, rows, genes).drop(columns=notes.columns, errors="ignore")
    text = features[[name for name in features if _FEATURE.fullmatch(plain_name(name))]]
    return Matrix(grid, text, notes, [f"Spread the long table's column '{values}' into genes by samples."])


def _follows(column: pd.Series, key: pd.Series) -> bool:
    """Tell whether a column has one value for each of the key's."""
    filled = column.mask(column.isin(MISSING), "")
    return bool((filled.groupby(key).transform("first") == filled).all())


FORMAT = Format("long", "A long table", lambda source: _crossing(source) is not None, read)
