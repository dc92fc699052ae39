"""Fitting inside each fold and scoring the samples it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from markerloom.engine.arrays import Floats, Ints
from markerloom.engine.fitting import Fit, fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.runs.summary import Validation
from markerloom.engine.task import Task
from markerloom.engine.validation.folds import Fold
from markerloom.engine.validation.interval import auc_interval
from markerloom.engine.validation.metrics import call_scores, confusion, macro_auc, nogueira_stability


@dataclass(frozen=True)
class FoldResult:
    """The held-out samples' classes, and their probabilities by the panel and by the method's graph model."""

    fold: Fold
    labels: Ints
    panel: list[str]
    probabilities: Floats
    graph_probabilities: Floats | None
    left_gpu: bool = False

    @property
    def auc(self) -> float:
        return macro_auc(self.labels, self.probabilities)

    @property
    def graph_auc(self) -> float:
        return np.nan if self.graph_probabilities is None else macro_auc(self.labels, self.graph_probabilities)


def fit_fold(task: Task, fold: Fold, recipe: Recipe) -> Fit:
    return fit_panel(task.subset(fold.train), recipe)


def score_fold(task: Task, fold: Fold, fit: Fit) -> FoldResult:
    held_out, graph_model = task.frame(fold.test), fit.selection.graph_model
    return FoldResult(
        fold=fold,
        labels=task.labels[fold.test],
        panel=fit.panel.names,
        probabilities=fit.panel.probabilities(held_out),
        graph_probabilities=None if graph_model is None else softmax(graph_model.class_scores(held_out), axis=1),
        left_gpu=fit.selection.left_gpu,
    )


def validate_fold(task: Task, fold: Fold, recipe: Recipe) -> FoldResult:
    return score_fold(task, fold, fit_fold(task, fold, recipe))


def device_used(chosen: str, results: Sequence[FoldResult]) -> str:
    moved = sum(result.left_gpu for result in results)
    return f"{chosen}; its memory ran out, so {moved} of {len(results)} folds ran on the CPU" if moved else chosen


def mean_auc(results: Sequence[FoldResult]) -> float:
    return float(np.nanmean([result.auc for result in results]))


def pooled(results: Sequence[FoldResult]) -> tuple[Ints, Floats]:
    """The labels and probabilities of all folds together."""
    return np.concatenate([r.labels for r in results]), np.vstack([r.probabilities for r in results])


def summarise(task: Task, results: Sequence[FoldResult]) -> Validation:
    repeats = results[-1].fold.repeat + 1
    folds, patients = len(results) // repeats, task.patients_by_class()
    labels, probabilities = pooled(results)
    graph_aucs = np.array([result.graph_auc for result in results])
    has_graph = results[0].graph_probabilities is not None
    return Validation(
        folds=folds,
        repeats=repeats,
        auc=mean_auc(results),
        auc_interval=auc_interval(np.array([result.auc for result in results]), folds, patients),
        graph_auc=float(np.nanmean(graph_aucs)) if has_graph else None,
        graph_auc_interval=auc_interval(graph_aucs, folds, patients) if has_graph else None,
        stability=nogueira_stability([result.panel for result in results], len(set(task.names))),
        **call_scores(confusion(labels, probabilities.argmax(axis=1), len(task.classes))),
    )
