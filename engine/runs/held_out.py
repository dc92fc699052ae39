"""The tables about the cohort's own patients, each called by a panel that was chosen without them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.design.folds import Fold
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import Fit
from markerloom.engine.explain.survival import survival_table
from markerloom.engine.prediction.calls import call_samples, standardised_features
from markerloom.engine.prediction.recalibration import recalibrate
from markerloom.engine.runs.study import Study

type Tables = dict[str, pd.DataFrame]


def fold_tables(task: Task, fold: Fold, fit: Fit) -> Tables:
    """The calls on a fold's held-out samples, and where they lie among the classes in that fold's own panel."""
    panel, x = fit.panel, task.frame(fold.test).set_axis(pd.Index(task.samples[fold.test], name="sample"))
    symbols = pd.Series(dtype="str")
    if task.studies is not None:
        x, symbols = x[task.columns], pd.Series(task.names, task.columns)
        # A held-out study is met as another laboratory is. If it cannot be learnt, the usual checks decide.
        with suppress(InputError):
            panel = recalibrate(panel, Cohort(x, symbols, x[[]]), same_tissue=True)
    calls = call_samples(panel, x, symbols, True, task.covariates[fold.test])
    known = task.outcome[fold.test].known_columns() | {"class": task.outcome.groups.of_samples[fold.test]}
    for name, column in known.items():
        calls.table.insert(1, name, column)
    names = pd.Index(panel.names, name="feature")
    trained = pd.DataFrame(panel.standardised(fit.selection.values), columns=names)
    by_class = trained.groupby(pd.Series(fit.training.groups.of_samples, name="class"))
    ranges = {"low": by_class.quantile(0.1).stack(), "high": by_class.quantile(0.9).stack()}
    return calls.details | {
        "predictions": calls.table,
        "contributions": calls.contributions,
        "fold_values": standardised_features(panel, x, symbols).reset_index(),
        "fold_ranges": pd.DataFrame(ranges).reset_index(),
    }


def patient_tables(study: Study, folds: Sequence[Tables]) -> Tables:
    tables = {
        name: pd.concat(
            (
                fold[name].assign(fold=number) if name.startswith("fold_") else fold[name]
                for number, fold in enumerate(folds, 1)
            ),
            ignore_index=True,
        )
        for name in folds[0]
    }
    predictions = tables["predictions"] = tables["predictions"].sort_values("sample")
    if study.follow_up is not None:
        patient = predictions["sample"].map(pd.Series(study.task.patients, study.task.samples))
        # A patient with samples of several classes, such as tumour and normal, has no one call to be counted under.
        is_single = predictions.groupby(np.asarray(patient))["class"].transform("nunique") == 1
        calls = predictions[is_single & ~patient.duplicated()].set_index("sample")["call"]
        if (survival := survival_table(study.follow_up.join(calls, how="inner"))) is not None:
            tables["survival"] = survival
    return tables
