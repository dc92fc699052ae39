"""The co-expression layer, and the full set of layers around it."""

import numpy as np

from markerloom.engine.core.arrays import Floats, Texts
from markerloom.engine.core.edges import Edges
from markerloom.engine.knowledge.layers import COEXPRESSION, Layers

PARTNERS = 5
MIN_CORRELATION = 0.5
_BLOCK = 2048


def coexpression(standardised: Floats) -> Edges:
    """Join each gene to its most correlated partners, weighted by |r|."""
    samples, genes = standardised.shape
    partners = min(PARTNERS, genes)
    parts = []
    for start in range(0, genes, _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, genes))
        strength = np.abs(standardised[:, rows].T @ standardised) / samples
        strength[rows - start, rows] = 0
        best = np.argpartition(-strength, partners - 1, axis=1)[:, :partners]
        ends = np.stack([rows.repeat(partners), best.ravel()])
        parts.append(Edges(ends, np.take_along_axis(strength, best, axis=1).ravel()))
    edges = Edges.union(parts)
    return edges.where(edges.weights >= MIN_CORRELATION)


def build_layers(prior: Layers, names: Texts, standardised: Floats) -> dict[str, Edges]:
    """The prior layers among these genes, and their co-expression in these samples."""
    return {name: layer.among(names) for name, layer in prior.items()} | {COEXPRESSION: coexpression(standardised)}
