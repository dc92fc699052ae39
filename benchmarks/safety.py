"""Are the probabilities calibrated, and are samples on another scale refused?

Usage: python benchmarks/safety.py [lone_samples] [calibration] [distortions]
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from tasks import load_task

from markerloom.engine import PanelClassifier, simulate_cohort
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.methods.base import Recipe
from markerloom.engine.outcomes.classes.metrics import macro_auc
from markerloom.engine.outcomes.words import NO_CALL, TOO_CLOSE
from markerloom.engine.prediction.calls import call_samples
from markerloom.engine.validation.cross_validation import fit_fold

RECIPE, NO_SYMBOLS = Recipe("auto", 10), pd.Series(dtype="str")
DISTORTIONS = {
    "none": lambda x: x,
    **{f"{shift:+}": lambda x, shift=shift: x + shift for shift in (-2, -1, -0.5, 0.5, 1, 2)},
    **{f"x{factor}": lambda x, factor=factor: x * factor for factor in (0.7, 1.1, 1.5)},
    "unlogged": lambda x: 2**x,
}


def distortions():
    rows = []
    for name in ("leukemia", "prostate", "colon", "dlbcl", "all4", "lung", "luad_subtype", "brca_subtype"):
        task = load_task(name)
        for fold in draw_folds(task, 5):
            panel, x, labels = fit_fold(task, fold, RECIPE).panel, task.frame(fold.test), task.outcome.labels[fold.test]
            own = [gene.column for gene in panel.profile.genes]
            cases = {
                (file, kind): distort(x[columns])
                for file, columns in [("full", x.columns), ("panel", own)]
                for kind, distort in DISTORTIONS.items()
            }
            for (file, kind), values in (cases | {("full", "3 missing"): x.drop(columns=own[::4])}).items():
                table = call_samples(panel, values, NO_SYMBOLS, scale_is_stated=True).table
                refused, auc = table["call"] == NO_CALL, macro_auc(labels, table.filter(like="p_").to_numpy())
                unsuitable, safe = (
                    refused & (table["reason"] != TOO_CLOSE),
                    refused | (table["call"] == task.outcome.names[labels]),
                )
                rows.append((name, file, kind, unsuitable.mean(), 1 - refused.mean(), safe.mean(), auc))
    table = pd.DataFrame(rows, columns=["task", "file", "distortion", "unsuitable", "called", "safe", "auc"])
    print(
        "Held-out samples as they are:",
        table.query("distortion == 'none'").pivot_table(["unsuitable", "called", "safe"], "task", "file").round(3),
        sep="\n",
    )
    by_task = (
        table.groupby(["file", "distortion", "task"], sort=False)[["safe", "auc"]]
        .mean()
        .groupby(level=[0, 1], sort=False)
    )
    print(
        "Refused or called rightly, over the tasks:",
        by_task.agg({"safe": ["mean", "min"], "auc": "mean"}).round(3),
        sep="\n",
    )


def lone_samples():
    """One sample at a time, on a shifted scale, with no more than an assay of the panel would measure."""
    rows = []
    for name in ("leukemia", "prostate", "all4", "luad_subtype"):
        task = load_task(name)
        fold = draw_folds(task, 5)[0]
        panel, x = fit_fold(task, fold, RECIPE).panel, task.frame(fold.test)
        own = [gene.column for gene in panel.profile.genes]
        reference = [panel.profile.landmarks[place].column for place in panel.profile.reference.places]
        for file, columns in [("panel", own), ("panel and reference genes", own + reference)]:
            for shift, row in product((0, -2, -1, -0.5, 0.5, 1, 2), range(len(x))):
                call = call_samples(panel, x.iloc[[row]][columns] + shift, NO_SYMBOLS).table["call"].item()
                is_wrong = call not in (NO_CALL, task.outcome.names[task.outcome.labels[fold.test[row]]])
                rows.append((file, abs(shift), call != NO_CALL, is_wrong))
    table = pd.DataFrame(rows, columns=["file", "shift", "called", "wrong"])
    print(table.groupby(["file", "shift"]).mean().round(3))


def calibration():
    for method in ("auto", "lasso", "supernode"):
        errors = []
        for seed, effect in enumerate(np.linspace(0, 1.2, 12)):
            cohort = simulate_cohort(samples=5200, effect=effect, seed=seed).cohort
            x, y = cohort.expression, cohort.samples["class"]
            predicted = PanelClassifier(method).fit(x[:200], y[:200]).predict_proba(x[200:])[:, 1]
            gaps = pd.Series(predicted - (y[200:] == "class 2").to_numpy()).groupby(np.minimum(predicted // 0.1, 9))
            errors.append(gaps.sum().abs().sum() / len(predicted))
        print(f"{method}: ten-bin calibration error {np.mean(errors):.3f} on average, {max(errors):.3f} at worst")


if __name__ == "__main__":
    for part in (lone_samples, calibration, distortions):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
