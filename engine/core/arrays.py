"""Names for the kinds of array that the engine passes around, and tables of counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[Any]
type Ints = NDArray[Any]
type Flags = NDArray[Any]
type Texts = NDArray[Any]


def cross_counts(rows: Ints, columns: Ints) -> Ints:
    """Count how often each pair of codes occurs."""
    counts = np.zeros((rows.max() + 1, columns.max() + 1), int)
    np.add.at(counts, (rows, columns), 1)
    return counts
