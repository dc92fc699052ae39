"""An undirected, weighted edge list over numbered nodes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats, Ints, Texts


@dataclass(frozen=True)
class Edges:
    """Each edge once, with the lower node first. `ends` is shaped (2, edges)."""

    ends: Ints
    weights: Floats

    @classmethod
    def undirected(cls, ends: Ints, weights: Floats) -> Edges:
        """Drop loops, and keep the heaviest of repeated edges, whichever way they point."""
        keys = (np.minimum(*ends).astype(np.int64) << 32) + np.maximum(*ends)
        # Quick on edges that are already in order, as a layer's are among any genes in order.
        order = np.argsort(keys, kind="stable")
        keys, weights = keys[order], weights[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        heaviest = np.maximum.reduceat(weights, firsts).astype(np.float32)
        edges = cls(np.stack(np.divmod(keys[firsts], 1 << 32)), heaviest)
        return edges.where(edges.ends[0] != edges.ends[1])

    @classmethod
    def union(cls, parts: Iterable[Edges]) -> Edges:
        parts = list(parts)
        return cls.undirected(np.hstack([p.ends for p in parts]), np.hstack([p.weights for p in parts]))

    def __len__(self) -> int:
        return len(self.weights)

    def where(self, keep: Flags | Ints) -> Edges:
        return Edges(self.ends[:, keep], self.weights[keep])

    def keys(self) -> Ints:
        """One integer for each edge, to compare edge lists."""
        return (self.ends[0] << 32) + self.ends[1]

    def degrees(self, nodes: int) -> Ints:
        return np.bincount(self.ends.ravel(), minlength=nodes)

    def dense(self, nodes: Ints) -> Floats:
        """The symmetric adjacency matrix of these nodes, in the order given."""
        positions = pd.Index(nodes).get_indexer(self.ends.ravel()).reshape(2, -1)
        inside = (positions >= 0).all(axis=0)
        adjacency = np.zeros((len(nodes), len(nodes)), dtype=np.float32)
        adjacency[tuple(positions[:, inside])] = self.weights[inside]
        return adjacency + adjacency.T


def edge_table(layers: Mapping[str, Edges], names: Texts) -> pd.DataFrame:
    """All layers in one table of `gene_a`, `gene_b`, `layer` and `weight`."""
    tables = [
        pd.DataFrame({"gene_a": names[e.ends[0]], "gene_b": names[e.ends[1]], "layer": layer, "weight": e.weights})
        for layer, e in layers.items()
    ]
    return pd.concat(tables, ignore_index=True)
