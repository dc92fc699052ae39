"""The scales that expression values come on, and logging each once."""

from typing import Literal

import numpy as np

from markerloom.engine.core.arrays import Floats

Scale = Literal["log", "counts", "linear", "intensities", "ct"]

INTENSITY_FLOOR = 20
LAST_CYCLE = 40

SCALE_REPAIRS: dict[str, str] = {
    "counts": "Read the values as counts and converted them to log2(counts per million + 1).",
    "linear": "Read the values as linear and converted them to log2(value + 1).",
    "intensities": f"Read the values as raw array intensities, raised those under {INTENSITY_FLOOR} to it "
    "and took log2.",
    "ct": f"Read the values as qPCR cycles and converted them to {LAST_CYCLE} - Ct, so that higher means more.",
}


def to_log(values: Floats, scale: Scale) -> Floats:
    """Put the values on a log scale, in place. Each sample, a row, is transformed from its own values alone."""
    if scale == "log":
        return values
    if scale == "ct":
        return np.subtract(LAST_CYCLE, values, out=values)
    if scale == "intensities":
        return np.log2(np.maximum(values, INTENSITY_FLOOR, out=values), out=values)
    if scale == "counts":
        totals = values.sum(axis=1, keepdims=True, dtype=np.float64, where=~np.isnan(values))
        values *= (1e6 / np.maximum(totals, 1)).astype(np.float32)
    values += 1
    return np.log2(values, out=values)
