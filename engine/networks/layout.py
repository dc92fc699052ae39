"""Positions for drawing a network, computed once so that the browser only has to paint."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from markerloom.engine.core.arrays import Floats

# The room, in pixels, that a node takes with its label underneath.
CHARACTER_WIDTH, LABEL_MARGIN, NODE_HEIGHT = 9.0, 14.0, 54.0
ASPECT = 1.5
_FILL = 0.36
_VIEW_HEIGHT = 600
_PIVOTS = 100
_STEPS_TIMES_NODES = 50_000


def label_widths(names: Sequence[str]) -> Floats:
    return np.array([max(len(name), 4) * CHARACTER_WIDTH + LABEL_MARGIN for name in names])


def lay_out(names: Sequence[str], edges: pd.DataFrame, aspect: float = ASPECT, prominent: int = 0) -> pd.DataFrame:
    """`x` and `y` for each name, centred on zero, with linked genes close and no two labels overlapping.

    The first `prominent` names stay apart even at their full size on a picture that is shrunk to fit the screen.
    """
    if not len(names):
        return pd.DataFrame(columns=["x", "y"], index=pd.Index([], dtype="str"), dtype=float)
    widths = label_widths(names)
    height = np.sqrt(widths.sum() * NODE_HEIGHT / _FILL / aspect)
    positions = _stress_layout(names, edges) if len(names) > 2 else np.eye(len(names), 2)
    # Blending each coordinate with its rank spreads dense knots over the empty parts of the canvas.
    ranks = positions.argsort(axis=0).argsort(axis=0) / max(len(names) - 1, 1)
    low, high = np.quantile(positions, [0.01, 0.99], axis=0)
    scaled = ((positions - low) / np.maximum(high - low, 1e-9)).clip(-0.1, 1.1)
    evenness = 0.3 if prominent else 0.75
    positions = _separate((evenness * ranks + (1 - evenness) * scaled - 0.5) * [height * aspect, height], widths)
    if prominent and (shrunk := np.ptp(positions[:, 1]) / _VIEW_HEIGHT) > 1:
        positions[:prominent] = shrunk * _separate(positions[:prominent] / shrunk, widths[:prominent])
        positions = _separate(positions, widths)
    positions -= (positions.max(axis=0) + positions.min(axis=0)) / 2
    return pd.DataFrame(positions.round(1), index=list(names), columns=["x", "y"])


def _stress_layout(names: Sequence[str], edges: pd.DataFrame) -> Floats:
    """Distances on the page follow distances in the graph, by stress majorisation from classical scaling."""
    ends = np.stack([pd.Index(names).get_indexer(edges[end]) for end in ("gene_a", "gene_b")])
    ends = ends[:, (ends >= 0).all(axis=0)]
    adjacency = csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(names), len(names)))
    distances = shortest_path(adjacency, directed=False, unweighted=True).astype(np.float32)
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() + 1
    # Distances to a spread of pivots stand in for all of them in the scaling.
    squares = distances[:, :: 1 + len(names) // _PIVOTS] ** 2
    squares = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    positions = np.linalg.svd(squares, full_matrices=False).U[:, :2] * distances.mean() * np.sqrt(len(names)) / 2
    positions = (positions + np.random.default_rng(0).normal(scale=0.05, size=positions.shape)).astype(np.float32)
    inverses = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
    weights = inverses**2
    totals = weights.sum(axis=1, keepdims=True)
    for _ in range(int(np.clip(_STEPS_TIMES_NODES / len(names), 40, 200))):
        pushes = inverses / np.maximum(cdist(positions, positions).astype(np.float32), 1e-4)
        pulls = weights @ positions - pushes @ positions + pushes.sum(axis=1, keepdims=True) * positions
        positions = pulls / totals
    return positions.astype(float)


def _separate(positions: Floats, widths: Floats) -> Floats:
    for attempt in range(2000):
        first, second = KDTree(positions / [widths.max(), NODE_HEIGHT]).query_pairs(1, np.inf, output_type="ndarray").T
        offsets = positions[first] - positions[second]
        needed = np.column_stack([(widths[first] + widths[second]) / 2, np.full(len(first), NODE_HEIGHT)])
        overlap = needed - np.abs(offsets)
        colliding = (overlap > 0).all(axis=1, keepdims=True)
        if not colliding.any():
            break
        shorter_way = overlap.argmin(axis=1)[:, None] == np.arange(2)
        push = np.copysign(overlap / 4 + 0.25, offsets) * shorter_way * colliding
        np.add.at(positions, first, push)
        np.subtract.at(positions, second, push)
        if attempt > 100:
            positions *= 1.002
    return positions
