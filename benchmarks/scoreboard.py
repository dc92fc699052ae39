"""Mean out-of-fold AUC with 5, 10 and 20 genes, and stability with 10, for our methods and the peers.

Usage: python benchmarks/scoreboard.py [NAME...] [--seed N] [--repeats N] [--tasks NAME... | --multiclass]
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from peers import PEERS
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tasks import MULTICLASS, TASKS, load_task, scoreboard_folds

from markerloom.engine.core.parallel import Workers
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.models.panel import Panel
from markerloom.engine.outcomes.classes.logistic import logistic_estimator
from markerloom.engine.outcomes.classes.metrics import macro_auc
from markerloom.engine.validation.stability import nogueira_stability

SIZES = (5, 10, 20)
COLUMNS = [*(f"AUC {size}" for size in SIZES), "stability 10"]


def score_selection(task, test, training, selection):
    """The AUC at each size, and the panel of ten."""
    panels = [
        Panel(features=selection.features[:k], model=training.outcome.fit(selection.values[:, :k])) for k in SIZES
    ]
    return [macro_auc(task.outcome.labels[test], panel.predict(task.frame(test))) for panel in panels], panels[1].names


def score_method(name, task, train, test):
    fit = fit_panel(task.subset(train), Recipe(name, max(SIZES), calibrate=False))
    return score_selection(task, test, fit.training, fit.selection)


def score_peer(name, task, train, test):
    prepare = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    x, y, held_out = (
        prepare.fit_transform(task.values[train]),
        task.outcome.labels[train],
        prepare.transform(task.values[test]),
    )
    with warnings.catch_warnings(action="ignore"):
        panels = PEERS[name](x, y, SIZES)
    probabilities = [logistic_estimator().fit(x[:, panel], y).predict_proba(held_out[:, panel]) for panel in panels]
    return [macro_auc(task.outcome.labels[test], each) for each in probabilities], panels[1].tolist()


def summarise(task, outcomes):
    aucs, panels = zip(*outcomes, strict=True)
    return [*np.mean(aucs, axis=0), nogueira_stability(panels, len(task.columns))]


def score(name, tasks, options):
    needs_reference = name in METHODS and METHODS[name].needs_reference
    rows = {}
    for title in tasks:
        if needs_reference and not title.startswith(("luad", "brca")):
            continue
        task = load_task(title, needs_reference)
        scorer = partial(score_peer if name in PEERS else score_method, name, task)
        calls = (partial(scorer, *fold) for fold in scoreboard_folds(task, options.seed, options.repeats))
        with Workers(options.workers, processes=True).run(calls) as outcomes:
            rows[title] = summarise(task, outcomes)
    return pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)


def report(name, table):
    means = " | ".join(f"{column} {mean:.4f}" for column, mean in table.mean().items())
    print(f"{name}: {means}\n    AUC 10 by task: {table['AUC 10'].round(3).to_dict()}", flush=True)


def parse_options(names):
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=names)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--tasks", nargs="+", default=list(TASKS))
    parser.add_argument("--multiclass", dest="tasks", action="store_const", const=list(MULTICLASS))
    return parser.parse_args()


if __name__ == "__main__":
    options = parse_options([*METHODS, *PEERS])
    for name in options.names:
        report(name, score(name, options.tasks, options))
