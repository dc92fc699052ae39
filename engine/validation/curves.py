"""The out-of-fold tables behind the Panel page's charts. Their scores go by the outcome's own name for them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from markerloom.engine.design.folds import Fold
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import Fit
from markerloom.engine.preparation.features import feature_values
from markerloom.engine.validation.cross_validation import FoldResult

SIZES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40, 50)


def size_scores(task: Task, fold: Fold, fit: Fit, with_rivals: bool = True) -> pd.DataFrame:
    """Return one fold's score for growing panels, under the panel's own model and the outcome's rivals to it."""
    sizes = sorted({size for size in SIZES if size <= len(fit.selection.features)} | {len(fit.panel.features)})
    scaler, taught, rows = StandardScaler(), fit.training.outcome, []
    train = scaler.fit_transform(fit.selection.values[:, : sizes[-1]].astype(np.float64))
    values = feature_values(fit.training.held_out(task, fold.test), fit.selection.features[: sizes[-1]])
    test = scaler.transform(values)
    for size in sizes:
        inputs = np.hstack([values[:, :size], task.covariates[fold.test]])
        predictions = {taught.words.model: fit.model_of_size(size).predict(inputs)}
        predictions |= taught.rivals(train[:, :size], test[:, :size]) if with_rivals and not fit.adjustment else {}
        rows += [(name, size, task.outcome[fold.test].score(each)) for name, each in predictions.items()]
    return pd.DataFrame(rows, columns=["classifier", "size", taught.words.key])


def mean_size_scores(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Average the folds' tables. Only sizes that every fold reached are kept, so all rest on the same samples."""
    grouped = pd.concat(tables).groupby(["classifier", "size"], sort=False)
    return grouped.mean()[grouped.size() == len(tables)].reset_index()


def fold_table(task: Task, results: Sequence[FoldResult]) -> pd.DataFrame:
    """Return a row for each fold. A held-out study also has its name and its own 95% interval."""
    key = results[0].outcome.words.key
    rows = [(r.fold.repeat + 1, len(r.outcome), r.score, r.graph_score, ", ".join(r.panel)) for r in results]
    table = pd.DataFrame(rows, columns=["repeat", "held_out", key, f"graph_{key}", "panel"])
    if task.studies is not None:
        table["study"] = [task.studies[result.fold.test[0]] for result in results]
        table[["low", "high"]] = [r.outcome.interval(r.score, r.outcome.sizes()) for r in results]
    return table
