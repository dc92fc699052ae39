"""Names for the kinds of array that the engine passes around."""

from typing import Any

from numpy.typing import NDArray

type Floats = NDArray[Any]
type Ints = NDArray[Any]
type Flags = NDArray[Any]
type Texts = NDArray[Any]
