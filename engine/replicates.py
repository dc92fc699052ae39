"""Finding samples of one patient by their profiles. A copy or a replicate in another fold would leak its class."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from markerloom.engine.arrays import Floats, Ints

MOST_REPLICATES = 6
# How many times farther the next sample lies than a replicate. In public cohorts 1.1 is usual, and 1.8 the most.
CLEAR_GAP, USUAL_GAP = 2, 1.25
# Among fewer features, unrelated samples lie close by chance.
_FEWEST_FEATURES, _MOST_FEATURES = 200, 1000
_ROWS_AT_ONCE = 500


def link_patients(patients: pd.Series, expression: pd.DataFrame, labels: pd.Series, by_likeness: bool) -> Ints:
    """Number the patients, joining those whose profiles are identical or, `by_likeness`, far closer than most."""
    values, count = expression.to_numpy(), len(patients)
    patient = pd.factorize(patients.fillna(patients.index.to_series() + " (no patient)"), sort=True)[0]
    profile = pd.factorize(np.array([row.tobytes() for row in values], dtype=object))[0]
    ends = np.array([patient, count + profile])
    if by_likeness and values.shape[1] >= _FEWEST_FEATURES and count > 2:
        classes = pd.factorize(labels, use_na_sentinel=False)[0]
        ends = np.hstack([ends, patient[_replicates(values, np.bincount(classes)[classes])]])
    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(2 * count, 2 * count))
    return connected_components(links, directed=False)[1][patient]


def _replicates(values: Floats, class_sizes: Ints) -> Ints:
    """Pairs of samples, shaped (2, pairs): each with its neighbours before the widest gap in its distances."""
    distances, neighbours = _nearest(values, min(MOST_REPLICATES, len(values) - 1))
    gaps = distances[:, 1:] / np.maximum(distances[:, :-1], 1e-9)
    # A group that is much of its class is that class, as with cultures of one cell line.
    gaps[np.arange(gaps.shape[1]) + 2 > class_sizes[:, None] / 3] = 0
    widest = gaps.max(axis=1)
    # Where most samples have such a gap, the study was replicated, and a narrower one is believed.
    needed = USUAL_GAP if np.median(widest) >= USUAL_GAP else CLEAR_GAP
    samples, places = np.nonzero((widest >= needed)[:, None] & (np.arange(gaps.shape[1]) <= gaps.argmax(1)[:, None]))
    return np.array([samples, neighbours[samples, places]])


def _nearest(values: Floats, count: int) -> tuple[Floats, Ints]:
    """Each sample's distances to its nearest others, in order, over the most variable features."""
    some = pd.DataFrame(values[:: 1 + len(values) // _ROWS_AT_ONCE])
    chosen = some.var().fillna(0).nlargest(_MOST_FEATURES).index
    centred = np.nan_to_num(values[:, chosen] - some[chosen].mean().to_numpy(np.float64))
    lengths, distances, neighbours = np.square(centred).sum(axis=1), [], []
    for rows in np.array_split(np.arange(len(values)), 1 + len(values) // _ROWS_AT_ONCE):
        squared = lengths[rows, None] + lengths - 2 * centred[rows] @ centred.T
        squared[np.arange(len(rows)), rows] = np.inf
        neighbours.append(np.argpartition(squared, np.arange(count))[:, :count])
        distances.append(np.take_along_axis(squared, neighbours[-1], axis=1))
    return np.sqrt(np.vstack(distances).clip(min=0)), np.vstack(neighbours)
