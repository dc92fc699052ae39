"""Signs of a technical difference between classes in the values themselves: depth, overall level and gaps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from markerloom.engine.core.arrays import Flags, Floats, Ints
from markerloom.engine.data.scale import Scale

DEPTH, LEVEL, DETECTED, MISSING = MEASURES = ("library size", "overall level", "genes detected", "missing values")
# Markers move a few genes, some up and some down. An artefact moves most of them the same way.
ONE_WAY = 0.65
_FEWEST_GENES, _MOST_GENES = 100, 5000
_LEAST_DETECTION_GAP = 0.03


def technical_measures(
    values: Floats, labels: Ints, scale: Scale, library_sizes: Floats | None
) -> Iterator[tuple[str, Floats]]:
    """Each sample's figure for every measure that could explain a difference between these classes."""
    coded = _coded_gaps(values, scale)
    if (gaps := np.isnan(values) | coded).any():
        yield MISSING, gaps.mean(axis=1)
        if (pattern := _pattern(gaps, labels)) is not None:
            yield MISSING, pattern
    if values.shape[1] < _FEWEST_GENES:
        return
    some = np.where(gaps, np.nan, values)[:, :: 1 + values.shape[1] // _MOST_GENES]
    table = pd.DataFrame(some, dtype=float).dropna(axis="columns", how="all")
    if library_sizes is not None:
        counts = np.log1p((2**table - 1).mul(library_sizes / 1e6, axis="index"))
        if _moves_one_way(counts, labels):
            yield DEPTH, np.log(library_sizes.clip(1))
    if _moves_one_way(table, labels):
        yield LEVEL, (table - table.mean()).mean(axis="columns").fillna(0).to_numpy()
    detected = (table > table.min(axis=None)).astype(float).where(table.notna())
    shares = detected.mean(axis="columns").fillna(0)
    if np.ptp(shares.groupby(labels).mean()) >= _LEAST_DETECTION_GAP and _moves_one_way(detected, labels):
        yield DETECTED, shares.to_numpy()


def _moves_one_way(table: pd.DataFrame, labels: Ints) -> bool:
    """Whether some class lies on the same side of the rest in most of the genes that differ at all."""
    for label in np.unique(labels):
        gaps = table[labels == label].mean() - table[labels != label].mean()
        up, down = (gaps > 1e-6).sum(), (gaps < -1e-6).sum()
        if max(up, down) >= ONE_WAY * max(up + down, 1):
            return True
    return False


def _coded_gaps(values: Floats, scale: Scale) -> Flags:
    """Zeros that stand for no measurement: they lie far below every other value, and are not counts."""
    zeros = values == 0
    if scale == "counts" or not 0 < zeros.mean() < 0.4:
        return np.zeros_like(zeros)
    return zeros & (np.nanquantile(values[~zeros], 0.001) > 2)


def _pattern(gaps: Flags, labels: Ints) -> Floats | None:
    """Each sample's place along the genes whose gaps go with the classes more than any would by chance."""
    gaps = gaps[:, gaps.any(axis=0) & ~gaps.all(axis=0)]
    centred, members = gaps - gaps.mean(axis=0, dtype=np.float32), labels == np.unique(labels)[:, None]
    statistics = (np.square(members @ centred) / members.sum(axis=1, keepdims=True)).sum(axis=0) / centred.var(axis=0)
    chosen = centred[:, chdtrc(len(members) - 1, statistics) < 0.01 / max(gaps.shape[1], 1)]
    return np.linalg.svd(chosen, full_matrices=False)[0][:, 0].astype(float).round(6) if chosen.size else None
