"""The tables behind the views of class networks and of one patient's network."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Ints
from markerloom.engine.discovery.fitting import Fit
from markerloom.engine.networks.layout import lay_out
from markerloom.engine.networks.patient_networks import PatientNetworks
from markerloom.engine.preparation.features import Feature

GENES_SHOWN = 26
ASPECT = 1.25


def patient_tables(fit: Fit, patients: PatientNetworks) -> dict[str, pd.DataFrame]:
    training = fit.training
    pairs = pd.DataFrame(training.names[patients.ends.T], columns=["gene_a", "gene_b"], dtype="str")
    chosen = _telling_edges(fit, patients, pairs)
    shown = pairs.iloc[chosen].assign(
        in_panel=lambda table: (table["gene_a"] + "|" + table["gene_b"]).isin(fit.panel.names)
    )
    genes = np.unique(patients.ends[:, chosen])
    names = training.names[genes].tolist()
    by_class = [
        shown.assign(**{"class": name, "change": patients.class_means[chosen, label]}).assign(
            reference_correlation=patients.reference[chosen]
        )
        for label, name in enumerate(training.groups.names)
    ]
    values = pd.DataFrame(np.vstack([training.values[:, genes], training.reference[:, genes]]), columns=names)
    tables = {
        "class_networks": with_effects(pd.concat(by_class)),
        "class_network_genes": lay_out(names, shown, ASPECT).rename_axis("gene").reset_index(),
        # Its rows are the samples of `patient_samples`, then the reference.
        "pair_values": values,
        "patient_samples": pd.DataFrame({"sample": training.samples, "class": training.groups.of_samples}),
        "patient_edges": with_effects(patients.strongest.join(pairs, on="edge").drop(columns="edge")),
    }
    return tables if patients.key_clusters is None else tables | {"key_clusters": patients.key_clusters}


def with_effects(links: pd.DataFrame) -> pd.DataFrame:
    """Add whether each change leaves the correlation stronger or weaker, and whether it reverses the sign."""
    before = links["reference_correlation"]
    after = before + links["change"]
    effects = np.select([after.abs() > before.abs(), after.abs() < before.abs()], ["gained", "lost"], "unchanged")
    return links.assign(effect=effects, reversed=before * after < 0)


def _telling_edges(fit: Fit, patients: PatientNetworks, pairs: pd.DataFrame) -> Ints:
    """The panel's pairs, then the edges on which the classes differ most, until the picture is full."""
    in_panel = (pairs["gene_a"] + "|" + pairs["gene_b"]).isin(fit.panel.names).to_numpy()
    difference = np.ptp(patients.class_means, axis=1)
    chosen: list[int] = []
    genes: set[int] = set()
    for edge in np.lexsort((-difference, ~in_panel))[: 2 * GENES_SHOWN + in_panel.sum()]:
        joined = genes | set(patients.ends[:, edge])
        if in_panel[edge] or (len(joined) <= GENES_SHOWN and difference[edge] > 0):
            chosen.append(edge)
            genes = joined
    return np.array(chosen, int)


def marker_overlap(class_markers: Mapping[str, Sequence[Feature]]) -> pd.DataFrame:
    """For each combination of classes, the markers that exactly those classes have."""
    rows = [(name, feature.name) for name, features in class_markers.items() for feature in features]
    owners = pd.DataFrame(rows, columns=["class", "marker"]).groupby("marker", sort=False)["class"].agg(" + ".join)
    table = owners.reset_index().groupby("class")["marker"].agg(count="size", markers=", ".join)
    return table.sort_values("count", ascending=False).rename_axis("classes").reset_index()
