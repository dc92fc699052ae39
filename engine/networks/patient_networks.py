"""The record of the patients' own networks that a method hands back."""

from dataclasses import dataclass

import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints


@dataclass(frozen=True)
class PatientNetworks:
    """Changes in correlation against the reference.

    Attributes:
        ends: The edges' genes, as training columns shaped (2, edges).
        reference: Each edge's correlation in the reference, of the same kind as the changes: plain or partial.
        class_means: Edges by classes.
        strongest: The columns `sample`, `edge`, `change` and `reference_correlation`, which is without that sample.
        key_clusters: The columns `sample`, `place`, `mask` and `gene`.
    """

    ends: Ints
    reference: Floats
    class_means: Floats
    strongest: pd.DataFrame
    key_clusters: pd.DataFrame | None = None
