"""AnnData files. They are read with h5py, as anndata itself does not run beside pandas 3 on every Python."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from markerloom.engine.errors import InputError
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.text import read_errors
from markerloom.engine.limits import check_memory, check_shape

_SPARSE = {"csr_matrix": scipy.sparse.csr_array, "csc_matrix": scipy.sparse.csc_array}


def read_h5ad(path: Path) -> Matrix:
    """X, with obs as the samples' annotations and var as the features'."""
    try:
        import h5py
    except ImportError:
        raise InputError(f"Reading {path.name} needs the h5ad extra. Install it with: pip install h5py") from None
    with read_errors(path), h5py.File(path) as file:
        try:
            x = file["X"]
            samples, features = map(int, x.attrs["shape"] if isinstance(x, h5py.Group) else x.shape)
            check_shape(samples, features, path)
            check_memory(12 * samples * features, f"reading {path.name}")
            if sparse := _SPARSE.get(x.attrs.get("encoding-type")):
                x = sparse(
                    tuple(x[part][()] for part in ("data", "indices", "indptr")), tuple(x.attrs["shape"])
                ).toarray()
            return Matrix(np.array(x, np.float32).T, _frame(file["var"]), _frame(file["obs"]))
        except (KeyError, TypeError, AttributeError):
            raise InputError(f"{path.name} lacks X, obs or var in the layout of AnnData 0.8 or later.") from None


def _frame(group: Any) -> pd.DataFrame:
    columns = {name: _column(group[name]) for name in group.attrs["column-order"]}
    ids = _column(group[group.attrs["_index"]])
    return pd.DataFrame(columns, ids.index).set_axis(pd.Index(ids))


def _column(stored: Any) -> pd.Series:
    kind = stored.attrs.get("encoding-type", "")
    if kind == "categorical":
        return _column(stored["categories"]).reindex(stored["codes"][()]).reset_index(drop=True)
    if kind.startswith("nullable"):
        return _column(stored["values"]).mask(stored["mask"][()])
    return pd.Series((stored.asstr() if stored.dtype.kind in "OS" else stored)[()]).astype("str")
