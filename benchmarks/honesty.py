"""Do the verdict and the interval mean what they say? Usage: python benchmarks/honesty.py [verdicts] [intervals]"""

import sys

import numpy as np
import pandas as pd

from markerloom.engine import simulate_cohort
from markerloom.engine.fitting import fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.parallel import Workers
from markerloom.engine.task import Task
from markerloom.engine.validation.cross_validation import summarise, validate_fold
from markerloom.engine.validation.folds import draw_folds
from markerloom.engine.validation.metrics import macro_auc
from markerloom.engine.validation.verdict import judge, shuffled_aucs

# Calibration cannot change an AUC of two classes.
RECIPE = Recipe("auto", 10, calibrate=False)
FRESH = 2000


def validated(**options):
    """A task of the first samples, its validation, and the task of those left over."""
    samples = options.pop("samples")
    cohort = simulate_cohort(samples=samples + options.pop("fresh", 0), **options).cohort
    whole = Task.build(cohort.expression, cohort.samples["class"], cohort.genes)
    task = whole.subset(np.arange(samples))
    results = [validate_fold(task, fold, RECIPE) for fold in draw_folds(task, 5, 3)]
    return task, summarise(task, results), whole.subset(np.arange(samples, len(whole.labels)))


def verdicts():
    findings = []
    for seed in range(100):
        task, validation, _ = validated(samples=60 + seed, marker_modules=0, seed=seed)
        shuffled = shuffled_aucs(task, RECIPE, validation.auc, validation.folds, None, Workers())
        # Random panels can only make a positive verdict more modest, so they are left out.
        findings.append((judge(task, validation.auc, shuffled, [0.0]).finding, len(shuffled)))
    table = pd.DataFrame(findings, columns=["finding", "shuffles"])
    print(f"With no signal: {table['finding'].value_counts().to_dict()}; {table['shuffles'].mean():.1f} shuffles each")


def intervals():
    rng, rows = np.random.default_rng(0), []
    for seed in range(500):
        samples = int(rng.integers(60, 201))
        task, validation, fresh = validated(samples=samples, fresh=FRESH, effect=rng.uniform(0, 1.05), seed=seed)
        truth = macro_auc(fresh.labels, fit_panel(task, RECIPE).panel.probabilities(fresh.frame(fresh.labelled)))
        low, high = validation.auc_interval
        rows.append((samples, truth, low <= truth <= high, high - low))
    table = pd.DataFrame(rows, columns=["samples", "truth", "covered", "width"])
    print(f"Covered {table['covered'].mean():.1%}, mean width {table['width'].mean():.3f}")
    print(f"True AUC from {table['truth'].min():.2f} to {table['truth'].max():.2f}")
    for column, edges in [("truth", [0, 0.6, 0.8, 0.9, 1]), ("samples", [59, 100, 150, 200])]:
        groups = table.groupby(pd.cut(table[column], edges))
        print(groups.agg(cohorts=("covered", "size"), covered=("covered", "mean"), width=("width", "mean")).round(3))


if __name__ == "__main__":
    for benchmark in (verdicts, intervals):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            benchmark()
