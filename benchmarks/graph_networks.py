"""hgnn's network beside torch_geometric's, on the same graphs, node features and folds of tcga_luad's subtypes.

Usage: python benchmarks/graph_networks.py [NAME...]
"""

import sys
from functools import partial

import numpy as np
import torch
from graph_peers import DiffPool, Gin, SagPool
from tasks import load_task

from markerloom.engine.design.folds import draw_folds
from markerloom.engine.methods.hgnn import GraphBuilder, candidate_genes, class_affinities, stopping_part
from markerloom.engine.methods.registry import HgnnSettings
from markerloom.engine.nn.device import repeatable
from markerloom.engine.nn.early_stopping import predict, train
from markerloom.engine.nn.hierarchical import HierarchicalNetwork
from markerloom.engine.nn.objective import Objective
from markerloom.engine.outcomes.classes.metrics import macro_auc
from markerloom.engine.preparation.features import gene_values
from markerloom.engine.preparation.training_data import TrainingData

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
    training = TrainingData.prepare(task.subset(fold.train))
    nodes = candidate_genes(training, SETTINGS)
    builder = GraphBuilder.fit(training, nodes, SETTINGS, CPU)
    held_out = builder.graphs(gene_values(task.frame(fold.test), builder.genes))
    return training, class_affinities(training, nodes), builder.graphs(training.values[:, nodes]), held_out


def fold_auc(task, fold, name):
    with repeatable(0, CPU):
        training, start, *graphs = fold_graphs(task, fold)
        if name == "no-edges":
            for graph in (graph for part in graphs for graph in part.graphs):
                graph.edge_index = graph.edge_index[:, :0]
        network = NETWORKS[name](start)
        objective = Objective.of(training.outcome, CPU)
        train(network, graphs[0], objective, stopping_part(training, 0), SETTINGS.epochs)
        return macro_auc(task.outcome.labels[fold.test], predict(network, graphs[1], objective).numpy())


if __name__ == "__main__":
    task = load_task("luad_subtype", with_reference=True)
    for name in sys.argv[1:] or NETWORKS:
        aucs = [fold_auc(task, fold, name) for fold in draw_folds(task, 5)]
        print(f"{name}: AUC {np.mean(aucs):.3f} (folds {np.round(aucs, 3)})", flush=True)
