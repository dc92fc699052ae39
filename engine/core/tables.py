"""Tables on disk, whose text stays text."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import TypeAdapter

from markerloom.engine.core.errors import InputError

_TYPES_FILE = "tables.json"
_TYPES: TypeAdapter[Any] = TypeAdapter(dict[str, list[Literal["float64", "int64", "bool", "str"]]])
# Spreadsheets run a cell that starts with one of these as a formula, unless an apostrophe comes first.
_FORMULA_START = r"^([=+\-@\t'])"


def to_tsv(table: pd.DataFrame, float_format: str | None = "%.6g", separator: str = "\t") -> str:
    """Tab-separated text that is safe to open in a spreadsheet."""
    # The CSV writer leaves a lone carriage return unquoted, and it would start a new row.
    safe = _replace_in_text(_replace_in_text(table.infer_objects(), "\r\n?", "\n"), _FORMULA_START, r"'\1")
    return safe.to_csv(sep=separator, index=False, float_format=float_format, lineterminator="\n")


def write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write NAME.tsv files, and their columns' types so that a class called 1 or NA reads back as text."""
    for name, table in tables.items():
        (folder / f"{name}.tsv").write_text(to_tsv(table), encoding="utf-8")
    types = {name: list(map(_type_name, table.infer_objects().dtypes)) for name, table in tables.items()}
    (folder / _TYPES_FILE).write_text(json.dumps(types), encoding="utf-8")


def table_types(folder: Path) -> dict[str, list[str]]:
    with _damage(folder / _TYPES_FILE):
        return _TYPES.validate_json((folder / _TYPES_FILE).read_bytes())


def read_stored_table(folder: Path, name: str) -> pd.DataFrame:
    with _damage(file := folder / f"{name}.tsv"):
        types = dict(enumerate(table_types(folder)[name]))
        content = file.read_bytes()
        table = pd.read_csv(io.BytesIO(content), sep="\t", dtype=types, keep_default_na=False, na_values=[""])
        # A copy that was cut short ends inside a line.
        if len(table.columns) != len(types) or not content.endswith(b"\n"):
            raise ValueError
    return _replace_in_text(table, "^'", "")


@contextmanager
def _damage(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError, ValueError, KeyError, IndexError, OverflowError:
        raise InputError(f"{file} is missing or damaged. Restore it from a copy, or make the result again.") from None


def _type_name(dtype: object) -> str:
    return {"f": "float64", "i": "int64", "b": "bool"}.get(getattr(dtype, "kind", ""), "str")


def _replace_in_text(table: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    table = table.copy()
    for position, dtype in enumerate(table.dtypes):
        if _type_name(dtype) == "str":
            table.isetitem(
                position, table.iloc[:, position].astype("str").str.replace(pattern, replacement, regex=True)
            )
    return table.set_axis(table.columns.astype("str").str.replace(pattern, replacement, regex=True), axis="columns")
