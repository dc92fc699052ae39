"""A whole run, from files to a run folder. The command line and the dashboard's worker both call `execute`."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.cohort import Cohort
from markerloom.engine.explain.evidence import explain
from markerloom.engine.explain.perturbation import perturb_fold, perturbation_table
from markerloom.engine.fitting import fit_panel
from markerloom.engine.io.network import read_network
from markerloom.engine.io.reader import checksum, read_cohort
from markerloom.engine.knowledge.layers import bundled_layers
from markerloom.engine.knowledge.paths import DEMO, DEMO_LABEL
from markerloom.engine.methods.base import Recipe
from markerloom.engine.nn.device import describe_device
from markerloom.engine.outcome import build_task, only_outcome
from markerloom.engine.runs.folder import check_destination, write_run, write_summary
from markerloom.engine.runs.progress import EXPLAINING, FITTING, JUDGING, READING, VALIDATING, Progress, Tracker
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.summary import CohortNote, Summary, Verdict
from markerloom.engine.task import Task
from markerloom.engine.validation import curves, verdict
from markerloom.engine.validation.cross_validation import FoldResult, fit_fold, score_fold, summarise
from markerloom.engine.validation.folds import Fold, draw_folds

OWN_LAYER = "Your network"
PACKAGES = ("markerloom", "numpy", "pandas", "scipy", "scikit-learn", "torch", "torch-geometric", "gseapy")


def execute(request: Request, out: Path, listener: Callable[[Progress], None] = lambda progress: None) -> Summary:
    """The folder appears whole once the results exist; the verdict is added to its summary afterwards."""
    tracker = Tracker(listener)
    tracker.start(READING)
    cohort = read_cohort(**request.source.model_dump())
    label = request.label or (DEMO_LABEL if request.source.expression == DEMO else only_outcome(cohort))
    request = request.model_copy(update={"label": label})
    task, recipe = build_task(cohort, request), _recipe(request, tracker)
    check_destination(out)
    tracker.device = describe_device(request.device)

    folds = draw_folds(task, request.folds, request.repeats, request.seed)
    shuffles = verdict.FEWEST_SHUFFLES if request.permutations is None else request.permutations
    tracker.expected = len(folds) + 2 + shuffles * len(folds) / request.repeats
    results, tables = _validate(task, folds, recipe, tracker)
    tracker.start(FITTING, done=len(folds))
    fit = fit_panel(task, recipe)
    tracker.start(EXPLAINING, done=len(folds) + 1)
    explanation, charts = explain(task, fit, recipe, [result.panel for result in results])
    summary = Summary(
        method=request.method,
        panel=fit.panel.names,
        unit=fit.panel.features[0].unit,
        validation=summarise(task, results),
        cohort=_describe(cohort, task, request),
        request=request,
        charts=charts,
        device=tracker.device,
        created=datetime.now(UTC),
        versions={package: version(package) for package in PACKAGES},
    )
    write_run(out, summary, fit.panel.model_dump_json(indent=2), tables | explanation)
    if request.permutations != 0:
        genes = len({gene.name for feature in fit.panel.features for gene in feature.genes})
        summary.verdict = _judge(task, folds, recipe, summary, genes, tracker)
        write_summary(out, summary)
    return summary


def _recipe(request: Request, tracker: Tracker) -> Recipe:
    layers = {**bundled_layers(), OWN_LAYER: read_network(Path(request.network))} if request.network else None
    return Recipe(request.method, request.size, request.settings, request.seed, request.device, layers, tracker.step)


def _validate(
    task: Task, folds: Sequence[Fold], recipe: Recipe, tracker: Tracker
) -> tuple[list[FoldResult], dict[str, pd.DataFrame]]:
    results, sizes, perturbed = [], [], []
    for index, fold in enumerate(folds):
        tracker.start(VALIDATING, f"Fold {index + 1} of {len(folds)}", done=index)
        fit = fit_fold(task, fold, recipe)
        results.append(score_fold(task, fold, fit))
        sizes.append(curves.size_scores(task, fold, fit))
        perturbed.append(perturb_fold(task, fold, fit, recipe))
    return results, {
        "folds": curves.fold_table(results),
        "predictions": curves.prediction_table(task, results),
        "roc": curves.roc_table(task, results),
        "confusion": curves.confusion_table(task, results),
        "calibration": curves.calibration_table(task, results),
        "sizes": curves.mean_size_scores(sizes),
        "perturbation": perturbation_table(perturbed, task.classes),
    }


def _judge(task: Task, folds: Sequence[Fold], recipe: Recipe, summary: Summary, genes: int, tracker: Tracker) -> Verdict:
    def starting(index: int) -> None:
        done = len(folds) + 2 + index * summary.validation.folds
        tracker.expected = max(tracker.expected, done + summary.validation.folds)
        tracker.start(JUDGING, f"Shuffle {index + 1}", done=done)

    shuffled = verdict.shuffled_aucs(task, recipe, summary.validation, summary.request.permutations, starting)
    tracker.start(JUDGING, "Random panels")
    random = verdict.random_panel_aucs(task, folds, genes, recipe.seed)
    return verdict.judge(task, summary.validation.auc, shuffled, random)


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
