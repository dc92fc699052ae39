"""Seven ways to score genes against the outcome. Higher is better in each."""

import math

import torch
from torch import Tensor

from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.ranking.forest import forest_importance
from markerloom.engine.ranking.information import maximal_information

LASSO_GENES = 1000
LASSO_STEPS = 120
SUBSAMPLES = 24
TREES = 100
SAMPLES_A_TREE = 1000


def evaluate_genes(x: Tensor, outcome: Outcome, seed: int) -> dict[str, Tensor]:
    """Scores of every gene by each evaluator, for standardised `x` shaped (samples, genes)."""
    # Of two classes, one target mirrors the other.
    targets = torch.as_tensor(outcome.targets[:, int(outcome.targets.shape[1] == 2) :], device=x.device)
    drawn = SAMPLES_A_TREE if len(x) > SAMPLES_A_TREE else None
    correlation = (x.T @ targets / len(x)).abs()
    ridge, least_squares = dual_regression(x, targets, penalties=(float(x.shape[1]), 0.0))
    lasso, stability = _sparse_scores(x, targets, _take_turns(correlation) + _take_turns(ridge.abs()))
    return {
        "L1": _take_turns(lasso),
        "L2": _take_turns(ridge.abs()),
        "Least squares": _take_turns(least_squares.abs()),
        "Stability selection": _take_turns(stability),
        "Random forest": torch.as_tensor(forest_importance(x.cpu().numpy(), outcome, TREES, seed, drawn)).to(x),
        "Correlation": _take_turns(correlation),
        "Maximal information": maximal_information(x, torch.as_tensor(outcome.groups.labels, device=x.device)),
    }


def dual_regression(x: Tensor, targets: Tensor, penalties: tuple[float, ...]) -> list[Tensor]:
    """Ridge coefficients X'(XX' + penalty)^-1 y; a penalty of 0 gives the least-squares fit of smallest norm."""
    gram = (x @ x.T).double()
    # Centring leaves XX' singular; a ridge at the size of its rounding errors stands in for the pseudo-inverse.
    floor, identity = 3e-7 * gram.norm(), torch.eye(len(x), device=x.device)
    solved = (torch.linalg.solve(gram + (penalty + floor) * identity, targets.double()) for penalty in penalties)
    return [x.T @ weights.float() for weights in solved]


def batched_lasso(x: Tensor, targets: Tensor, weights: Tensor, penalties: Tensor, steps: int = LASSO_STEPS) -> Tensor:
    """Solve many lasso problems at once by accelerated proximal gradient descent.

    Problem b minimises sum_s weights[s, b] (x_s w - targets[s, b])^2 / 2 + sum_g penalties[g, b] |w_g|.
    """
    direction = torch.ones(x.shape[1], weights.shape[1], device=x.device)
    for _ in range(12):
        direction = x.T @ (weights * (x @ torch.nn.functional.normalize(direction, dim=0)))
    step = 0.9 / direction.norm(dim=0).clamp_min(1e-6)
    threshold, weights = step * penalties, step * weights
    coefficients = lookahead = torch.zeros_like(direction)
    for iteration in range(steps):
        moved = torch.addmm(lookahead, x.T, weights * (targets - x @ lookahead))
        previous, coefficients = coefficients, moved - moved.clamp(-threshold, threshold)
        lookahead = torch.lerp(coefficients, previous, -iteration / (iteration + 3))
    return coefficients


def _sparse_scores(x: Tensor, targets: Tensor, promise: Tensor) -> tuple[Tensor, Tensor]:
    """The lasso on all samples, and how often a randomised lasso on half of them keeps each gene."""
    samples, classes = targets.shape
    screened = promise.topk(min(LASSO_GENES, len(promise))).indices
    # Random numbers are drawn on the CPU so that every device sees the same ones.
    halves = (torch.rand(samples, SUBSAMPLES).argsort(0) < math.ceil(samples / 2)).float()
    weights = torch.cat([torch.ones(samples, 1), halves], 1).to(x.device)
    weights = (weights / weights.sum(0)).repeat_interleave(classes, 1)
    handicaps = torch.cat([torch.ones(len(screened), 1), 1 + 0.3 * torch.rand(len(screened), SUBSAMPLES)], 1)
    strongest = (x.T @ targets).abs().amax(0) / samples
    penalties = (0.15 * handicaps.to(x.device)[:, :, None] * strongest).flatten(1)
    solved = batched_lasso(x[:, screened], targets.repeat(1, SUBSAMPLES + 1), weights, penalties)
    solved = solved.unflatten(1, (SUBSAMPLES + 1, classes))

    # Genes that the lasso leaves out are ordered by how near they come to entering.
    pull = (x.T @ (targets - x[:, screened] @ solved[:, 0])).abs() / samples
    lasso = pull.index_add(0, screened, solved[:, 0].abs())
    stability = (pull / SUBSAMPLES).index_add(0, screened, (solved[:, 1:] != 0).float().mean(1))
    return lasso, stability


def _take_turns(scores: Tensor) -> Tensor:
    """Merge each class's scores so that an easy class cannot take all the top places."""
    ranks = scores.argsort(dim=0, descending=True, stable=True).argsort(0).float()
    return -ranks.amin(1) - ranks.mean(1) / len(scores)
