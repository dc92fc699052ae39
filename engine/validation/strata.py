"""Shuffling labels and scoring predictions among samples that share their technical conditions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import factorial, prod

import numpy as np
import pandas as pd

from markerloom.engine.arrays import Floats, Ints
from markerloom.engine.task import Task


@dataclass(frozen=True)
class Blocks:
    """A block is one patient's samples of one class, which are shuffled together.

    Attributes:
        rows: The task's labelled rows.
        of_sample: The block of each of those.
        first: Each block's first row.
    """

    rows: Ints
    of_sample: Ints
    first: Ints
    labels: Ints

    @classmethod
    def of(cls, task: Task) -> Blocks:
        rows = task.labelled
        keys = np.column_stack([task.patients[rows], task.labels[rows]])
        _, first, block = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return cls(rows, block, rows[first], task.labels[rows[first]])


@dataclass(frozen=True)
class Strata:
    """A level for each block, under the named factors. With no factors, all blocks share one level.

    `associated` are those of the factors that clearly go with the classes.
    """

    factors: tuple[str, ...]
    blocks: Blocks
    levels: Ints
    associated: tuple[str, ...] = ()

    @classmethod
    def whole(cls, task: Task) -> Strata:
        blocks = Blocks.of(task)
        return cls((), blocks, np.zeros_like(blocks.labels))

    def crossed(self, other: Strata) -> Strata:
        levels = pd.factorize(self.levels * (other.levels.max() + 1) + other.levels)[0]
        factors, associated = (
            dict.fromkeys(a + b) for a, b in [(self.factors, other.factors), (self.associated, other.associated)]
        )
        return Strata(tuple(factors), self.blocks, levels, tuple(associated))

    def _counts(self) -> Ints:
        """Levels by classes."""
        counts = np.zeros((self.levels.max() + 1, self.blocks.labels.max() + 1), int)
        np.add.at(counts, (self.levels, self.blocks.labels), 1)
        return counts

    def compared(self) -> Floats:
        """For each class, about how many of its blocks have one of another class to be compared with."""
        counts = self._counts()
        sizes = counts.sum(axis=1, keepdims=True)
        return (2 * counts * (sizes - counts) / sizes).sum(axis=0)

    def relabellings(self) -> int:
        """How many ways there are to deal the labels out within the levels, the true one among them."""
        return prod(factorial(sum(row)) // prod(map(factorial, row)) for row in self._counts().tolist())

    def least_p(self) -> float:
        """Classes of the same sizes can swap their names and score the same, so such shuffles always tie."""
        twins = Counter(map(tuple, self._counts().T.tolist()))
        return prod(map(factorial, twins.values())) / self.relabellings()

    def shuffles(self, seed: int) -> Iterator[Ints]:
        """Every other relabelling once, in random order, as the row that each labelled row takes its label from."""
        rng, blocks, total = np.random.default_rng(seed), self.blocks, self.relabellings()
        seen, places = {blocks.labels.tobytes()}, np.argsort(self.levels, kind="stable")
        while len(seen) < total:
            donors = np.empty_like(places)
            donors[places] = np.lexsort((rng.random(len(places)), self.levels))
            if (labels := blocks.labels[donors].tobytes()) not in seen:
                seen.add(labels)
                yield blocks.first[donors][blocks.of_sample]

    def auc(self, rows: Ints, labels: Ints, scores: Floats) -> float:
        """The mean one-against-rest AUC of these rows, counting only pairs within a level; a half if there are none.

        Levels are weighted as in van Elteren's test.
        """
        levels = self.levels[self.blocks.of_sample[self.blocks.rows.searchsorted(rows)]]
        members = pd.DataFrame(labels[:, None] == np.arange(scores.shape[1]))
        inside, sizes = members.groupby(levels).sum(), members.groupby(levels).count()
        wins = (pd.DataFrame(scores).groupby(levels).rank() * members).groupby(levels).sum() - inside * (inside + 1) / 2
        pairs = (inside * (sizes - inside) / (sizes + 1)).sum()
        return float(((wins / (sizes + 1)).sum() / pairs)[pairs > 0].mean()) if pairs.any() else 0.5


def relabelled(task: Task, donors: Ints) -> Task:
    """A sample's place in the reference moves with its label."""
    rows, labels, reference = task.labelled, task.labels.copy(), task.reference.copy()
    labels[rows], reference[rows] = task.labels[donors], task.reference[donors]
    return replace(task, labels=labels, reference=reference)
