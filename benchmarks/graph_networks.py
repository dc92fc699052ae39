"""hgnn's network beside torch_geometric's, on the same graphs, node features and folds of tcga_luad's subtypes.

Usage: python benchmarks/graph_networks.py [NAME...]
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from graph_peers import DiffPool, Gin, SagPool
from tasks import load_task

from markerloom.engine.features import gene_values
from markerloom.engine.methods.hgnn import GraphBuilder, candidate_genes, leanings, stopping_part
from markerloom.engine.methods.registry import HgnnSettings
from markerloom.engine.nn.device import repeatable
from markerloom.engine.nn.early_stopping import predict, train
from markerloom.engine.nn.hierarchical import HierarchicalNetwork
from markerloom.engine.training import Training
from markerloom.engine.validation.folds import draw_folds
from markerloom.engine.validation.metrics import macro_auc

CPU, SETTINGS = torch.device("cpu"), HgnnSettings()
OURS = partial(HierarchicalNetwork, truncation="vertical", attention="global", mask=True)
NETWORKS = {
    "hgnn": OURS,
    "no-edges": OURS,
    "horizontal": partial(OURS, truncation="horizontal", mask=False),
    "horizontal-local": partial(OURS, truncation="horizontal", attention="local", mask=False),
    "gin": Gin,
    "sagpool": SagPool,
    "diffpool": DiffPool,
}


def fold_graphs(task, fold):
    training = Training.prepare(task.subset(fold.train))
    nodes = candidate_genes(training, SETTINGS)
    builder = GraphBuilder.fit(training, nodes, SETTINGS, CPU)
    held_out = builder.graphs(gene_values(task.frame(fold.test), builder.genes))
    return training, leanings(training, nodes), builder.graphs(training.values[:, nodes]), held_out


def fold_auc(task, fold, name):
    with repeatable(0, CPU):
        training, start, *graphs = fold_graphs(task, fold)
        if name == "no-edges":
            graphs = [replace(part, links=part.links & False, link_counts=0 * part.link_counts) for part in graphs]
        network = NETWORKS[name](start)
        train(network, graphs[0], torch.as_tensor(training.labels), stopping_part(training, 0), SETTINGS.epochs)
        return macro_auc(task.labels[fold.test], predict(network, graphs[1]).numpy())


if __name__ == "__main__":
    task = load_task("luad_subtype", with_reference=True)
    for name in sys.argv[1:] or NETWORKS:
        aucs = [fold_auc(task, fold, name) for fold in draw_folds(task, 5)]
        print(f"{name}: AUC {np.mean(aucs):.3f} (folds {np.round(aucs, 3)})", flush=True)
