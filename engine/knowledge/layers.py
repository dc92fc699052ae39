"""Known relations between genes, one weighted layer for each kind."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints, Texts
from markerloom.engine.core.edges import Edges
from markerloom.engine.knowledge.mouse import as_human
from markerloom.engine.knowledge.paths import BUNDLE

PHYSICAL = "Physical"
COEXPRESSION = "Co-expression"
PREDICTED = "Predicted"
OWN_LAYER = "Your network"
PANEL_PAIR = "Panel pair"
BUNDLED_LAYERS = {
    PHYSICAL: "physical",
    "Pathway": "pathway",
    "Co-localisation": "colocalisation",
    "Shared domain": "shared_domains",
}


@dataclass(frozen=True)
class Layer:
    """A network over human gene symbols. `ends` holds positions in `genes`, shaped (2, edges)."""

    genes: pd.Index
    ends: Ints
    weights: Floats

    @classmethod
    def from_table(cls, table: pd.DataFrame, rename: Callable[[list[str]], list[str]] = list) -> Layer:
        """Make a layer from the columns `gene_a`, `gene_b` and, optionally, `weight`, sorted once for every fit."""
        codes, typed = pd.factorize(pd.concat([table["gene_a"], table["gene_b"]]))
        places, genes = pd.factorize(pd.Index(rename(typed.tolist()), dtype="str"), sort=True)
        weights = table.get("weight", pd.Series(1.0, index=table.index)).to_numpy("float32")
        edges = Edges.undirected(places.astype(np.int32)[codes].reshape(2, -1), weights / weights.max(initial=1e-12))
        return cls(genes, edges.ends.astype(np.int32), edges.weights)

    def among(self, names: Texts) -> Edges:
        """The edges that join two of these genes, by their positions in `names`."""
        positions = pd.Index(as_human(names)).get_indexer(self.genes)
        present = np.flatnonzero(np.logical_and(*(positions >= 0)[self.ends]))
        return Edges.undirected(positions[self.ends.take(present, axis=1)], self.weights[present])

    def shuffled(self, names: Texts, rng: np.random.Generator) -> Layer:
        """Among these genes, with each keeping its number of links, less the few that land on a loop or a repeat."""
        genes = pd.unique(names)
        edges = self.among(genes)
        return Layer(pd.Index(as_human(genes)), rng.permutation(edges.ends.ravel()).reshape(2, -1), edges.weights)


type Layers = Mapping[str, Layer]


@cache
def bundled_layers() -> Layers:
    return {
        name: Layer.from_table(pd.read_csv(BUNDLE / "networks" / f"{stem}.tsv.gz", sep="\t", na_filter=False))
        for name, stem in BUNDLED_LAYERS.items()
    }
