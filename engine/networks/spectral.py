"""Spectral clustering of gene embeddings, with the number of clusters from the elbow rule."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from markerloom.engine.arrays import Floats, Ints

FEWEST_CLUSTERS = 4
MOST_CLUSTERS = 24
_STARTS = 3
_STEPS = 15


@dataclass(frozen=True)
class Clustering:
    """Each gene's cluster, and the within-cluster sum of squares for 1, 2, 3... clusters."""

    labels: Ints
    spreads: Floats


def spectral_clusters(embeddings: Tensor, rng: np.random.Generator, clusters: int | None = None) -> Clustering:
    most = max(1, min(max(MOST_CLUSTERS, clusters or 0), len(embeddings) // 3))
    coordinates = spectral_coordinates(embeddings, most)
    options = [k_means(torch.nn.functional.normalize(coordinates[:, :k], dim=1), k, rng) for k in range(1, most + 1)]
    spreads = torch.stack([_spread(embeddings, labels, k) for k, labels in enumerate(options, 1)]).cpu().numpy()
    # The first few splits are so steep that they would always hold the elbow, leaving clusters of hundreds of genes.
    fewest = min(FEWEST_CLUSTERS, most)
    chosen = options[min(clusters or fewest + elbow(spreads[fewest - 1 :]), most) - 1]
    return Clustering(np.unique(chosen.cpu().numpy(), return_inverse=True)[1], spreads)


def spectral_coordinates(embeddings: Tensor, count: int) -> Tensor:
    """The lowest eigenvectors of I - D^-1/2 W D^-1/2, for Gaussian similarity W as wide as the median distance."""
    distances = torch.cdist(embeddings, embeddings)
    similarity = torch.exp(-0.5 * (distances / distances.median().clamp_min(1e-6)) ** 2)
    scaling = similarity.sum(1).rsqrt()
    return torch.linalg.eigh(scaling[:, None] * similarity * scaling).eigenvectors[:, -count:].flip(1)


def elbow(curve: Floats) -> int:
    """The position on a falling curve that lies farthest below the line between its ends."""
    return int(np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve))


def k_means(points: Tensor, clusters: int, rng: np.random.Generator) -> Tensor:
    """The best of a few runs of Lloyd's algorithm, run together from mutually distant points of unit length."""
    centres = points[torch.as_tensor(rng.integers(len(points), size=(_STARTS, 1)), device=points.device)]
    for _ in range(clusters - 1):
        farthest = (centres @ points.T).amax(1).argmin(1)
        centres = torch.cat([centres, points[farthest][:, None]], 1)
    for _ in range(_STEPS):
        closeness, labels = (points @ centres.mT - centres.square().sum(2)[:, None] / 2).max(2)
        members = points.new_zeros(_STARTS, clusters, len(points)).scatter_(1, labels[:, None], 1)
        centres = members @ points / members.sum(2, keepdim=True).clamp_min(1)
    return labels[closeness.sum(1).argmax()]


def _spread(points: Tensor, labels: Tensor, clusters: int) -> Tensor:
    members = torch.nn.functional.one_hot(labels, clusters).float()
    centres = members.T @ points / members.sum(0)[:, None].clamp_min(1)
    return (points - centres[labels]).square().sum()
