"""Names for the kinds of array that the engine passes around."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[Any]
Flags = NDArray[Any]
Texts = NDArray[Any]
