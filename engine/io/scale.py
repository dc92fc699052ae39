"""Telling counts, linear intensities and logged values apart, and logging once."""

from pathlib import Path
from typing import Literal

import numpy as np

from markerloom.engine.arrays import Floats
from markerloom.engine.errors import InputError

Scale = Literal["log", "counts", "linear", "intensities"]

INTENSITY_FLOOR = 20
# No base-2 logarithm of an expression value comes near this.
_LARGEST_LOG = 30
_CELLS_TO_INSPECT = 500_000

SCALE_REPAIRS: dict[str, str] = {
    "counts": "Read the values as counts and converted them to log2(counts per million + 1).",
    "linear": "Read the values as linear and converted them to log2(value + 1).",
    "intensities": f"Read the values as raw array intensities, raised those under {INTENSITY_FLOOR} to it "
    "and took log2.",
}


def detect_scale(values: Floats, path: Path, if_unlogged: Scale | None = None) -> Scale:
    """`values` is features by samples; a spread of its rows is enough to tell."""
    some = values[:: 1 + values.size // _CELLS_TO_INSPECT]
    present = some[~np.isnan(some)]
    large = present[present > _LARGEST_LOG]
    highest = np.fmax.reduce(values, axis=None)
    if highest <= _LARGEST_LOG:
        return "log"
    if if_unlogged == "intensities" or (if_unlogged in ("counts", "linear") and present.min() >= 0):
        return if_unlogged
    is_whole = (present == np.rint(present)).all()
    if not is_whole and (len(np.unique(large)) < 3 or len(large) < 0.002 * len(present)):
        raise InputError(
            f"The values of {path.name} look logged, yet a few are as large as {highest:g}. If those are typing slips "
            "or codes for a missing value, clear them; otherwise say which scale it is with --scale."
        )
    if np.fmin.reduce(values, axis=None) < 0:
        return "intensities"
    return "counts" if is_whole else "linear"


def to_log(values: Floats, scale: Scale) -> Floats:
    """In place. Each sample, a row, is transformed from its own values alone."""
    if scale == "log":
        return values
    if scale == "intensities":
        return np.log2(np.maximum(values, INTENSITY_FLOOR, out=values), out=values)
    if np.fmin.reduce(values, axis=None) < 0:
        raise InputError(f"The file holds negative values, so its scale cannot be '{scale}'. Choose another scale.")
    if scale == "counts":
        totals = values.sum(axis=1, keepdims=True, dtype=np.float64, where=~np.isnan(values))
        values *= (1e6 / np.maximum(totals, 1)).astype(np.float32)
    values += 1
    return np.log2(values, out=values)
