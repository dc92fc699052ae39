"""A whole run, from files to a run folder. The command line and the dashboard's worker both call `execute`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from markerloom.engine.explain.evidence import explain
from markerloom.engine.explain.perturbation import perturb_fold, perturbation_table
from markerloom.engine.explain.survival import survival_table
from markerloom.engine.fitting import fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.panel import Origin, Panel
from markerloom.engine.prediction.calibration import tempered
from markerloom.engine.prediction.calls import Calls, call_samples
from markerloom.engine.runs.folder import PANEL_FILE, Run, write_run, write_summary
from markerloom.engine.runs.progress import FITTING, JUDGING, READING, VALIDATING, Progress, Tracker
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.study import Study, open_study
from markerloom.engine.runs.summary import ChartNote, Summary, Validation, Verdict
from markerloom.engine.storage import write_atomically
from markerloom.engine.task import Task
from markerloom.engine.validation import baselines, curves, verdict
from markerloom.engine.validation.cross_validation import (
    FoldResult,
    device_used,
    fit_fold,
    mean_auc,
    pooled,
    score_fold,
    summarise,
    validate_fold,
)
from markerloom.engine.validation.folds import Fold
from markerloom.engine.validation.metrics import selection_frequency

type Tables = dict[str, pd.DataFrame]


def execute(request: Request, out: Path, listener: Callable[[Progress], None] = lambda progress: None) -> Summary:
    """The folder appears whole once the results exist; the verdict is added to its summary afterwards.

    Called again after an interruption, it goes on from the fits that had finished.
    """
    tracker = Tracker(listener)
    tracker.report(READING)
    with open_study(request, [request.method], out) as study:
        shuffles = verdict.FEWEST_SHUFFLES if request.permutations is None else request.permutations
        tracker.device = study.provenance.device
        tracker.expected = len(study.folds) + 1 + shuffles * len(study.folds) // request.repeats
        if study.has_results:
            summary, panel = Run(out).summary, Panel.load(out / PANEL_FILE)
        else:
            summary, panel = _write_results(study, out, tracker)
        tracker.device = summary.device
        if summary.lacks_verdict:
            summary.verdict = _judge(study, summary.validation, panel, tracker)
            write_atomically(out / PANEL_FILE, _panel_json(panel, summary))
            write_summary(out, summary)
    return summary


def _write_results(study: Study, out: Path, tracker: Tracker) -> tuple[Summary, Panel]:
    results, panel, tables, charts = _compute(study, tracker)
    panel = tempered(panel, *pooled(results))
    study.provenance.device = device_used(study.provenance.device, results)
    summary = Summary(
        method=study.request.method,
        panel=panel.names,
        unit=panel.features[0].unit,
        validation=summarise(study.task, results),
        charts=charts,
        **vars(study.provenance),
    )
    if study.recipe.include:
        summary.validation.unforced_auc = _unforced_auc(study, tracker)
    write_run(out, summary, _panel_json(panel, summary), tables)
    return summary, panel


def _compute(study: Study, tracker: Tracker) -> tuple[list[FoldResult], Panel, Tables, list[ChartNote]]:
    task, folds, recipe = study.task, study.folds, study.recipe
    # The final fit takes longest, so it starts before the last folds, which then fill the other cores.
    calls: list[partial[Any]] = [partial(_examine_fold, task, fold, recipe) for fold in folds]
    calls.insert(max(len(folds) - study.workers.count, 0), partial(_final_fit, task, recipe))
    examined = []
    tracker.report(VALIDATING, f"0 of {len(folds)} folds")
    with study.workers.run(calls) as outcomes:
        for outcome in outcomes:
            tracker.finished_fit()
            if isinstance(outcome[0], Panel):
                panel, tables, charts = outcome
            else:
                examined.append(outcome)
            is_final = len(examined) >= len(folds) - study.workers.count
            tracker.report(FITTING if is_final else VALIDATING, f"{len(examined)} of {len(folds)} folds")
    results, sizes, perturbed, calls_by_fold = map(list, zip(*examined, strict=True))
    frequency = selection_frequency([result.panel for result in results])
    tables["ranking"]["selection_frequency"] = tables["ranking"]["feature"].map(frequency).fillna(0.0)
    tables |= curves.score_tables(task.classes, [(result.labels, result.probabilities) for result in results])
    tables |= _patient_tables(study, [calls for calls in calls_by_fold if calls])
    tables |= {
        "folds": curves.fold_table(results),
        "sizes": curves.mean_size_scores(sizes),
        "perturbation": perturbation_table(perturbed, task.classes),
    }
    return results, panel, tables, charts


def _examine_fold(
    task: Task, fold: Fold, recipe: Recipe
) -> tuple[FoldResult, pd.DataFrame, pd.DataFrame, Calls | None]:
    """The first repeat also makes the calls that each patient of the cohort is shown with."""
    fit, calls = fit_fold(task, fold, recipe), None
    if fold.repeat == 0:
        calls = call_samples(fit.panel, task.frame(fold.test).set_axis(task.samples[fold.test]), pd.Series(dtype="str"))
        calls.table.insert(1, "class", task.classes[task.labels[fold.test]])
    return (
        score_fold(task, fold, fit),
        curves.size_scores(task, fold, fit),
        perturb_fold(task, fold, fit, recipe),
        calls,
    )


def _patient_tables(study: Study, folds: list[Calls]) -> Tables:
    predictions = pd.concat((calls.table for calls in folds), ignore_index=True).sort_values("sample")
    tables = {"predictions": predictions, "contributions": pd.concat(calls.contributions for calls in folds)}
    if study.follow_up is not None:
        patient = predictions["sample"].map(pd.Series(study.task.patients, study.task.samples))
        # A patient with samples of several classes, such as tumour and normal, has no one call to be counted under.
        single = predictions[
            (predictions.groupby(patient.to_numpy())["class"].transform("nunique") == 1) & ~patient.duplicated()
        ]
        if (
            survival := survival_table(study.follow_up.join(single.set_index("sample")["call"], how="inner"))
        ) is not None:
            tables["survival"] = survival
    return tables


def _panel_json(panel: Panel, summary: Summary) -> str:
    request, scores = summary.request, summary.validation
    origin = Origin(
        cohort=summary.cohort.name,
        label=str(request.label),
        scale=summary.cohort.scale,
        stages=request.stages,
        merge=request.merge,
        auc=scores.auc,
        auc_interval=scores.auc_interval,
        is_chance=summary.is_chance,
    )
    return panel.model_copy(update={"origin": origin}).model_dump_json()


def _final_fit(task: Task, recipe: Recipe) -> tuple[Panel, Tables, list[ChartNote]]:
    fit = fit_panel(task, recipe)
    return fit.panel, *explain(task, fit, recipe)


def _unforced_auc(study: Study, tracker: Tracker) -> float:
    tracker.report(FITTING, "Validating without the forced genes")
    recipe = replace(study.recipe, include=())
    with study.workers.run(partial(validate_fold, study.task, fold, recipe) for fold in study.folds) as results:
        return mean_auc(list(results))


def _judge(study: Study, validation: Validation, panel: Panel, tracker: Tracker) -> Verdict:
    """Forced genes are left out: shuffling the labels cannot undo the look at the data that may have picked them."""

    def finished_fit(shuffle: int) -> None:
        tracker.finished_fit()
        tracker.expected = max(tracker.expected, len(study.folds) + 1 + (shuffle + 1) * validation.folds)
        tracker.report(JUDGING, f"Shuffle {shuffle + 1}")

    task, folds = study.task, study.folds
    recipe = replace(study.recipe, include=()) if study.recipe.include else study.recipe
    observed = validation.auc if validation.unforced_auc is None else validation.unforced_auc
    tracker.report(JUDGING, "Random panels")
    random = np.nanmean(baselines.random_panel_aucs(task, folds, len(panel.gene_names), recipe.seed), axis=0)
    clinical = (
        None if study.clinical is None else float(np.nanmean(baselines.clinical_aucs(task, folds, study.clinical)))
    )
    shuffled = verdict.shuffled_aucs(
        task, recipe, observed, validation.folds, study.request.permutations, study.workers, finished_fit
    )
    return verdict.judge(task, observed, shuffled, random.tolist(), clinical)
