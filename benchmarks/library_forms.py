"""How much longer a whole fit takes with torch-geometric's form in place of each hand-written kernel.

Usage: python benchmarks/library_forms.py [supernode] [hgnn]
A kernel is kept only while the library's form is more than a fifth slower.
"""

import math
import sys
from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

import torch
from tasks import load_task
from timing import medians, timed
from torch import nn
from torch_geometric import EdgeIndex
from torch_geometric.nn import DenseGraphConv, global_add_pool
from torch_geometric.nn.pool.select import SelectTopK

from markerloom.engine.core.parallel import one_thread
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.nn import pooling, sparse, truncated_pooling


class DenseConvolutions(pooling.PoolingClassifier):
    """The library's convolution and readout under autograd, with torch's own top-k."""

    def __init__(self, adjacency, correlations):
        super().__init__(adjacency, correlations)
        width, self.links = self.embedding.shape[1], adjacency
        self.convolutions = nn.ModuleList(DenseGraphConv(width, width, "mean", bias=False) for _ in self.blocks)
        self.selections = nn.ModuleList(SelectTopK(width) for _ in self.blocks)

    def gates(self, level, nodes, keep):
        projection = self.blocks[level].projection
        scores = nodes @ (projection / projection.norm())
        return scores.tanh() * torch.zeros_like(scores).scatter_(1, scores.topk(keep, sorted=False).indices, 1)

    def forward(self, x, present=None):
        nodes, readouts, keep = x[..., None] * self.gene_embeddings(), [], x.shape[1]
        for level, convolution in enumerate(self.convolutions):
            nodes, keep = convolution(nodes, self.links, present).relu(), math.ceil(pooling.RATIO * keep)
            gates = self.gates(level, nodes, keep)
            nodes, present = nodes * gates[..., None], gates != 0
            readouts.append(global_add_pool(nodes, None))
        return self.classify(torch.cat(readouts, 1)), gates


class LibrarySelection(DenseConvolutions):
    def gates(self, level, nodes, keep):
        self.selections[level].ratio = keep
        owner = torch.arange(len(nodes)).repeat_interleave(nodes.shape[1])
        chosen = self.selections[level](nodes.flatten(0, 1), owner)
        return nodes.new_zeros(len(owner)).index_put((chosen.node_index,), chosen.weight).view(nodes.shape[:2])


def product(matrix, dense):
    pattern, order = matrix.pattern.transposed if matrix.is_transposed else (matrix.pattern, slice(None))
    if "index" not in vars(pattern):
        ends = torch.stack([pattern.rows, pattern.columns]).long()
        vars(pattern)["index"] = EdgeIndex(ends, sparse_size=pattern.shape, sort_order="row")
    return pattern.index.matmul(dense, matrix.values[order])


def gathered(pattern, left, right):
    return (left.index_select(0, pattern.rows) * right.index_select(0, pattern.columns)).sum(1)


def top_k(scores, count):
    return scores.topk(count).indices.sort().values


FORMS = {
    "supernode": (
        partial(load_task, "all4"),
        {
            "DenseGraphConv under autograd": patch.object(pooling, "PoolingClassifier", DenseConvolutions),
            "the same with SelectTopK": patch.object(pooling, "PoolingClassifier", LibrarySelection),
        },
    ),
    "hgnn": (
        partial(load_task, "luad_subtype", with_reference=True),
        {
            "EdgeIndex.matmul": patch.object(sparse.Sparse, "__matmul__", product),
            "gathered rows for the sampled product": patch.object(sparse.Pattern, "sample", gathered),
            "torch.topk": patch.object(truncated_pooling, "_largest", top_k),
        },
    ),
}


def seconds(task, method, truncation, form):
    # A fixed number of epochs, as rounding would otherwise move the early stop.
    with form, one_thread():
        return timed(
            lambda: fit_panel(
                task, Recipe(method, 10, {"epochs": 5, "truncation": truncation} if method == "hgnn" else {})
            )
        )


if __name__ == "__main__":
    for method, truncation in [("supernode", ""), ("hgnn", "vertical"), ("hgnn", "horizontal")]:
        if sys.argv[1:] and method not in sys.argv[1:]:
            continue
        load, forms = FORMS[method]
        rivals = [
            partial(seconds, task, method, truncation, form)
            for task in [load()]
            for form in (nullcontext(), *forms.values())
        ]
        own, *others = medians(*rivals, rounds=7 if method == "supernode" else 3)
        for name, other in zip(forms, others, strict=True):
            print(
                f"{method} {truncation} with {name}: {other:.2f} s against {own:.2f} s, {other / own - 1:+.0%}",
                flush=True,
            )
