"""Spectral clustering of gene embeddings, with the number of clusters from the elbow rule."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from torch import Tensor

from markerloom.engine.core.arrays import Floats, Ints

FEWEST_CLUSTERS = 4
MOST_CLUSTERS = 24
_STARTS = 3
_STEPS = 15


@dataclass(frozen=True)
class Clustering:
    """Each gene's cluster, and the within-cluster sum of squares for 1, 2, 3... clusters."""

    labels: Ints
    inertias: Floats


def spectral_clusters(embeddings: Tensor, rng: np.random.Generator, clusters: int | None = None) -> Clustering:
    most = max(1, min(max(MOST_CLUSTERS, clusters or 0), len(embeddings) // 3))
    coordinates, points = spectral_coordinates(embeddings, most).cpu().numpy(), embeddings.cpu().numpy()
    options = [_k_means(normalize(coordinates[:, :count]), rng) for count in range(1, most + 1)]
    inertias = np.array([_inertia(points, labels) for labels in options])
    # The first few splits are so steep that they would always hold the elbow, leaving clusters of hundreds of genes.
    fewest = min(FEWEST_CLUSTERS, most)
    chosen = options[min(clusters or fewest + elbow(inertias[fewest - 1 :]), most) - 1]
    return Clustering(chosen, inertias)


def spectral_coordinates(embeddings: Tensor, count: int) -> Tensor:
    """The lowest eigenvectors of I - D^-1/2 W D^-1/2, for Gaussian similarity W as wide as the median distance."""
    distances = torch.cdist(embeddings, embeddings)
    similarity = torch.exp(-0.5 * (distances / distances.median().clamp_min(1e-6)) ** 2)
    scaling = similarity.sum(1).rsqrt()
    return torch.linalg.eigh(scaling[:, None] * similarity * scaling).eigenvectors[:, -count:].flip(1)


def elbow(curve: Floats) -> int:
    """The position on a falling curve that lies farthest below the line between its ends."""
    return int(np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve))


def _k_means(points: Floats, rng: np.random.Generator) -> Ints:
    """Return labels from 0 for as many clusters as the points have dimensions, or as there are distinct points."""
    count = min(points.shape[1], len({point.tobytes() for point in points.round(3) + 0.0}))
    means = KMeans(count, n_init=_STARTS, max_iter=_STEPS, random_state=int(rng.integers(2**31)))
    return np.unique(means.fit_predict(points), return_inverse=True)[1]


def _inertia(points: Floats, labels: Ints) -> float:
    return float(np.square(points - pd.DataFrame(points).groupby(labels).mean().to_numpy()[labels]).sum())
