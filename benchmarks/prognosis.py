"""Do the verdict, the interval and the gain mean what they say for survival and for numbers?

Usage: python benchmarks/prognosis.py [shuffled] [intervals] [gains]. The tests use these designs too.
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from designs import CLAIMS, Design, noise
from tasks import SURVIVAL, load_follow_up

from markerloom.engine.design.folds import draw_folds
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.validation.cross_validation import summarise, validate_fold

OUTCOMES = {
    "survival": {"label": None, "time": "os_months", "event": "os_event"},
    "continuous": {"label": "dose"},
    "classes": {"label": "response"},
}


def planted(seed, kind="survival", genes=1.0, clinical=0.0, samples=160):
    """A cohort with every kind of outcome, which follows a hidden factor by `genes` and the age by `clinical`.

    The first five genes measure that factor, and the next five restate the age.
    """
    values, rng = noise(seed, samples).values, np.random.default_rng([seed, 2])
    factor, age = rng.normal(size=(2, samples))
    values.iloc[:, :10] = 8 + np.c_[factor, age].repeat(5, axis=1) + rng.normal(0, 0.7, (samples, 10))
    risk = genes * factor + clinical * age
    time, last_seen = 40 * rng.exponential(size=samples) / np.exp(risk), rng.uniform(10, 120, samples)
    table = {
        "os_months": np.minimum(time, last_seen).round(2) + 0.01,
        "os_event": (time <= last_seen).astype(int),
        "dose": (50 + 10 * (risk + rng.normal(size=samples))).round(2),
        "response": np.where(risk + rng.normal(size=samples) > 0, "yes", "no"),
        "age": (60 + 10 * age).round(1),
    }
    return Design(values, pd.DataFrame(table, values.index), dict(OUTCOMES[kind]))


def task_of(design):
    return Task.build(design.values, Survival.of(design.samples["os_months"], design.samples["os_event"]))


def _summaries(designs, **options):
    for design in designs:
        with TemporaryDirectory() as folder:
            yield design.run(Path(folder), workers=1, **options)


def _believed(summaries):
    findings = Counter(summary.verdict.finding for summary in summaries)
    return f"{sum(findings[name] for name in CLAIMS)} of {len(summaries)} believed, {dict(findings)}"


def shuffled():
    """Whole runs with default settings on four public cohorts, with the follow-up shuffled among the patients."""

    def designs():
        for number, name in enumerate(SURVIVAL[-4:]):
            cohort, known = load_follow_up(name)
            for seed in range(10):
                moved = known.sample(frac=1, random_state=10 * number + seed).set_axis(known.index)
                yield Design(
                    cohort.expression.loc[known.index], moved, {"label": None, "time": "time", "event": "event"}
                )

    print(f"Shuffled follow-up: {_believed(list(_summaries(designs())))}", flush=True)


def intervals():
    rng, rows, recipe = np.random.default_rng(0), [], Recipe("auto", 10, calibrate=False)
    for seed in range(300):
        samples = int(rng.integers(60, 301))
        whole = task_of(planted(seed, genes=rng.uniform(0, 1.3), samples=samples + 2000))
        task, fresh = whole.subset(np.arange(samples)), np.arange(samples, samples + 2000)
        low, high = summarise(task, [validate_fold(task, f, recipe) for f in draw_folds(task, 5, 3)]).score_interval
        truth = whole.outcome[fresh].score(fit_panel(task, recipe).panel.predict(whole.frame(fresh)))
        rows.append((truth, low <= truth <= high, high - low))
    truths, covered, widths = np.transpose(rows)
    print(
        f"True C from {truths.min():.2f} to {truths.max():.2f}: {covered.mean():.1%} covered, width {widths.mean():.2f}"
    )


def gains():
    """Whole runs adjusted for age, with genes that only restate it and with genes that add to it."""
    for kind in OUTCOMES:
        for title, genes in {"restating": 0, "independent": 0.8}.items():
            runs = list(_summaries((planted(seed, kind, genes, 1) for seed in range(100, 110)), adjust=["age"]))
            gain = np.mean([run.validation.gain for run in runs])
            print(f"{kind}, {title} genes: mean gain {gain:+.3f}, {_believed(runs)}", flush=True)


if __name__ == "__main__":
    for benchmark in (shuffled, intervals, gains):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            benchmark()
