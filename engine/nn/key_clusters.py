"""Each patient's gene clusters in order of importance, and what recurs among them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints, Texts
from markerloom.engine.models.removal import NEVER

CLUSTERS_SHOWN = 10


@dataclass(frozen=True)
class Clusters:
    """Patients' clusters, most important first. `members` and `weights` are shaped (samples, clusters, genes)."""

    slots: Ints
    importance: Floats
    members: Ints
    weights: Floats

    def take(self, places: Ints) -> Clusters:
        rows = np.arange(len(self.slots))[:, None]
        return Clusters(*(part[rows, places] for part in (self.slots, self.importance, self.members, self.weights)))

    def leading(self, count: int) -> Clusters:
        return self.take(np.arange(min(count, self.slots.shape[1])))

    def gene_weights(self, genes: int) -> Floats:
        totals = np.zeros((len(self.slots), genes))
        np.add.at(totals, (np.arange(len(totals))[:, None, None], self.members), self.weights)
        return totals

    def removal_steps(self, genes: int) -> Ints:
        """Return the step at which each gene goes, which is with the first cluster that holds it."""
        steps = np.full((len(self.slots), genes), NEVER)
        places = np.where(self.weights > 0, np.arange(self.slots.shape[1])[:, None], NEVER)
        np.minimum.at(steps, (np.arange(len(steps))[:, None, None], self.members), places)
        return steps

    def table(self, samples: Texts, names: Texts) -> pd.DataFrame:
        sample, place, member = np.nonzero(self.weights)
        columns = {"sample": samples[sample], "place": place + 1, "mask": self.importance[sample, place]}
        return pd.DataFrame(columns | {"gene": names[self.members[sample, place, member]]})

    def recurring(self, names: Texts, order: Ints) -> pd.DataFrame:
        """The clusters that are most often key, with each gene in the one that most often holds it."""
        sample, place, member = np.nonzero(self.weights)
        seen = pd.DataFrame({"node": self.members[sample, place, member], "slot": self.slots[sample, place]})
        seen = seen[seen["slot"].isin(seen["slot"].value_counts().index[:CLUSTERS_SHOWN])]
        home = seen.value_counts().reset_index().drop_duplicates("node").set_index("node")
        home = home.reindex(order).dropna()
        numbers = pd.factorize(home["slot"])[0] + 1
        is_key = home.groupby("slot").cumcount().to_numpy() < self.members.shape[2]
        return pd.DataFrame({"gene": names[home.index], "cluster": numbers, "key": is_key})
