"""How alike samples' profiles are, once what many of them share, such as a run effect, is set aside."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from markerloom.engine.core.arrays import Floats, Ints

# How many leading principal components are removed. Too few leave the runs in, and too many take the patients out.
_DEPTHS = (*range(13), 15, 19, 24, 32)
_MOST_FEATURES = 2000
_ROWS_AT_ONCE = 500


def most_variable(values: Floats, count: int) -> Floats:
    """The columns that vary most, centred, with their gaps at zero."""
    some = pd.DataFrame(values[:: 1 + len(values) // _ROWS_AT_ONCE])
    chosen = some.var().fillna(0).nlargest(count).index
    return np.nan_to_num(values[:, chosen] - some[chosen].mean().to_numpy(np.float64))


@dataclass(frozen=True)
class Likeness:
    """Correlations between the rows of `values`, at each of several depths. Results have the depth as first axis."""

    values: Floats

    @cached_property
    def depths(self) -> list[int]:
        return [depth for depth in _DEPTHS if 4 * depth <= min(self._profiles.shape)]

    @cached_property
    def spreads(self) -> Floats:
        """The standard deviation of unrelated samples' correlations, from medians so that replicates add nothing."""
        rows = np.arange(len(self.values))[:: 1 + len(self.values) // 100]
        found = self._correlations(rows, rows)[:, ~np.eye(len(rows), dtype=bool)]
        return np.maximum(1.4826 * np.median(np.abs(found - np.median(found, axis=1, keepdims=True)), axis=1), 1e-3)

    def nearest(self, count: int) -> tuple[Floats, Ints]:
        """Each sample's highest correlations with others, in order, and who those are."""
        everyone, correlations, neighbours = np.arange(len(self.values)), [], []
        for rows in np.array_split(everyone, 1 + len(everyone) // 100):
            found = self._correlations(rows, everyone)
            found[:, np.arange(len(rows)), rows] = -np.inf
            best = np.argpartition(-found, count - 1)[..., :count]
            neighbours.append(np.take_along_axis(best, np.argsort(-np.take_along_axis(found, best, -1)), -1))
            correlations.append(np.take_along_axis(found, neighbours[-1], -1))
        return np.concatenate(correlations, axis=1), np.concatenate(neighbours, axis=1)

    def excess(self, pairs: Ints, classes: Ints) -> Floats:
        """By how many standard deviations each pair is more alike than its first sample and the other's class."""
        everyone = np.arange(len(self.values))
        found = self._correlations(pairs[0], everyone)
        is_peer = (classes == classes[pairs[1], None]) & (everyone != pairs[..., None]).all(axis=0)
        found -= (found * is_peer).sum(axis=-1, keepdims=True) / is_peer.sum(axis=-1, keepdims=True).clip(min=1)
        # Not `spreads`: any two samples of one run lie many of those above the rest.
        deviations = np.sqrt(np.square(found[:, is_peer]).sum(axis=1) / max(is_peer.sum(), 1))
        return found[:, np.arange(pairs.shape[1]), pairs[1]] / np.maximum(deviations, self.spreads / 2)[:, None]

    @cached_property
    def _profiles(self) -> Floats:
        centred = most_variable(self.values, _MOST_FEATURES).astype(np.float32)
        scaled = centred / np.maximum(centred.std(axis=0), 1e-6)
        return scaled - scaled.mean(axis=1, keepdims=True)

    @cached_property
    def _scores(self) -> Floats:
        if not self._profiles.any():
            return np.zeros((len(self.values), 0), np.float32)
        return self._profiles @ randomized_svd(self._profiles, max(self.depths[-1], 1), random_state=0)[2].T

    @cached_property
    def _lengths(self) -> Floats:
        whole = np.square(self._profiles).sum(axis=1)
        left = [whole - np.square(self._scores[:, :depth]).sum(axis=1) for depth in self.depths]
        # A sample that is itself a component has only rounding errors left.
        return np.sqrt(np.maximum(left, 1e-2 * whole + 1e-6))

    def _correlations(self, rows: Ints, others: Ints) -> Floats:
        products = (self._profiles[rows] @ self._profiles.T)[:, others]
        left = [products - self._scores[rows, :depth] @ self._scores[others, :depth].T for depth in self.depths]
        return np.array(left) / self._lengths[:, rows, None] / self._lengths[:, None, others]
