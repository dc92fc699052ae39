"""Fitting inside each fold and scoring the samples it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from markerloom.engine.arrays import Floats, Ints
from markerloom.engine.fitting import Fit, fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.runs.summary import Validation, WithinStrata
from markerloom.engine.task import Task
from markerloom.engine.validation.folds import Fold
from markerloom.engine.validation.interval import auc_interval, auc_interval_of_test_set, refitting_factor
from markerloom.engine.validation.metrics import call_scores, confusion, macro_auc, nogueira_stability
from markerloom.engine.validation.strata import Strata


@dataclass(frozen=True)
class FoldResult:
    """The held-out samples' classes, and their probabilities by the panel and by the method's graph model.

    `candidates` is the number of genes or pairs that the panel was chosen from.
    """

    fold: Fold
    labels: Ints
    panel: list[str]
    probabilities: Floats
    graph_probabilities: Floats | None
    candidates: int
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
        candidates=fit.selection.candidates or len(fit.training.names),
        left_gpu=fit.selection.left_gpu,
    )


def validate_fold(task: Task, fold: Fold, recipe: Recipe) -> FoldResult:
    return score_fold(task, fold, fit_fold(task, fold, recipe))


def device_used(chosen: str, results: Sequence[FoldResult]) -> str:
    moved = sum(result.left_gpu for result in results)
    return f"{chosen}; its memory ran out, so {moved} of {len(results)} folds ran on the CPU" if moved else chosen


def mean_auc(results: Sequence[FoldResult]) -> float:
    return float(np.nanmean([result.auc for result in results]))


def auc_within(strata: Strata, results: Sequence[FoldResult]) -> float:
    if not strata.factors:
        return mean_auc(results)
    # A fold may hold one sample of a stratum, so a repeat's folds are pooled. Their models differ, hence by rank.
    repeats = [[r for r in results if r.fold.repeat == repeat] for repeat in range(results[-1].fold.repeat + 1)]
    aucs = [
        strata.auc(
            np.concatenate([r.fold.test for r in folds]),
            np.concatenate([r.labels for r in folds]),
            np.vstack([(rankdata(r.probabilities, axis=0) - 0.5) / len(r.labels) for r in folds]),
        )
        for folds in repeats
    ]
    return float(np.mean(aucs))


def pooled(results: Sequence[FoldResult]) -> tuple[Ints, Floats]:
    """The labels and probabilities of all folds together."""
    return np.concatenate([r.labels for r in results]), np.vstack([r.probabilities for r in results])


def summarise(
    task: Task, results: Sequence[FoldResult], confounders: Sequence[Strata] = (), positive: int | None = None
) -> Validation:
    """`positive` is the class whose sensitivity and specificity are given."""
    repeats = results[-1].fold.repeat + 1
    folds, patients = len(results) // repeats, task.patients_by_class()
    labels, probabilities = pooled(results)
    graph_aucs = np.array([result.graph_auc for result in results])
    has_graph = results[0].graph_probabilities is not None
    candidates = round(np.mean([result.candidates for result in results]))
    return Validation(
        folds=folds,
        repeats=repeats,
        auc=mean_auc(results),
        auc_interval=auc_interval(np.array([result.auc for result in results]), folds, patients),
        graph_auc=float(np.nanmean(graph_aucs)) if has_graph else None,
        graph_auc_interval=auc_interval(graph_aucs, folds, patients) if has_graph else None,
        stability=nogueira_stability([result.panel for result in results], candidates),
        positive=None if positive is None else task.classes[positive],
        within_strata=[_within(strata, results, folds) for strata in confounders],
        **call_scores(confusion(labels, probabilities.argmax(axis=1), len(task.classes)), positive),
    )


def _within(strata: Strata, results: Sequence[FoldResult], folds: int) -> WithinStrata:
    auc, sizes = auc_within(strata, results), strata.compared()
    interval = auc_interval_of_test_set(auc, sizes.clip(1), refitting_factor(folds)) if sizes.all() else (0, 1)
    return WithinStrata(factors=list(strata.factors), auc=auc, auc_interval=interval)
