"""Fitting inside each fold and scoring the samples it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from markerloom.engine.core.arrays import Floats
from markerloom.engine.design.folds import Fold
from markerloom.engine.design.strata import Strata
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import Fit, fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.outcomes.base import Outcome, Scored
from markerloom.engine.validation.findings import Adjusted, Validation, WithinStrata
from markerloom.engine.validation.interval import (
    difference_interval,
    refitting_factor,
    score_interval,
)
from markerloom.engine.validation.stability import nogueira_stability


@dataclass(frozen=True)
class FoldResult:
    """The held-out samples' outcomes, and their predictions by the panel and by the method's graph model.

    `candidates` is the number of genes or pairs that the panel was chosen from. An adjusted panel also has the
    predictions of its clinical columns alone, and of its genes alone.
    """

    fold: Fold
    outcome: Outcome
    panel: list[str]
    predictions: Floats
    graph_predictions: Floats | None
    candidates: int
    left_gpu: bool = False
    clinical_predictions: Floats | None = None
    gene_predictions: Floats | None = None

    @property
    def score(self) -> float:
        return self.outcome.score(self.predictions)

    @property
    def graph_score(self) -> float:
        return np.nan if self.graph_predictions is None else self.outcome.score(self.graph_predictions)


def fit_fold(task: Task, fold: Fold, recipe: Recipe) -> Fit:
    return fit_panel(task.subset(fold.train), recipe)


def score_fold(task: Task, fold: Fold, fit: Fit) -> FoldResult:
    held_out, graph_model = fit.training.held_out(task, fold.test), fit.selection.graph_model
    clinical = genes = None
    if fit.adjustment:
        (values, terms), taught = (
            np.split(fit.panel.input_values(held_out), [len(fit.panel.features)], axis=1),
            fit.training.outcome,
        )
        clinical = fit.adjustment.predict(taught, terms)
        genes = taught.fit(fit.selection.values[:, : values.shape[1]]).predict(values)
    return FoldResult(
        fold=fold,
        outcome=task.outcome[fold.test],
        panel=fit.panel.names,
        predictions=fit.panel.predict(held_out),
        graph_predictions=None if graph_model is None else fit.panel.model.link(graph_model.scores(held_out)),
        candidates=fit.selection.candidates or len(fit.training.names),
        left_gpu=fit.selection.left_gpu,
        clinical_predictions=clinical,
        gene_predictions=genes,
    )


def validate_fold(task: Task, fold: Fold, recipe: Recipe) -> FoldResult:
    return score_fold(task, fold, fit_fold(task, fold, recipe))


def device_used(chosen: str, results: Sequence[FoldResult]) -> str:
    moved = sum(result.left_gpu for result in results)
    return f"{chosen}; its memory ran out, so {moved} of {len(results)} folds ran on the CPU" if moved else chosen


def mean_score(results: Sequence[FoldResult]) -> float:
    return float(np.nanmean([result.score for result in results]))


def score_within(strata: Strata, results: Sequence[FoldResult]) -> float:
    """Return the mean score, comparing only samples of one stratum."""
    if not strata.factors:
        return mean_score(results)
    # A fold may hold one sample of a stratum, so a repeat's folds are pooled. Their models differ, hence by rank.
    scores = []
    for repeat in range(results[-1].fold.repeat + 1):
        folds = [result for result in results if result.fold.repeat == repeat]
        ranked = [(r.outcome, (rankdata(r.predictions, axis=0) - 0.5) / len(r.outcome)) for r in folds]
        outcome, ranks = folds[0].outcome.pooled(ranked)
        scores.append(outcome.score_within(strata.of_rows(np.concatenate([r.fold.test for r in folds])), ranks))
    return float(np.mean(scores))


def clinical_alone(results: Sequence[FoldResult]) -> list[FoldResult]:
    """Return the same folds as the clinical columns alone predict them; none where the panel is not adjusted."""
    return [replace(r, predictions=r.clinical_predictions) for r in results if r.clinical_predictions is not None]


def tested_score(strata: Strata, results: Sequence[FoldResult]) -> float:
    """Return what the verdict tests: the score within the strata or, for an adjusted panel, the genes' gain in it."""
    clinical = clinical_alone(results)
    return score_within(strata, results) - (score_within(strata, clinical) if clinical else 0)


def pooled(results: Sequence[FoldResult]) -> Scored[Outcome]:
    """Return the outcomes and predictions of all folds together."""
    return results[0].outcome.pooled([(result.outcome, result.predictions) for result in results])


def summarise(task: Task, results: Sequence[FoldResult], confounders: Sequence[Strata] = ()) -> Validation:
    """Return the out-of-fold scores, overall and within the strata of each of the `confounders`."""
    repeats = results[-1].fold.repeat + 1
    folds = len(results) // repeats
    graph_scores = np.array([result.graph_score for result in results])
    has_graph = results[0].graph_predictions is not None
    candidates = round(np.mean([result.candidates for result in results]))
    return Validation(
        folds=folds,
        repeats=repeats,
        score=mean_score(results),
        score_interval=score_interval(task, np.array([result.score for result in results]), folds),
        graph_score=float(np.nanmean(graph_scores)) if has_graph else None,
        graph_score_interval=score_interval(task, graph_scores, folds) if has_graph else None,
        stability=nogueira_stability([result.panel for result in results], candidates),
        within_strata=[_within(strata, results, folds) for strata in confounders],
        adjusted=_adjusted(task, results, folds) if task.adjusted_for else None,
        **task.outcome.metrics([(result.outcome, result.predictions) for result in results]),
    )


def _adjusted(task: Task, results: Sequence[FoldResult], folds: int) -> Adjusted:
    both, clinical = (np.array([result.score for result in each]) for each in (results, clinical_alone(results)))
    genes = np.array([r.outcome.score(r.gene_predictions) for r in results if r.gene_predictions is not None])
    return Adjusted(
        columns=[column.name for column in task.adjusted_for],
        clinical_score=np.nanmean(clinical),
        clinical_score_interval=score_interval(task, clinical, folds),
        gene_score=np.nanmean(genes),
        gene_score_interval=score_interval(task, genes, folds),
        gain=np.nanmean(both - clinical),
        gain_interval=difference_interval(both - clinical, folds),
    )


def _within(strata: Strata, results: Sequence[FoldResult], folds: int) -> WithinStrata:
    outcome, score, sizes = strata.blocks.outcome, score_within(strata, results), strata.compared()
    interval = outcome.interval(score, sizes.clip(1), refitting_factor(folds)) if sizes.all() else (outcome.worst, 1)
    return WithinStrata(
        factors=list(strata.factors),
        score=score,
        score_interval=interval,
        gain=tested_score(strata, results) if clinical_alone(results) else None,
    )
