"""Finding samples of one patient by their profiles. A copy or a replicate in another fold would leak its class."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.design.likeness import Likeness, most_variable

MOST_REPLICATES = 6
# How many times farther the next sample lies than a replicate. In public cohorts 1.1 is usual, and 1.8 the most.
CLEAR_GAP, USUAL_GAP = 2, 1.25
# Among fewer features, unrelated samples lie close by chance.
_FEWEST_FEATURES, _MOST_FEATURES = 200, 1000
_ROWS_AT_ONCE = 500
# Three patients in each of two classes, measured twice.
_FEWEST_SAMPLES = 12
# The gap, in spreads, that a quarter of the samples must show. Small cohorts show wider ones by chance.
_TELLING_GAP, _CHANCE_GAP_TIMES_SAMPLES = 2, 60


def link_patients(patients: pd.Series, expression: pd.DataFrame, labels: pd.Series, by_likeness: bool) -> Ints:
    """Number the patients, joining those whose profiles are identical or, `by_likeness`, far closer than most."""
    values, classes = expression.to_numpy(), pd.factorize(labels, use_na_sentinel=False)[0]
    pairs = [pairs_within(pd.Series([row.tobytes() for row in values]))]
    if by_likeness and values.shape[1] >= _FEWEST_FEATURES and len(values) > 2:
        pairs.append(_replicates(values, np.bincount(classes)[classes]))
    if by_likeness and min(values.shape) >= _FEWEST_SAMPLES:
        pairs.append(_replicates_across_runs(Likeness(values), classes))
    return joined(numbered_patients(patients), np.hstack(pairs))


def numbered_patients(patients: pd.Series) -> Ints:
    """Number the patients in the order of their ids. A sample with no id is a patient of its own."""
    return pd.factorize(patients.fillna(patients.index.to_series() + " (no patient)"), sort=True)[0]


def pairs_within(groups: pd.Series) -> Ints:
    """Pairs of positions, shaped (2, pairs): each sample with the one before it in its group."""
    before = pd.Series(np.arange(len(groups))).groupby(groups.to_numpy()).shift().dropna()
    return np.array([before.to_numpy(), before.index], int)


def joined(patients: Ints, pairs: Ints) -> Ints:
    """Renumber the patients so that both samples of each pair have the same one."""
    count = patients.max() + 1
    links = coo_array((np.ones(pairs.shape[1]), tuple(patients[pairs])), shape=(count, count))
    return connected_components(links, directed=False)[1][patients]


def _replicates_across_runs(likeness: Likeness, classes: Ints) -> Ints:
    """Pairs that stand out once the leading principal components, and with them any run effect, are removed."""
    correlations, neighbours = likeness.nearest(MOST_REPLICATES)
    # Small batches look like replicates too, but unlike them they mix the classes.
    is_kin = np.logical_and.accumulate(classes[neighbours] == classes[:, None], axis=-1)
    is_group = is_kin[..., :-1] & (np.arange(2, MOST_REPLICATES + 1) <= np.bincount(classes)[classes, None] / 3)
    is_linked = np.zeros_like(is_group)

    if likeness.values.shape[1] >= _FEWEST_FEATURES:
        distances = np.sqrt(np.maximum(1 - correlations[1:], 1e-6))
        is_clear = is_group[1:] & (distances[..., 1:] >= CLEAR_GAP * distances[..., :-1])
        is_linked[1:] = np.logical_or.accumulate(is_clear[..., ::-1], axis=-1)[..., ::-1]

    gaps = is_group * -np.diff(correlations) / likeness.spreads[:, None, None]
    usual = np.quantile(gaps.max(axis=-1), 0.75, axis=1)
    depth = usual.argmax()
    if usual[depth] >= max(_TELLING_GAP, _CHANCE_GAP_TIMES_SAMPLES / len(classes)):
        # The clearest groups show how alike replicates are in this study, which then finds the less clear ones.
        clearest = np.flatnonzero(gaps[depth].max(axis=1) >= usual[depth])
        last = gaps[depth, clearest].argmax(axis=1)
        level = np.median(correlations[depth, clearest, last] + correlations[depth, clearest, last + 1]) / 2
        is_linked[depth] |= is_group[depth] & (correlations[depth, :, :-1] >= level)
    depths, samples, places = np.nonzero(is_linked)
    return np.array([samples, neighbours[depths, samples, places]])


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
    centred = most_variable(values, _MOST_FEATURES)
    lengths, distances, neighbours = np.square(centred).sum(axis=1), [], []
    for rows in np.array_split(np.arange(len(values)), 1 + len(values) // _ROWS_AT_ONCE):
        squared = lengths[rows, None] + lengths - 2 * centred[rows] @ centred.T
        squared[np.arange(len(rows)), rows] = np.inf
        neighbours.append(np.argpartition(squared, np.arange(count))[:, :count])
        distances.append(np.take_along_axis(squared, neighbours[-1], axis=1))
    return np.sqrt(np.vstack(distances).clip(min=0)), np.vstack(neighbours)
