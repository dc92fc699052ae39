"""Do the verdict and the interval mean what they say? Usage: python benchmarks/honesty.py [verdicts] [intervals]"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from designs import CLAIMS, NULLS, SIGNALS

from markerloom.engine import simulate_cohort
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.outcomes.classes.metrics import macro_auc
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.validation.cross_validation import summarise, validate_fold

# Calibration cannot change an AUC of two classes.
RECIPE = Recipe("auto", 10, calibrate=False)
FRESH = 2000


def validated(**options):
    """A task of the first samples, its validation, and the task of those left over."""
    samples = options.pop("samples")
    cohort = simulate_cohort(samples=samples + options.pop("fresh", 0), **options).cohort
    whole = Task.build(cohort.expression, Classes.of(cohort.samples["class"]), cohort.genes)
    task = whole.subset(np.arange(samples))
    results = [validate_fold(task, fold, RECIPE) for fold in draw_folds(task, 5, 3)]
    return task, summarise(task, results), whole.subset(np.arange(samples, len(whole.outcome.labels)))


def verdicts():
    """Whole runs with default settings, on twenty cohorts of each design."""
    for design in (*NULLS, *SIGNALS):
        summaries = []
        for seed in range(100, 120):
            with TemporaryDirectory() as folder:
                summaries.append(design(seed).run(Path(folder), workers=1))
        findings = Counter(summary.verdict.finding for summary in summaries)
        print(
            f"{design.__name__}: {sum(findings[name] for name in CLAIMS)} of 20 believed, "
            f"{sum(not summary.withheld for summary in summaries)} make calls, "
            f"mean AUC {np.mean([summary.validation.score for summary in summaries]):.2f}, {dict(findings)}",
            flush=True,
        )


def intervals():
    rng, rows = np.random.default_rng(0), []
    for seed in range(500):
        samples = int(rng.integers(60, 201))
        task, validation, fresh = validated(samples=samples, fresh=FRESH, effect=rng.uniform(0, 1.05), seed=seed)
        truth = macro_auc(fresh.outcome.labels, fit_panel(task, RECIPE).panel.predict(fresh.frame(fresh.labelled)))
        low, high = validation.score_interval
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
