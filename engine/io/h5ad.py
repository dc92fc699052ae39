"""AnnData files. They are read with h5py, as anndata itself does not run beside pandas 3 on every Python."""

import faulthandler
import os
from concurrent.futures import BrokenExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from joblib.externals.loky import ProcessPoolExecutor

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import check_memory, check_shape
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.text import read_errors

_SPARSE = {"csr_matrix": scipy.sparse.csr_array, "csc_matrix": scipy.sparse.csc_array}
_BYTES_A_VALUE = 16
_LEAST_SECONDS, _SLOWEST_BYTES_A_SECOND = 60, 1e6


def read_h5ad(path: Path) -> Matrix:
    """X, with obs as the samples' annotations and var as the features'.

    It is read in a process of its own, because a damaged file can crash or hang the HDF5 library.
    """
    if find_spec("h5py") is None:
        raise InputError(
            f"Reading {path.name} needs h5py, which has no build for Python 3.15. "
            "On Python 3.14, install it with: pip install h5py"
        )
    with read_errors(path), ProcessPoolExecutor(1, env={"PYTHONFAULTHANDLER": ""}) as reader:
        seconds = _LEAST_SECONDS + path.stat().st_size / _SLOWEST_BYTES_A_SECOND
        try:
            return reader.submit(_read, path, seconds).result()
        except BrokenExecutor:
            raise InputError(
                f"{path.name} is damaged, or too large for the free memory: the HDF5 library stopped while reading it. "
                "Save or download it again."
            ) from None


def _read(path: Path, seconds: float) -> Matrix:
    import h5py

    # The one timer that fires while a library is stuck in compiled code.
    faulthandler.dump_traceback_later(seconds, exit=True, file=os.open(os.devnull, os.O_WRONLY))
    with read_errors(path), h5py.File(path) as file:
        try:
            x = file["X"]
            samples, features = map(int, x.attrs["shape"] if isinstance(x, h5py.Group) else x.shape)
            check_shape(samples, features, path)
            check_memory(_BYTES_A_VALUE * samples * features, f"reading {path.name}")
            if layout := _SPARSE.get(x.attrs.get("encoding-type")):
                sparse = layout(tuple(x[part][()] for part in ("data", "indices", "indptr")), (samples, features))
                # SciPy otherwise trusts the positions, and puts a value that is out of range in another sample.
                sparse.check_format()
                x = sparse.toarray()
            return Matrix(np.asarray(x, np.float32).T, _frame(file["var"]), _frame(file["obs"]))
        except KeyError, TypeError, AttributeError:
            raise InputError(f"{path.name} lacks X, obs or var in the layout of AnnData 0.7 or later.") from None


def _frame(group: Any) -> pd.DataFrame:
    def column(name: str) -> pd.Series:
        # AnnData 0.7 stores a column's codes alone, and their names in a group beside it.
        if (categories := group.get(f"__categories/{name}")) is not None:
            return _decoded(group[name], categories)
        return _column(group[name])

    columns = {name: column(name) for name in group.attrs["column-order"]}
    ids = column(group.attrs["_index"])
    return pd.DataFrame(columns, ids.index).set_axis(pd.Index(ids))


def _decoded(codes: Any, categories: Any) -> pd.Series:
    return _column(categories).reindex(codes[()]).reset_index(drop=True)


def _column(stored: Any) -> pd.Series:
    kind = stored.attrs.get("encoding-type", "")
    if kind == "categorical":
        return _decoded(stored["codes"], stored["categories"])
    if kind.startswith("nullable"):
        return _column(stored["values"]).mask(stored["mask"][()])
    return pd.Series((stored.asstr() if stored.dtype.kind in "OS" else stored)[()]).astype("str")
