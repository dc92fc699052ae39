"""Shuffling outcomes among samples that share their technical conditions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import factorial, prod

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints, cross_counts
from markerloom.engine.design.task import Task
from markerloom.engine.outcomes.base import Outcome


@dataclass(frozen=True)
class Blocks:
    """A block is one patient's samples of one outcome, which are shuffled together.

    Attributes:
        rows: The task's labelled rows.
        of_sample: The block of each of those.
        first: Each block's first row.
        outcome: Each block's outcome.
    """

    rows: Ints
    of_sample: Ints
    first: Ints
    outcome: Outcome

    @classmethod
    def of(cls, task: Task) -> Blocks:
        rows = task.labelled
        keys = np.column_stack([task.patients[rows], task.outcome.codes[rows]])
        _, first, block = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return cls(rows, block, rows[first], task.outcome[rows[first]])


@dataclass(frozen=True)
class Strata:
    """A level for each block, under the named factors. With no factors, all blocks share one level.

    `associated` are those of the factors that clearly go with the outcome.
    """

    factors: tuple[str, ...]
    blocks: Blocks
    levels: Ints
    associated: tuple[str, ...] = ()

    @classmethod
    def whole(cls, task: Task) -> Strata:
        blocks = Blocks.of(task)
        return cls((), blocks, np.zeros_like(blocks.first))

    def crossed(self, other: Strata) -> Strata:
        levels = pd.factorize(self.levels * (other.levels.max() + 1) + other.levels)[0]
        factors, associated = (
            dict.fromkeys(a + b) for a, b in [(self.factors, other.factors), (self.associated, other.associated)]
        )
        return Strata(tuple(factors), self.blocks, levels, tuple(associated))

    def of_rows(self, rows: Ints) -> Ints:
        """Return the level of each of these rows of the task."""
        return self.levels[self.blocks.of_sample[self.blocks.rows.searchsorted(rows)]]

    def compared(self) -> Floats:
        """Return the outcome's sizes, counting only the blocks that have another to be compared with."""
        return self.blocks.outcome.sizes(self.levels)

    @cached_property
    def _counts(self) -> Ints:
        return cross_counts(self.levels, self.blocks.outcome.codes)

    def relabellings(self) -> int:
        """Count the ways to deal the outcomes out within the levels, the true one among them."""
        return prod(factorial(sum(row)) // prod(map(factorial, row)) for row in self._counts.tolist())

    def least_p(self) -> float:
        """Return the p-value of a score that no shuffle beats."""
        return self.blocks.outcome.ties(self._counts) / self.relabellings()

    def shuffles(self, seed: int) -> Iterator[Ints]:
        """Yield every other relabelling once, in random order, as each labelled row's donor of its outcome."""
        rng, blocks, total = np.random.default_rng(seed), self.blocks, self.relabellings()
        codes = blocks.outcome.codes
        seen, places = {codes.tobytes()}, np.argsort(self.levels, kind="stable")
        while len(seen) < total:
            donors = np.empty_like(places)
            donors[places] = np.lexsort((rng.random(len(places)), self.levels))
            if (dealt := codes[donors].tobytes()) not in seen:
                seen.add(dealt)
                yield blocks.first[donors][blocks.of_sample]


def relabelled(task: Task, donors: Ints) -> Task:
    """Return the task with each labelled row given its donor's outcome, clinical terms and place in the reference."""
    rows = np.arange(len(task.outcome))
    rows[task.labelled] = donors
    return replace(task, outcome=task.outcome[rows], reference=task.reference[rows], covariates=task.covariates[rows])
