"""Mean out-of-fold AUC and panel size on the scoreboard, when a method is left to choose the size.

Usage: python benchmarks/own_size.py [NAME...] [--seed N] [--repeats N] [--tasks NAME... | --multiclass]
"""

from functools import partial

import numpy as np
from scoreboard import parse_options
from tasks import load_task, scoreboard_folds

from markerloom.engine.core.parallel import Workers
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.outcomes.classes.metrics import macro_auc


def score_fold(name, task, train, test):
    panel = fit_panel(task.subset(train), Recipe(name, calibrate=False)).panel
    return macro_auc(task.outcome.labels[test], panel.predict(task.frame(test))), len(panel.features)


def score_task(name, task, options):
    calls = (partial(score_fold, name, task, *fold) for fold in scoreboard_folds(task, options.seed, options.repeats))
    with Workers(options.workers).run(calls) as outcomes:
        return np.mean(list(outcomes), axis=0)


if __name__ == "__main__":
    options = parse_options(["auto"])
    for name in options.names:
        auc, size = np.mean([score_task(name, load_task(title), options) for title in options.tasks], axis=0)
        print(f"{name}: AUC {auc:.4f} with {size:.1f} genes", flush=True)
