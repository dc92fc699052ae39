"""Preferring, of two features that are about as good, the one that other platforms can measure."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from markerloom.engine.core.arrays import Floats
from markerloom.engine.knowledge.genes import descriptions_in_any_species
from markerloom.engine.methods.base import Selection

# Twice the log-likelihood that a panel may lose for each target. Chance alone gave the chosen feature about as much.
TOLERATED_LOSS = 6
_RUNNERS_UP, _RIDGE = 10, 0.1


def with_known_genes(selection: Selection, size: int, targets: Floats, forced: Container[str]) -> Selection:
    """Swap each of the first `size` features that has no known gene for a runner-up that has, if that costs little.

    `targets` are the outcome's orthonormal basis.
    """
    features = selection.features
    is_known = [all(gene.name in descriptions_in_any_species() for gene in feature.genes) for feature in features]
    order = np.arange(len(features))
    for place in reversed(range(min(size, len(features)))):
        runners_up = [other for other in range(size, len(order)) if is_known[order[other]]][:_RUNNERS_UP]
        if is_known[place] or features[place].name in forced or not runners_up:
            continue
        rest = np.delete(order[:size], place)
        own, *others = (_deviance(selection.values[:, [*rest, order[each]]], targets) for each in (place, *runners_up))
        if min(others) <= own + TOLERATED_LOSS * targets.shape[1]:
            best = runners_up[int(np.argmin(others))]
            order = np.r_[rest, order[best], place, np.delete(order, best)[size:]]
    if (order == np.arange(len(order))).all():
        return selection
    reordered = [features[index] for index in order.tolist()]
    return replace(selection, features=reordered, values=selection.values[:, order], scores=selection.scores[order])


def _deviance(values: Floats, targets: Floats) -> float:
    """Return minus twice the log-likelihood of a ridge regression, up to a constant."""
    centred = values - values.mean(axis=0, dtype=float)
    x = centred / np.linalg.norm(centred, axis=0).clip(1e-12)
    products = x.T @ targets
    explained = products.T @ np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), products)
    return len(x) * float(np.linalg.slogdet(np.eye(len(explained)) - explained)[1])
