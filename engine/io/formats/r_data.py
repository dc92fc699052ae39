"""R's .rds and .rda files. They are parsed as data, with no R, so nothing in them can run."""

import bz2
import gzip
import lzma
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import check_memory, check_shape, check_size
from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.formats.frames import from_frame
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.text import read_errors

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_MEMORY_FOR_A_BYTE, _PIECE = 5, 1 << 24
_SAVE_A_TABLE = "Save the matrix or data frame of values on its own, with saveRDS."


def _unpacked(path: Path) -> bytes:
    """Unpack the file here, where its size can be watched."""
    with path.open("rb") as file:
        opener = _OPENERS.get(file.read(2), open)
    data = bytearray()
    with opener(path, "rb") as file:
        while piece := file.read(_PIECE):
            data += piece
            check_size(len(data), path, "unpacks to")
            check_memory(_MEMORY_FOR_A_BYTE * len(data), f"reading {path.name}")
    if data.startswith((*_OPENERS,)):
        raise InputError(f"{path.name} is compressed twice. Unpack it once, and give the result.")
    return bytes(data)


def _objects(path: Path) -> dict[str, Any]:
    """Return the file's objects by name."""
    import rdata

    # rdata warns of every class that it leaves as plain data, which is what is wanted.
    with read_errors(path), warnings.catch_warnings(action="ignore"):
        data = _unpacked(path)
        is_workspace = data.startswith(b"RD")
        try:
            content = rdata.conversion.convert(
                rdata.parser.parse_data(data, extension=".rda" if is_workspace else ".rds")
            )
        except MemoryError:
            raise
        except Exception:
            raise InputError(f"{path.name} is damaged, or holds code or an unusual object. {_SAVE_A_TABLE}") from None
    if isinstance(content, dict) and (is_workspace or "counts" not in content):
        return {str(name): value for name, value in content.items()}
    return {path.stem: content}


def _slot(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if hasattr(value, "keys") else getattr(value, name, None)
    return value


def _names(*candidates: Any) -> pd.Index | None:
    """Return the first that is a vector of names. R's NULL arrives as a string."""
    return next((pd.Index(each, dtype="str") for each in candidates if np.ndim(each) == 1), None)


def _assays(value: Any) -> dict[str, Any]:
    """Return the matrices of a SummarizedExperiment, an ExpressionSet, or the list from edgeR or tximport."""
    held = _slot(value, "assays", "data", "listData") or _slot(value, "assayData") or value
    if isinstance(held, list):
        held = {f"assay {number}": each for number, each in enumerate(held, 1)}
    return {str(name): held[name] for name in held if _is_matrix(held[name])} if hasattr(held, "keys") else {}


def _is_matrix(value: Any) -> bool:
    return not isinstance(value, pd.DataFrame) and getattr(value, "ndim", 0) == 2 and value.dtype.kind in "fiu"


def _samples(value: Any) -> pd.DataFrame | None:
    if (ids := _names(_slot(value, "colData", "rownames"))) is not None:
        columns = _slot(value, "colData", "listData") or {}
        return pd.DataFrame({name: cells for name, cells in columns.items() if np.shape(cells) == ids.shape}, ids)
    tables = _slot(value, "phenoData", "data"), _slot(value, "samples")
    return next((each for each in tables if isinstance(each, pd.DataFrame)), None)


def _matrix(values: Any, path: Path, features: pd.Index | None = None, samples: pd.DataFrame | None = None) -> Matrix:
    check_shape(values.shape[0], values.shape[1], path)
    named = [
        _names(values.coords[axis].values if axis in values.coords else None) for axis in getattr(values, "dims", ())
    ]
    rows = _names(*named[:1], features)
    columns = _names(*named[1:], None if samples is None else samples.index)
    if rows is None or columns is None or (len(rows), len(columns)) != values.shape:
        raise InputError(f"The matrix in {path.name} lacks the names of its rows or columns. Set them with dimnames.")
    # edgeR's own statistics describe no patient.
    notes = (
        pd.DataFrame(index=columns) if samples is None else samples.astype("str").set_axis(columns).rename(columns=str)
    )
    notes = notes.drop(columns=["lib.size", "norm.factors"], errors="ignore")
    numbers = np.ma.filled(
        np.ma.asarray(getattr(values, "data", values) if named else values).astype(np.float32), np.nan
    )
    return Matrix(np.ascontiguousarray(numbers), pd.DataFrame(index=rows), notes, is_oriented=False)


def read(source: Input, reading: Reading) -> Matrix | Path:
    path = source.path
    objects = _objects(path)
    tables = {name: v for name, v in objects.items() if isinstance(v, pd.DataFrame) or _is_matrix(v) or _assays(v)}
    if not tables:
        raise InputError(f"{path.name} holds no table of values. {_SAVE_A_TABLE}")
    value = tables[
        next(iter(tables))
        if len(tables) == 1
        else reading.choose("part", tables, None, f"{path.name} holds several tables.")
    ]
    if isinstance(value, pd.DataFrame):
        is_numbered = value.index.astype("str").equals(pd.RangeIndex(1, len(value) + 1).astype("str"))
        table = value.set_axis(value.index.astype("str")).reset_index(drop=is_numbered, names="", allow_duplicates=True)
        return from_frame(table, path, reading)
    if _is_matrix(value):
        return _matrix(value, path)
    assays = _assays(value)
    usual = next((name for name in ("counts", "exprs", "E", "unstranded") if name in assays), None)
    name = reading.choose("values", assays, usual, f"{path.name} holds several assays.")
    ranges = (_slot(value, "rowRanges", part, "NAMES") for part in ("ranges", "partitioning"))
    matrix = _matrix(assays[name], path, _names(_slot(value, "NAMES"), *ranges), _samples(value))
    matrix.scale = "counts" if name in ("counts", "unstranded") else None
    return matrix


FORMAT = Format("r", "R data", lambda source: source.has_suffix(".rds", ".rda", ".rdata"), read)
