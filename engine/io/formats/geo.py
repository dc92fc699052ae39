"""GEO's series matrices and DataSets."""

import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.formats.base import Format, Input, position
from markerloom.engine.io.matrix import Matrix, read_matrix
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.table import Table

_ABOUT_A_SAMPLE = re.compile(r"!Sample_(characteristics|title|source_name|platform_id)(?:_(ch\d))?")


def series_samples(table: Table) -> pd.DataFrame:
    """Return a series' annotations of its samples.

    Where both channels have a key, it stays with the one whose value varies, and the other's names its channel.
    """
    notes: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name, *cells in filter(None, table.preamble):
        if match := _ABOUT_A_SAMPLE.fullmatch(name):
            for sample, cell in zip(table.header[1:], cells, strict=False):
                # A row may mix keys, where some samples lack a characteristic.
                key, colon, value = cell.partition(":") if match[1] == "characteristics" else ("", "", "")
                if cell:
                    notes[key.strip() if colon else match[1], match[2]].setdefault(
                        sample, value.strip() or cell * (not colon)
                    )
    varying = [key for (key, _), values in notes.items() if len(set(values.values())) > 1]
    shared = [key for key, _ in notes]

    def heading(key: str, channel: str) -> str:
        alone_varies = varying.count(key) == 1 and len(set(notes[key, channel].values())) > 1
        return key if shared.count(key) == 1 or alone_varies else f"{key} ({channel})"

    return pd.DataFrame({heading(*key): values for key, values in notes.items()}, table.header[1:], dtype="str")


def read_series(source: Input, reading: Reading) -> Matrix:
    table = source.table
    if not table.first_rows:
        raise InputError(
            f"{table.path.name} describes its samples but holds no expression table, as is usual for sequencing. "
            "Download the series by its accession, which fetches NCBI's counts, or give its supplementary counts."
        )
    return replace(read_matrix(table, range(1, len(table.header))), columns=series_samples(table))


def read_dataset(source: Input, reading: Reading) -> Matrix:
    """Read a DataSet. Each subset gives some samples a value for one variable."""
    table, subset, notes = source.table, dict[str, str](), defaultdict[str, dict[str, str]](dict)
    for row in [*table.preamble, ["^"]]:
        key, _, value = (part.strip() for part in table.separator.join(row).strip(table.separator).partition("="))
        if key.startswith("^"):
            for sample in re.findall(r"GSM\d+", subset.get("!subset_sample_id", "")):
                notes[subset.get("!subset_type", "subset")][sample] = subset.get("!subset_description", "")
            subset = {}
        subset[key] = value
    header = ["Gene symbol" if name.upper() == "IDENTIFIER" else name for name in table.header]
    samples = [index for index, name in enumerate(header) if name.upper().startswith("GSM")]
    genes = [index for index, name in enumerate(header) if name.casefold() == "gene symbol"]
    matrix = read_matrix(replace(table, header=header), samples, position(source.names, "id ref", source.path), genes)
    return replace(matrix, columns=pd.DataFrame(notes, matrix.columns.index.str.upper(), dtype="str"))


def _has_mark(source: Input, mark: str) -> bool:
    return bool(re.search(r'(?m)^"?[!^]', source.start)) and any(row[:1] == [mark] for row in source.table.preamble)


SERIES = Format(
    "geo-series", "A GEO series matrix", lambda source: _has_mark(source, "!series_matrix_table_begin"), read_series
)
DATASET = Format("geo-dataset", "A GEO DataSet", lambda source: _has_mark(source, "!dataset_table_begin"), read_dataset)
