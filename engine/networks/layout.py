"""Positions for drawing a network, computed once so that the browser only has to paint."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path

from markerloom.engine.arrays import Floats

# The room, in pixels, that a node takes with its label underneath.
CHARACTER_WIDTH, LABEL_MARGIN, NODE_HEIGHT = 9.0, 14.0, 54.0
ASPECT = 1.5
_FILL = 0.36


def label_widths(names: Sequence[str]) -> Floats:
    return np.array([max(len(name), 4) * CHARACTER_WIDTH + LABEL_MARGIN for name in names])


def lay_out(names: Sequence[str], edges: pd.DataFrame, aspect: float = ASPECT) -> pd.DataFrame:
    """`x` and `y` for each name, centred on zero, with linked genes close and no two labels overlapping."""
    if not len(names):
        return pd.DataFrame(columns=["x", "y"], index=pd.Index([], dtype="str"), dtype=float)
    widths = label_widths(names)
    height = np.sqrt(widths.sum() * NODE_HEIGHT / _FILL / aspect)
    positions = _stress_layout(names, edges) if len(names) > 2 else np.eye(len(names), 2)
    # Blending each coordinate with its rank spreads dense knots over the empty parts of the canvas.
    ranks = positions.argsort(axis=0).argsort(axis=0) / max(len(names) - 1, 1)
    scaled = (positions - positions.min(axis=0)) / np.maximum(np.ptp(positions, axis=0), 1e-9)
    positions = _separate((0.75 * ranks + 0.25 * scaled - 0.5) * [height * aspect, height], widths)
    return pd.DataFrame(positions.round(1), index=list(names), columns=["x", "y"])


def _stress_layout(names: Sequence[str], edges: pd.DataFrame) -> Floats:
    """Distances on the page follow distances in the graph, by stress majorisation from classical scaling."""
    ends = np.stack([pd.Index(names).get_indexer(edges[end]) for end in ("gene_a", "gene_b")])
    adjacency = np.zeros((len(names), len(names)))
    adjacency[tuple(ends[:, (ends >= 0).all(axis=0)])] = 1
    distances = shortest_path(adjacency, directed=False, unweighted=True)
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() + 1
    centring = np.eye(len(names)) - 1 / len(names)
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    positions = vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1]))
    positions += np.random.default_rng(0).normal(scale=0.05, size=positions.shape)
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    for _ in range(200):
        offsets = positions[:, None] - positions
        wanted = positions + offsets * (distances / np.maximum(np.linalg.norm(offsets, axis=2), 1e-9))[..., None]
        positions = (weights[..., None] * wanted).sum(axis=1) / weights.sum(axis=1, keepdims=True)
    return positions


def _separate(positions: Floats, widths: Floats) -> Floats:
    needed = np.stack(np.broadcast_arrays((widths[:, None] + widths) / 2, NODE_HEIGHT), axis=2)
    others = ~np.eye(len(positions), dtype=bool)
    for attempt in range(2000):
        offsets = positions[:, None] - positions
        overlap = needed - np.abs(offsets)
        colliding = (overlap > 0).all(axis=2) & others
        if not colliding.any():
            break
        shorter_way = overlap.argmin(axis=2)[..., None] == np.arange(2)
        positions = positions + (np.sign(offsets) * (overlap / 2 + 0.5) * shorter_way * colliding[..., None]).sum(1) / 2
        if attempt > 100:
            positions *= 1.002
    return positions - (positions.max(axis=0) + positions.min(axis=0)) / 2
