"""Telling counts, linear intensities and logged values apart, and logging once."""

from typing import Literal

import numpy as np

from markerloom.engine.arrays import Floats
from markerloom.engine.errors import InputError

Scale = Literal["log", "counts", "linear", "intensities"]

INTENSITY_FLOOR = 20
# No base-2 logarithm of an expression value comes near this.
_LARGEST_LOG = 30

SCALE_REPAIRS: dict[str, str] = {
    "counts": "Read the values as counts and converted them to log2(counts per million + 1).",
    "linear": "Read the values as linear and converted them to log2(value + 1).",
    "intensities": f"Read the values as raw array intensities, raised those under {INTENSITY_FLOOR} to it "
    "and took log2.",
}


def detect_scale(values: Floats) -> Scale:
    present = values[~np.isnan(values)]
    if (present > _LARGEST_LOG).mean() < 0.01:
        return "log"
    if present.min() < 0:
        return "intensities"
    return "counts" if (present == np.rint(present)).all() else "linear"


def to_log(values: Floats, scale: Scale) -> Floats:
    """Each sample, a row, is transformed from its own values alone."""
    if scale == "log":
        return values
    if scale == "intensities":
        return np.log2(np.maximum(values, INTENSITY_FLOOR))
    if (values < 0).any():
        raise InputError(f"The file holds negative values, so its scale cannot be '{scale}'. Choose another scale.")
    if scale == "counts":
        totals = np.nansum(values, axis=1, keepdims=True, dtype=np.float64)
        values = values * (1e6 / np.maximum(totals, 1)).astype(np.float32)
    return np.log2(values + 1)
