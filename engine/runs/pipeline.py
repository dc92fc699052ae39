"""A whole run, from files to a run folder. The command line and the dashboard's worker both call `execute`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from markerloom.engine.cohort import Cohort
from markerloom.engine.explain.evidence import explain
from markerloom.engine.explain.perturbation import perturb_fold, perturbation_table
from markerloom.engine.fitting import fit_panel
from markerloom.engine.io.network import read_network
from markerloom.engine.io.reader import checksum
from markerloom.engine.knowledge.layers import OWN_LAYER, bundled_layers
from markerloom.engine.knowledge.paths import DEMO, DEMO_LABEL
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import find_method
from markerloom.engine.outcome import build_task, check_reference, only_outcome
from markerloom.engine.panel import Panel
from markerloom.engine.parallel import Workers
from markerloom.engine.runs.folder import check_destination, write_run, write_summary
from markerloom.engine.runs.progress import FITTING, JUDGING, READING, VALIDATING, Progress, Tracker
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.summary import ChartNote, CohortNote, Summary, Validation, Verdict
from markerloom.engine.task import Task
from markerloom.engine.validation import curves, verdict
from markerloom.engine.validation.cross_validation import FoldResult, fit_fold, score_fold, summarise
from markerloom.engine.validation.folds import Fold, draw_folds
from markerloom.engine.validation.metrics import selection_frequency

Tables = dict[str, pd.DataFrame]

PACKAGES = ("markerloom", "numpy", "pandas", "scipy", "scikit-learn", "torch", "torch-geometric", "gseapy")


@dataclass(frozen=True)
class Study:
    """A request made ready to compute."""

    request: Request
    cohort: CohortNote
    task: Task
    recipe: Recipe
    folds: list[Fold]
    workers: Workers

    @classmethod
    def prepare(cls, request: Request) -> "Study":
        cohort = request.source.read()
        label = request.label or (DEMO_LABEL if request.source.expression == DEMO else only_outcome(cohort))
        request = request.model_copy(update={"label": label})
        task = build_task(cohort, request)
        folds = draw_folds(task, request.folds, request.repeats, request.seed)
        check_reference(cohort, task, folds, request)
        layers = {**bundled_layers(), OWN_LAYER: read_network(Path(request.network))} if request.network else None
        return cls(
            request=request,
            cohort=_describe(cohort, task, request),
            task=task,
            recipe=Recipe(
                request.method, request.size, request.settings, request.seed, request.device, layers, cohort.scale
            ),
            folds=folds,
            workers=Workers.available(task.values.nbytes, find_method(request.method).uses_torch, request.workers),
        )


def execute(request: Request, out: Path, listener: Callable[[Progress], None] = lambda progress: None) -> Summary:
    """The folder appears whole once the results exist; the verdict is added to its summary afterwards."""
    tracker = Tracker(listener)
    tracker.report(READING)
    study = Study.prepare(request)
    check_destination(out)
    tracker.device = _describe_device(study)
    shuffles = verdict.FEWEST_SHUFFLES if request.permutations is None else request.permutations
    tracker.expected = len(study.folds) + 1 + shuffles * len(study.folds) // request.repeats

    results, panel, tables, charts = _compute(study, tracker)
    summary = Summary(
        method=request.method,
        panel=panel.names,
        unit=panel.features[0].unit,
        validation=summarise(study.task, results),
        cohort=study.cohort,
        request=study.request,
        charts=charts,
        device=tracker.device,
        created=datetime.now(UTC),
        versions={package: version(package) for package in PACKAGES},
    )
    write_run(out, summary, panel.model_dump_json(indent=2), tables)
    if request.permutations != 0:
        summary.verdict = _judge(study, summary.validation, panel, tracker)
        write_summary(out, summary)
    return summary


def _describe_device(study: Study) -> str:
    if not find_method(study.request.method).uses_torch:
        return "CPU"
    # Asked of a worker, so that this process need not hold torch as well.
    with study.workers.run([partial(_torch_device, study.request.device)]) as answers:
        (description,) = answers
    return description


def _torch_device(requested: str) -> str:
    from markerloom.engine.nn.device import describe_device

    return describe_device(requested)


def _compute(study: Study, tracker: Tracker) -> tuple[list[FoldResult], Panel, Tables, list[ChartNote]]:
    task, folds, recipe = study.task, study.folds, study.recipe
    # The final fit takes longest, so it starts before the last folds, which then fill the other cores.
    calls: list[Callable[[], Any]] = [partial(_examine_fold, task, fold, recipe) for fold in folds]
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
    results, sizes, perturbed = map(list, zip(*examined, strict=True))
    frequency = selection_frequency([result.panel for result in results])
    tables["ranking"]["selection_frequency"] = tables["ranking"]["feature"].map(frequency).fillna(0.0)
    tables |= {
        "folds": curves.fold_table(results),
        "predictions": curves.prediction_table(task, results),
        "roc": curves.roc_table(task, results),
        "confusion": curves.confusion_table(task, results),
        "calibration": curves.calibration_table(task, results),
        "sizes": curves.mean_size_scores(sizes),
        "perturbation": perturbation_table(perturbed, task.classes),
    }
    return results, panel, tables, charts


def _examine_fold(task: Task, fold: Fold, recipe: Recipe) -> tuple[FoldResult, pd.DataFrame, pd.DataFrame]:
    fit = fit_fold(task, fold, recipe)
    return score_fold(task, fold, fit), curves.size_scores(task, fold, fit), perturb_fold(task, fold, fit, recipe)


def _final_fit(task: Task, recipe: Recipe) -> tuple[Panel, Tables, list[ChartNote]]:
    fit = fit_panel(task, recipe)
    return fit.panel, *explain(task, fit, recipe)


def _judge(study: Study, validation: Validation, panel: Panel, tracker: Tracker) -> Verdict:
    def finished_fit(shuffle: int) -> None:
        tracker.finished_fit()
        tracker.expected = max(tracker.expected, len(study.folds) + 1 + (shuffle + 1) * validation.folds)
        tracker.report(JUDGING, f"Shuffle {shuffle + 1}")

    task, recipe = study.task, study.recipe
    tracker.report(JUDGING, "Random panels")
    genes = len({gene.name for feature in panel.features for gene in feature.genes})
    random = verdict.random_panel_aucs(task, study.folds, genes, recipe.seed)
    shuffled = verdict.shuffled_aucs(task, recipe, validation, study.request.permutations, study.workers, finished_fit)
    return verdict.judge(task, validation.auc, shuffled, random)


def _describe(cohort: Cohort, task: Task, request: Request) -> CohortNote:
    network = {"network": checksum(Path(request.network))} if request.network else {}
    return CohortNote(
        name=cohort.name,
        class_sizes=dict(zip(task.classes, np.bincount(task.labels[task.labelled]).tolist(), strict=True)),
        patients=len(np.unique(task.patients[task.labelled])),
        features=len(task.columns),
        scale=cohort.scale,
        repairs=cohort.repairs,
        checksums=cohort.checksums | network,
    )
