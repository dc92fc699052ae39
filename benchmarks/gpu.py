"""Check a GPU's results against the CPU's, and time both, on a simulated cohort of tcga_brca's size.

Usage: python benchmarks/gpu.py [--device cuda] [--samples N] [--genes N]
The exit status is 1 if the two disagree. It needs no data and no extra packages.
"""

import argparse
import sys
import time
from functools import partial

import numpy as np
import torch

from markerloom.engine import simulate_cohort
from markerloom.engine.core.parallel import Workers
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.design.task import Task
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.validation.cross_validation import validate_fold

# Rounding differs between devices and training amplifies it, so scores are compared and not weights.
AUC_TOLERANCE = 0.03


def validate(task, recipe):
    """Five folds, shared among workers as in a run."""
    workers, folds = Workers.available(task.values.nbytes, processes=True), draw_folds(task, 5)
    start = time.perf_counter()
    with workers.run(partial(validate_fold, task, fold, recipe) for fold in folds) as results:
        return list(results), time.perf_counter() - start


def agrees(task, method, layers, device):
    recipes = (Recipe(method, 12, device=name, own_layers=layers) for name in ("cpu", device))
    (here, cpu_seconds), (there, seconds) = (validate(task, recipe) for recipe in recipes)
    aucs = np.array([[[result.score, result.graph_score] for result in results] for results in (here, there)]).mean(
        axis=1
    )
    shared = np.mean([np.isin(a.panel, b.panel).mean() for a, b in zip(here, there, strict=True)])
    is_close = np.allclose(*aucs, rtol=0, atol=AUC_TOLERANCE, equal_nan=True)
    print(
        f"{method}: CPU {cpu_seconds:.1f} s, {device} {seconds:.1f} s, ratio {cpu_seconds / seconds:.1f}; "
        f"AUC of the panel and the network {aucs[0].round(3)} and {aucs[1].round(3)}; "
        f"{shared:.0%} of the panels shared; "
        f"{sum(result.left_gpu for result in there)} fits left the GPU; {'agree' if is_close else 'DISAGREE'}",
        flush=True,
    )
    return is_close


def gpu(device="cuda", samples=1097, genes=20_530):
    if device == "cuda" and not torch.cuda.is_available():
        print("Skipped: PyTorch finds no CUDA GPU.")
        return True
    options = {"reference": 114, "module_correlation": 0.75, "rewired_pairs": 10}
    simulation = simulate_cohort(samples=samples, genes=genes, **options)
    cohort = simulation.cohort
    is_normal = (cohort.samples["tissue"] == "normal").to_numpy()
    task = Task.build(cohort.expression, Classes.of(cohort.samples["class"]), cohort.genes, reference=is_normal)
    # The workers load their libraries on both devices before anything is timed.
    for name in ("cpu", device):
        validate(task, Recipe("hgnn", 1, {"genes": 20, "epochs": 1}, device=name))
    methods = [name for name, method in METHODS.items() if method.uses_torch]
    return sum(not agrees(task, method, simulation.layers, device) for method in methods) == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    parser.add_argument("--device", choices=["cuda", "cpu"], help="cpu tries the check itself, without a GPU.")
    parser.add_argument("--samples", type=int)
    parser.add_argument("--genes", type=int)
    sys.exit(not gpu(**vars(parser.parse_args())))
