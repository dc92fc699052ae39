"""What is kept of the patients' own networks: each class's mean network, and each patient's strongest edges."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.networks.patient_networks import PatientNetworks
from markerloom.engine.networks.sample_networks import Reference
from markerloom.engine.preparation.training_data import TrainingData

EDGES_A_PATIENT = 30

type Changes = Iterable[tuple[slice, torch.Tensor]]


def class_networks(changes: Changes, labels: Ints) -> Floats:
    """The mean change of each edge in each class, shaped (edges, classes)."""
    members = torch.nn.functional.one_hot(torch.as_tensor(labels)).float()
    shares, means = members / members.sum(0), []
    for _, change in changes:
        shares = shares.to(change.device)
        means.append(change @ shares)
    return torch.cat(means).cpu().numpy() if means else np.zeros((0, shares.shape[1]), np.float32)


def collect_patient_networks(
    training: TrainingData,
    ends: Ints,
    changes: Changes,
    key_clusters: pd.DataFrame | None = None,
    partial: Floats | None = None,
) -> PatientNetworks:
    """Summarise the blocks of significant changes in one pass.

    `ends` holds the edges' training columns. `partial` holds the reference's partial correlations, where the changes
    are to those and not to plain ones.
    """
    samples = len(training.groups.labels)
    strongest, edges = np.zeros((0, samples), np.float32), np.zeros((0, samples), int)

    def keeping_the_strongest() -> Changes:
        nonlocal strongest, edges
        for block, change in changes:
            values = np.vstack([strongest, change.cpu().numpy()])
            numbers = np.vstack([edges, np.arange(block.start, block.start + len(change))[:, None].repeat(samples, 1)])
            best = np.argpartition(-np.abs(values), min(EDGES_A_PATIENT, len(values) - 1), axis=0)[:EDGES_A_PATIENT]
            strongest, edges = np.take_along_axis(values, best, 0), np.take_along_axis(numbers, best, 0)
            yield block, change

    means = class_networks(keeping_the_strongest(), training.groups.labels)
    place, sample = np.nonzero(strongest)
    edge, change = edges[place, sample], strongest[place, sample].astype(float)
    reference = _plain_correlations(training, ends) if partial is None else partial
    # A member of the reference is measured against the other members, so its change is already in the whole's value.
    without = reference[edge] - change * training.in_reference[sample]
    own = {"sample": training.samples[sample], "edge": edge, "change": change, "reference_correlation": without}
    return PatientNetworks(ends, reference, means, pd.DataFrame(own), key_clusters)


def _plain_correlations(training: TrainingData, ends: Ints) -> Floats:
    genes, positions = np.unique(ends, return_inverse=True)
    return Reference.of(training.reference[:, genes]).correlations(positions.reshape(2, -1))
