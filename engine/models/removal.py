"""Models whose inputs can be taken away, to see what they rely on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats, Ints

NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Removal:
    """An order in which to take away a model's inputs.

    `steps` gives the step, from 0, at which each input goes, or `NEVER`. It is shaped (inputs,), or
    (samples, inputs) where the order differs by sample. `at_random` draws an order of the same sizes.
    """

    unit: str
    steps: Ints
    at_random: Callable[[np.random.Generator], Ints]

    @classmethod
    def of(cls, unit: str, steps: Ints) -> Removal:
        return cls(unit, steps, lambda rng: rng.permutation(steps))


class Model(Protocol):
    """A fitted model whose inputs can be removed."""

    def scores(self, x: pd.DataFrame, removed: Flags | None = None) -> Floats:
        """Return scores shaped (samples, outputs), without the inputs marked in `removed`."""

    def removals(self, x: pd.DataFrame) -> Iterator[Removal]:
        """Yield the model's inputs, most important first, in each unit that it has."""
