"""The agreement between the folds' panels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np


def selection_frequency(panels: Sequence[Sequence[str]]) -> dict[str, float]:
    return {name: count / len(panels) for name, count in Counter(name for p in panels for name in p).items()}


def nogueira_stability(panels: Sequence[Sequence[str]], features: int) -> float:
    """Return the panels' stability.

    1 where all panels are the same, and 0 where they agree as much as random ones (Nogueira et al. 2018).
    """
    frequency = np.array(list(selection_frequency(panels).values()))
    variance = len(panels) / (len(panels) - 1) * (frequency * (1 - frequency)).sum()
    by_chance = frequency.sum() * (1 - frequency.sum() / features)
    return float(1 - variance / by_chance) if by_chance > 1e-9 else 1.0
