"""What a graph network is trained to predict."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from markerloom.engine.core.arrays import Floats
from markerloom.engine.outcomes.base import Outcome

# The networks start with scores as large as log-odds, which is this many times a standardised target.
_SCORES_A_TARGET = 4


@dataclass(frozen=True)
class Objective:
    """Classes under cross-entropy, each weighing the same, or with no `labels`, the targets under a squared loss.

    A single target is given twice with opposite signs, as the networks have a channel for and against each.
    """

    targets: Tensor
    labels: Tensor | None
    weights: Tensor

    @classmethod
    def of(cls, outcome: Outcome, device: torch.device) -> Objective:
        targets, labels = torch.as_tensor(channel_targets(outcome), device=device), outcome.class_labels
        if labels is None:
            return cls(targets, None, torch.ones(len(targets), device=device))
        weights = torch.as_tensor(1 / np.bincount(labels)[labels], dtype=torch.float32, device=device)
        return cls(targets, torch.as_tensor(labels, device=device), weights)

    def __getitem__(self, rows: Tensor | slice) -> Objective:
        return Objective(self.targets[rows], None if self.labels is None else self.labels[rows], self.weights[rows])

    def loss(self, scores: Tensor) -> Tensor:
        """Return the weighted mean loss of scores shaped (samples, channels)."""
        if self.labels is None:
            losses = (scores / _SCORES_A_TARGET - self.targets).square().mean(1)
        else:
            losses = nn.functional.cross_entropy(scores, self.labels, reduction="none")
        return losses @ self.weights / self.weights.sum()

    def vote(self, scores: Tensor) -> Tensor:
        """Merge several classifiers' scores, shaped (classifiers, samples, channels)."""
        return scores.mean(0) if self.labels is None else scores.softmax(2).mean(0).clamp_min(1e-12).log()

    def outputs(self, scores: Tensor) -> Floats:
        """Return scores as the panel's model would give them: for each class, or for the last target."""
        centred = (scores - scores.mean(1, keepdim=True)).double().cpu().numpy()
        return centred[:, -1:] / _SCORES_A_TARGET if self.labels is None else centred


def channel_targets(outcome: Outcome) -> Floats:
    return np.hstack([-outcome.targets, outcome.targets]) if outcome.targets.shape[1] == 1 else outcome.targets
