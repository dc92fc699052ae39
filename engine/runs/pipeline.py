"""A whole run, from files to a run folder. The command line and the dashboard's worker both call `execute`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from markerloom.engine.design.folds import Fold
from markerloom.engine.design.strata import Strata
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.explain.charts import ChartNote
from markerloom.engine.explain.evidence import explain
from markerloom.engine.explain.perturbation import perturb_fold, perturbation_table
from markerloom.engine.io.source import Source
from markerloom.engine.methods.base import Recipe
from markerloom.engine.models.panel import Origin, Panel
from markerloom.engine.preparation.alignment import Alignment
from markerloom.engine.runs.folder import PANEL_FILE, Run, write_run, write_verdict
from markerloom.engine.runs.held_out import Tables, fold_tables, patient_tables
from markerloom.engine.runs.progress import FITTING, JUDGING, READING, VALIDATING, Progress, Tracker
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.study import Reader, Study, open_study
from markerloom.engine.runs.summary import Summary
from markerloom.engine.validation import baselines, curves
from markerloom.engine.validation.cross_validation import (
    FoldResult,
    device_used,
    fit_fold,
    pooled,
    score_fold,
    summarise,
)
from markerloom.engine.validation.findings import Validation, Verdict, WithinStrata
from markerloom.engine.validation.shuffles import ALPHA, FEWEST_SHUFFLES, ShuffleTest, default_shuffles, shuffle_test
from markerloom.engine.validation.stability import selection_frequency
from markerloom.engine.validation.verdict import judge, reason_to_withhold


def execute(
    request: Request,
    out: Path,
    listener: Callable[[Progress], None] = lambda progress: None,
    read: Reader = Source.read,
) -> Summary:
    """Carry out a run, and return its summary.

    The folder appears whole once the results exist, and the verdict is added afterwards. Called again after an
    interruption, it goes on from the fits that had finished.
    """
    tracker = Tracker(listener)
    tracker.report(READING)
    with open_study(request, [request.method], out, read) as study:
        shuffles = FEWEST_SHUFFLES if request.permutations is None else request.permutations
        tracker.device = study.provenance.device
        tracker.expected = len(study.folds) + 1 + shuffles * study.folds_in_a_repeat
        if study.has_results:
            summary, panel = Run(out).summary, Panel.load(out / PANEL_FILE)
        else:
            summary, panel = _write_results(study, out, tracker)
        tracker.device = summary.device
        if summary.lacks_verdict:
            summary.verdict = _judge(study, summary.validation, panel, tracker)
            summary.withheld = reason_to_withhold(
                summary.validation, summary.verdict, request.picked_genes, summary.chance
            )
            write_verdict(out, summary, _panel_json(panel, summary))
    return summary


def _write_results(study: Study, out: Path, tracker: Tracker) -> tuple[Summary, Panel]:
    results, panel, tables, charts = _compute(study, tracker)
    # The folds' panels are too sure where a method selects worse than the stand-in that calibrated them.
    held_out, predictions = pooled(results)
    panel = panel.model_copy(update={"model": held_out.tempered(panel.model, predictions)})
    study.provenance.device = device_used(study.provenance.device, results)
    validation = summarise(study.task, results, study.confounders)
    if study.clinical is not None:
        validation.clinical_score = float(
            np.nanmean(baselines.clinical_scores(study.task, study.folds, study.clinical))
        )
    summary = Summary(
        method=study.request.method,
        panel=panel.names,
        forced=list(study.recipe.include),
        reference_genes=panel.checked_profile().reference_genes,
        unit=panel.unit,
        validation=validation,
        withheld=reason_to_withhold(validation, None, study.request.picked_genes, study.task.outcome.chance),
        charts=charts,
        **vars(study.provenance),
    )
    tables["ranking"]["forced"] = tables["ranking"]["feature"].isin(summary.forced)
    write_run(out, summary, _panel_json(panel, summary), tables)
    return summary, panel


def _compute(study: Study, tracker: Tracker) -> tuple[list[FoldResult], Panel, Tables, list[ChartNote]]:
    task, folds, recipe = study.task, study.folds, study.recipe
    # The final fit takes longest, so it starts before the last folds, which then fill the other cores.
    calls: list[partial[Any]] = [partial(_examine_fold, task, fold, recipe) for fold in folds]
    calls.insert(max(len(folds) - study.workers.count, 0), partial(_final_fit, task, recipe))
    examined = []
    tracker.report(VALIDATING, f"0 of {len(folds)} folds")
    with study.workers.run(calls) as fits:
        for finished in fits:
            tracker.finished_fit()
            if isinstance(finished[0], Panel):
                panel, tables, charts = finished
            else:
                examined.append(finished)
            is_final = len(examined) >= len(folds) - study.workers.count
            tracker.report(FITTING if is_final else VALIDATING, f"{len(examined)} of {len(folds)} folds")
    results, sizes, perturbed, held_out = map(list, zip(*examined, strict=True))
    frequency = selection_frequency([result.panel for result in results])
    tables["ranking"]["selection_frequency"] = tables["ranking"]["feature"].map(frequency).fillna(0.0)
    tables |= task.outcome.tables([(result.outcome, result.predictions) for result in results])
    tables |= patient_tables(study, list(filter(None, held_out)))
    tables |= {
        "folds": curves.fold_table(task, results),
        "sizes": curves.mean_size_scores(sizes),
        "perturbation": perturbation_table(perturbed),
    }
    return results, panel, tables, charts


def _examine_fold(task: Task, fold: Fold, recipe: Recipe) -> tuple[FoldResult, pd.DataFrame, pd.DataFrame, Tables]:
    """Fit one fold and measure all that the run shows of it.

    The first repeat also makes the calls that each patient of the cohort is shown with.
    """
    makes_calls = fold.repeat == 0
    fit = fit_fold(task, fold, replace(recipe, profile=makes_calls, portable=task.studies is not None))
    return (
        score_fold(task, fold, fit),
        curves.size_scores(task, fold, fit),
        perturb_fold(task, fold, fit, recipe),
        fold_tables(task, fold, fit) if makes_calls else {},
    )


def _panel_json(panel: Panel, summary: Summary) -> str:
    request, scores = summary.request, summary.validation
    origin = Origin(
        cohort=summary.cohort.name,
        label=request.outcome_name,
        scale=summary.cohort.scale,
        stages=request.stages,
        merge=request.merge,
        score=scores.score,
        score_interval=scores.score_interval,
        withheld=summary.withheld,
    )
    return panel.model_copy(update={"origin": origin}).model_dump_json()


def _final_fit(task: Task, recipe: Recipe) -> tuple[Panel, Tables, list[ChartNote]]:
    fit = fit_panel(task, recipe)
    return fit.panel, *explain(Alignment.of(task).task, fit, recipe)


def _judge(study: Study, validation: Validation, panel: Panel, tracker: Tracker) -> Verdict:
    def finished_fit(shuffle: int) -> None:
        tracker.finished_fit()
        tracker.report(JUDGING, f"Shuffle {shuffle + 1}")

    task, recipe, request = study.task, study.recipe, study.request
    tracker.report(JUDGING, "Random panels")
    random = np.nanmean(baselines.random_panel_scores(task, study.folds, len(panel.gene_names), recipe.seed), axis=0)
    random -= validation.adjusted.clinical_score if validation.adjusted else 0
    scores: list[Validation | WithinStrata] = [*validation.within_strata] or [validation]
    planned = sum(request.permutations or default_shuffles(score, task.outcome.chance) for score in scores)
    tracker.expected = len(study.folds) + 1 + planned * validation.folds
    tests: list[ShuffleTest] = []
    for strata, score in zip(study.confounders or [Strata.whole(task)], scores, strict=True):
        tests.append(
            shuffle_test(
                task, recipe, strata, score, validation.folds, request.permutations, study.workers, finished_fit
            )
        )
        if tests[-1].p_value > ALPHA and (tests[-1].matched or not tests[-1].shuffled):
            break
    weakest = max(tests, key=lambda test: (test.p_value, -test.observed))
    return judge(validation, weakest, random.tolist(), request.picked_genes)
