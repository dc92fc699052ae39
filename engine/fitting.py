"""One fit: from training samples to a ranking and a frozen panel. Folds and the final fit both come through here."""

from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from markerloom.engine.errors import InputError, quoted
from markerloom.engine.methods.base import Recipe, Selection
from markerloom.engine.methods.registry import find_method
from markerloom.engine.panel import Panel
from markerloom.engine.prediction.calibration import sharpness
from markerloom.engine.prediction.suitability import Profile
from markerloom.engine.task import Task
from markerloom.engine.training import Training


@dataclass(frozen=True)
class Fit:
    training: Training
    selection: Selection
    panel: Panel


def fit_panel(task: Task, recipe: Recipe) -> Fit:
    method = find_method(recipe.method)
    settings = method.parse_settings(recipe.settings)
    if len(absent := np.setdiff1d(np.arange(len(task.classes)), task.labels)):
        raise InputError(f"A training part has no sample of {quoted(task.classes[absent])}. Drop or merge that class.")
    method.check_reference(task.reference.sum(), "Mark them with `reference`.")
    training = all_genes = Training.prepare(task, recipe.exclude)
    if recipe.candidates:
        training = all_genes.among([*recipe.candidates, *recipe.include])
    module, _, function = method.function.partition(":")
    selection = getattr(import_module(f"markerloom.engine.methods.{module}"), function)(training, recipe, settings)
    if recipe.include:
        selection = _with_forced_genes(selection, training, recipe)
    size = max(recipe.size or selection.size, len(recipe.include))
    panel = Panel.fit(selection.features[:size], selection.values[:, :size], training.labels, training.classes)
    if recipe.calibrate:
        panel = _calibrated(panel, training, selection, recipe)
        if recipe.profile:
            profile = Profile.fit(all_genes, panel.gene_names, all_genes.left_out(task))
            panel = panel.model_copy(update={"profile": profile})
    return Fit(training, selection, panel)


def _calibrated(panel: Panel, training: Training, selection: Selection, recipe: Recipe) -> Panel:
    candidates = training.values if panel.features[0].reference is None else selection.values
    fitted = {
        "sharpness": sharpness(training, candidates, len(panel.features), recipe.seed),
        "log_priors": np.log(np.bincount(training.labels) / len(training.labels)).tolist(),
    }
    return panel.model_copy(update=fitted)


def _with_forced_genes(selection: Selection, training: Training, recipe: Recipe) -> Selection:
    if both := sorted(set(recipe.include) & set(recipe.exclude)):
        raise InputError(f"{quoted(both)} cannot be forced both in and out.")
    if selection.features[0].reference is not None:
        raise InputError(f"{recipe.method} selects pairs, so single genes can be kept out of it but not forced in.")
    forced = training.positions(recipe.include)
    rest = [index for index, feature in enumerate(selection.features) if feature.name not in recipe.include]
    return replace(
        selection,
        features=[*map(training.feature, forced), *(selection.features[index] for index in rest)],
        values=np.hstack([training.values[:, forced], selection.values[:, rest]]),
        scores=np.r_[np.full(len(forced), np.nan), selection.scores[rest]],
    )
