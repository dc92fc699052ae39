"""Spectral cleaning of a network layer."""

import numpy as np
import torch

from markerloom.engine.core.edges import Edges


def purify(edges: Edges, energy: float, device: torch.device) -> Edges:
    """Reweight edges from the strongest eigenvectors that hold this share of the layer's energy.

    Edges whose new weight is not positive are dropped, and none are added.
    """
    if not len(edges):
        return edges
    nodes, positions = np.unique(edges.ends, return_inverse=True)
    eigenvalues, vectors = torch.linalg.eigh(torch.as_tensor(edges.dense(nodes), device=device))
    power = eigenvalues.square()
    descending = power.sort(descending=True).values
    weakest = descending[(descending.cumsum(0) < energy * power.sum()).sum().clamp_max(len(power) - 1)]
    # Equal eigenvalues go together: which of them comes first is an accident of rounding.
    kept = eigenvalues * (power >= weakest * (1 - 1e-3))
    first, second = torch.as_tensor(positions.reshape(2, -1), device=device)
    weights = ((vectors * kept) @ vectors.T)[first, second].cpu().numpy()
    return Edges(edges.ends, weights).where(weights > 1e-4)
