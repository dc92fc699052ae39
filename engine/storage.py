"""Files that are never seen half-written, and tables whose text stays text."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pandas as pd
import platformdirs

from markerloom.engine.errors import InputError

_TYPES_FILE = "tables.json"
# Spreadsheets run a cell that starts with one of these as a formula, unless an apostrophe comes first.
_FORMULA_START = r"^([=+\-@\t\r'])"


def data_folder(name: str = "") -> Path:
    """A folder inside the per-user data folder, which only its owner can open."""
    home = Path(os.environ.get("MARKERLOOM_HOME") or platformdirs.user_data_dir("markerloom", appauthor=False))
    for folder in (home, home / name):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return (home / name).resolve()


def new_id() -> str:
    """Ids sort by age."""
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def write_atomically(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A hidden draft that takes the name `path` once the block ends without an error."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            path.rmdir()
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def to_tsv(table: pd.DataFrame, float_format: str | None = "%.6g") -> str:
    """Tab-separated text that is safe to open in a spreadsheet."""
    safe = _replace_in_text(table.infer_objects(), _FORMULA_START, r"'\1")
    return safe.to_csv(sep="\t", index=False, float_format=float_format, lineterminator="\n")


def write_new_file(path: Path, content: bytes) -> None:
    """Never over an earlier result."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise InputError(f"{path} already exists. Choose a new name for the result.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write NAME.tsv files, and their columns' types so that a class called 1 or NA reads back as text."""
    for name, table in tables.items():
        (folder / f"{name}.tsv").write_text(to_tsv(table), encoding="utf-8")
    types = {name: list(map(_type_name, table.infer_objects().dtypes)) for name, table in tables.items()}
    (folder / _TYPES_FILE).write_text(json.dumps(types), encoding="utf-8")


def table_types(folder: Path) -> dict[str, list[str]]:
    return json.loads((folder / _TYPES_FILE).read_text(encoding="utf-8"))


def read_stored_table(folder: Path, name: str) -> pd.DataFrame:
    types = dict(enumerate(table_types(folder)[name]))
    table = pd.read_csv(folder / f"{name}.tsv", sep="\t", dtype=types, keep_default_na=False, na_values=[""])
    return _replace_in_text(table, "^'", "")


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
