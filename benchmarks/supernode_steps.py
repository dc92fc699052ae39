"""What each step of supernode adds on the scoreboard. Takes the options of scoreboard.py."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from scoreboard import COLUMNS, parse_options, report, score_selection, summarise
from tasks import load_task, scoreboard_folds

from markerloom.engine.core.edges import Edges
from markerloom.engine.methods import supernode
from markerloom.engine.methods.base import Recipe, Selection
from markerloom.engine.methods.registry import SupernodeSettings
from markerloom.engine.nn.device import repeatable
from markerloom.engine.preparation.training_data import TrainingData

RECIPE, SETTINGS = Recipe("supernode", 20), SupernodeSettings()


def selections(training, shuffled):
    """The ranking after each stage, and the whole method with one step undone."""
    x, evaluate = torch.as_tensor(training.standardised), supernode.evaluate_genes
    scores = cache(lambda: evaluate(x, training.outcome, 0))

    def ranking(order):
        return Selection.of_genes(training, RECIPE, order, np.zeros(len(order)))

    def whole(recipe=RECIPE, **changes):
        return supernode.select(training, recipe, SETTINGS.model_copy(update=changes))

    with patch.object(supernode, "evaluate_genes", lambda *_: scores()), repeatable(0, x.device):
        yield "1: correlation alone", ranking(scores()["Correlation"].argsort(descending=True).numpy())
        graph = supernode.build_graph(training, x, RECIPE, SETTINGS)
        yield "1-2: fused ranks", ranking(graph.genes)
        _, chosen = supernode.choose_supernodes(graph, Edges.union(graph.layers.values()), SETTINGS.gamma, 100)
        yield "1-8: supernodes by grade", ranking(graph.genes[chosen])
        yield "1-9: pooled", whole()
        yield "3 undone: shuffled prior layers", whole(replace(RECIPE, own_layers=shuffled))
        yield "4 undone: no purifying", whole(energy=1)
        with patch.object(supernode, "predict_links", lambda _, known: known.where([])):
            yield "5-7 undone: no predicted links, one cluster", whole(clusters=1)


if __name__ == "__main__":
    options, tables = parse_options([]), defaultdict(dict)
    for title in options.tasks:
        task, outcomes = load_task(title), defaultdict(list)
        shuffled = {name: layer.shuffled(task.names, np.random.default_rng(0)) for name, layer in RECIPE.layers.items()}
        for train, test in scoreboard_folds(task, options.seed, options.repeats):
            training = TrainingData.prepare(task.subset(train))
            for name, selection in selections(training, shuffled):
                outcomes[name].append(score_selection(task, test, training, selection))
        for name, scored in outcomes.items():
            tables[name][title] = summarise(task, scored)
    for name, rows in tables.items():
        report(name, pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS))
