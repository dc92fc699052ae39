"""Mean out-of-fold C-index with 5, 10 and 20 genes over nine public tasks.

Usage: python benchmarks/survival_scoreboard.py [METHOD...] [--seed N] [--repeats N] [--tasks NAME...]
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from tasks import SURVIVAL, load_follow_up

from markerloom.engine.core.parallel import Workers
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.preparation.features import feature_values

SIZES = (5, 10, 20)


def fold_scores(task, method, train, test):
    fit = fit_panel(task.subset(train), Recipe(method, max(SIZES), calibrate=False))
    values = feature_values(task.frame(test), fit.selection.features[: max(SIZES)])
    return [task.outcome[test].score(fit.model_of_size(size).predict(values[:, :size])) for size in SIZES]


def task_scores(name, method, options):
    cohort, known = load_follow_up(name)
    task = Task.build(cohort.expression.loc[known.index], Survival.of(known["time"], known["event"]), cohort.genes)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=options.repeats, random_state=options.seed)
    calls = (partial(fold_scores, task, method, *fold) for fold in folds.split(known, known["event"]))
    with Workers(options.workers, processes=True).run(calls) as scores:
        return np.mean(list(scores), axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("methods", nargs="*", default=["auto"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--tasks", nargs="+", default=SURVIVAL)
    options = parser.parse_args()
    for method in options.methods:
        table = pd.DataFrame({name: task_scores(name, method, options) for name in options.tasks}, SIZES).T
        means = " | ".join(f"C {size} {mean:.4f}" for size, mean in table.mean().items())
        print(f"{method}: {means}\n    C 10 by task: {table[10].round(3).to_dict()}", flush=True)
