"""AnnData files."""

import faulthandler
import os
import warnings
from concurrent.futures import BrokenExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import scipy.sparse
from joblib.externals.loky import ProcessPoolExecutor

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import check_memory, check_shape
from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.text import read_errors

_BYTES_A_VALUE = 16
_LEAST_SECONDS, _SLOWEST_BYTES_A_SECOND = 60, 1e6


def read(source: Input, reading: Reading) -> Matrix:
    """Read X or a layer, with obs as the samples' annotations and var as the features'.

    It is read in a process of its own, because a damaged file can crash or hang the HDF5 library.
    """
    path = source.path
    if find_spec("anndata") is None:
        raise InputError(
            f"Reading {path.name} needs anndata, whose h5py has no build for Python 3.15. "
            "On Python 3.14, install it with: pip install anndata"
        )
    with read_errors(path), ProcessPoolExecutor(1, env={"PYTHONFAULTHANDLER": ""}) as reader:
        seconds = _LEAST_SECONDS + path.stat().st_size / _SLOWEST_BYTES_A_SECOND
        try:
            layers = reader.submit(_layers, path, seconds).result()
            layer = reading.choose("values", layers, "X" if "X" in layers else None, f"{path.name} has no X.")
            return reader.submit(_read, path, "X" if layer == "X" else f"layers/{layer}").result()
        except BrokenExecutor:
            raise InputError(
                f"{path.name} is damaged, or too large for the free memory: the HDF5 library stopped while reading it. "
                "Save or download it again."
            ) from None


def _layers(path: Path, seconds: float) -> list[str]:
    import h5py

    # The one timer that fires while a library is stuck in compiled code.
    faulthandler.dump_traceback_later(seconds, exit=True, file=os.open(os.devnull, os.O_WRONLY))
    with read_errors(path), h5py.File(path) as file:
        if not (layers := ["X"] * ("X" in file) + list(file.get("layers", ()))):
            raise InputError(f"{path.name} lacks X, obs or var in the layout of AnnData 0.7 or later.")
        return layers


def _read(path: Path, layer: str) -> Matrix:
    import h5py
    from anndata.io import read_elem

    # anndata warns of every file in an older layout, which it reads well.
    with read_errors(path), h5py.File(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            stored = file[layer]
            samples, features = map(int, stored.attrs["shape"] if isinstance(stored, h5py.Group) else stored.shape)
            check_shape(samples, features, path)
            check_memory(_BYTES_A_VALUE * samples * features, f"reading {path.name}")
            if scipy.sparse.issparse(x := read_elem(stored)):
                # SciPy otherwise trusts the positions, and puts a value that is out of range in another sample.
                x.check_format()
                x = x.toarray()
            var, obs = (read_elem(file[name]).astype("str").rename(str).rename_axis(None) for name in ("var", "obs"))
            if x.shape != (len(obs), len(var)):
                raise TypeError
            return Matrix(np.asarray(x, np.float32).T, var, obs, is_oriented=False)
        except InputError, MemoryError, ValueError, OSError:
            raise
        except Exception:
            raise InputError(f"{path.name} lacks X, obs or var in the layout of AnnData 0.7 or later.") from None


FORMAT = Format("h5ad", "AnnData", lambda source: source.has_suffix(".h5ad"), read)
