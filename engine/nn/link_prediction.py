"""Learning gene embeddings by predicting links, and joining isolated genes with them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from markerloom.engine.core.arrays import Floats
from markerloom.engine.core.edges import Edges
from markerloom.engine.nn.multidimensional import MultidimensionalFilter, neighbour_means

WIDTH = 32
EPOCHS = 40
TEMPERATURE = 0.2
NEGATIVES = 5
HELD_OUT_SHARE = 0.1
PARTNERS = 2
_NEGATIVE_POOL = 64
_MOST_HELD_OUT = 500


@dataclass(frozen=True)
class LinkModel:
    """Unit-length embeddings, with the mean reciprocal rank of held-out edges by them and by degree alone."""

    embeddings: Tensor
    reciprocal_rank: float | None = None
    degree_reciprocal_rank: float | None = None


def learn_links(x: Tensor, layers: Sequence[Edges], eta: float, rng: np.random.Generator) -> LinkModel:
    """Embed genes from their standardised expression, shaped (samples, genes), and their layers."""
    genes, device = x.shape[1], x.device
    profiles = _profiles(x)
    known = Edges.union(layers)
    is_held_out = rng.permutation(len(known)) < min(HELD_OUT_SHARE * len(known), _MOST_HELD_OUT)
    if len(known) < 1 / HELD_OUT_SHARE:
        return LinkModel(torch.nn.functional.normalize(profiles, dim=1))
    held_out, taught = known.where(is_held_out), known.where(~is_held_out)
    neighbours = neighbour_means([e.where(~np.isin(e.keys(), held_out.keys())) for e in layers], genes, device)
    ranker = HeldOutRanker(held_out, known, genes, device)

    model = MultidimensionalFilter(profiles.shape[1] + WIDTH, WIDTH, len(layers), eta).to(device)
    identity = (0.1 * torch.randn(genes, WIDTH)).to(device).requires_grad_()
    optimiser = torch.optim.Adam([*model.parameters(), identity], lr=0.02, fused=True)
    first, second = torch.as_tensor(taught.ends, device=device)
    degrees = torch.as_tensor(taught.degrees(genes), device=device).float()
    pools = torch.as_tensor(rng.integers(genes, size=(EPOCHS, _NEGATIVE_POOL)), device=device)
    best_rank, best = x.new_full((), -1), x.new_zeros(genes, WIDTH)
    for epoch, pool in enumerate(pools, 1):
        embeddings = model(torch.cat([profiles, identity], 1), neighbours)
        if epoch % 5 == 0:
            rank = ranker.mean(embeddings.detach()[ranker.sources] @ embeddings.detach().T)
            best_rank, best = rank.maximum(best_rank), embeddings.detach().where(rank > best_rank, best)
        linked = (embeddings.index_select(0, first) * embeddings.index_select(0, second)).sum(1)
        # All genes share one pool of random partners, which turns the negatives into a single product.
        unlinked = softplus(embeddings @ embeddings.index_select(0, pool).T / TEMPERATURE).mean(1)
        loss = softplus(-linked / TEMPERATURE).mean() + NEGATIVES * unlinked @ degrees / degrees.sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return LinkModel(best, float(best_rank), float(ranker.mean(degrees.expand(len(ranker.sources), genes))))


class HeldOutRanker:
    """Ranks each end of a held-out edge among all genes that the other end is not joined to."""

    def __init__(self, held_out: Edges, known: Edges, genes: int, device: torch.device) -> None:
        self.sources, self.targets = torch.as_tensor(np.hstack([held_out.ends, held_out.ends[::-1]]), device=device)
        unlinked = (known.dense(np.arange(genes)) == 0) & ~np.eye(genes, dtype=bool)
        self.unlinked = torch.as_tensor(unlinked, device=device)[self.sources].float()

    def mean(self, scores: Tensor) -> Tensor:
        """The mean reciprocal rank for scores shaped (sources, genes); a tie counts as half."""
        ahead = (scores - scores.gather(1, self.targets[:, None])).sign() + 1
        return (1 / (1 + (ahead * self.unlinked).sum(1) / 2)).mean()


def predict_links(embeddings: Tensor, known: Edges) -> Edges:
    """Join each isolated gene to its most similar genes, weighted by cosine similarity."""
    isolated = np.flatnonzero(known.degrees(len(embeddings)) == 0)
    rows = torch.as_tensor(isolated, device=embeddings.device)
    similarity = (embeddings[rows] @ embeddings.T).scatter(1, rows[:, None], -1)
    best = similarity.topk(min(PARTNERS, len(embeddings)))
    weights: Floats = best.values.flatten().cpu().numpy()
    ends = np.stack([isolated.repeat(best.indices.shape[1]), best.indices.flatten().cpu().numpy()])
    return Edges.undirected(ends[:, weights > 0], weights[weights > 0])


def _profiles(x: Tensor) -> Tensor:
    """Each gene's expression in the samples' leading principal directions, signed alike on every device."""
    is_wide = len(x) <= x.shape[1]
    vectors = torch.linalg.eigh((x @ x.T if is_wide else x.T @ x).double()).eigenvectors[:, -WIDTH:].float()
    vectors = vectors if is_wide else torch.nn.functional.normalize(x @ vectors, dim=0)
    vectors = vectors * vectors.gather(0, vectors.abs().argmax(0, keepdim=True)).sign()
    return x.T @ vectors * (3 / len(x) ** 0.5)
