"""One fit: from training samples to a ranking and a frozen panel. Folds and the final fit both come through here."""

from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.calibration import calibrated
from markerloom.engine.methods.base import Recipe, Selection
from markerloom.engine.methods.registry import find_method
from markerloom.engine.models.panel import Panel
from markerloom.engine.models.suitability import Profile
from markerloom.engine.preparation.features import gene_names
from markerloom.engine.preparation.training_data import TrainingData


@dataclass(frozen=True)
class Fit:
    training: TrainingData
    selection: Selection
    panel: Panel


def fit_panel(task: Task, recipe: Recipe) -> Fit:
    """Select features by the recipe's method, and fit and calibrate their model."""
    method = find_method(recipe.method)
    settings = method.parse_settings(recipe.settings)
    if fault := task.outcome.fault():
        raise InputError(f"A training part {fault}")
    method.check_reference(task.reference.sum(), "Mark them with `reference`.")
    training = all_genes = TrainingData.prepare(task, recipe.exclude)
    if recipe.candidates:
        training = all_genes.among([*recipe.candidates, *recipe.include])
    module, _, function = method.function.partition(":")
    selection = getattr(import_module(f"markerloom.engine.methods.{module}"), function)(training, recipe, settings)
    if recipe.include:
        selection = _with_forced_genes(selection, training, recipe)
    size = max(recipe.size or selection.size, len(recipe.include))
    features, model = selection.features[:size], training.outcome.fit(selection.values[:, :size])
    profile = None
    if recipe.calibrate:
        candidates = training.values if features[0].kind == "gene" else selection.values
        model = calibrated(model, training, candidates, recipe.seed)
        if recipe.profile:
            profile = Profile.fit(all_genes, gene_names(features), all_genes.left_out(task))
    return Fit(training, selection, Panel(features=list(features), model=model, profile=profile))


def _with_forced_genes(selection: Selection, training: TrainingData, recipe: Recipe) -> Selection:
    if both := sorted(set(recipe.include) & set(recipe.exclude)):
        raise InputError(f"{quoted(both)} cannot be forced both in and out.")
    if selection.features[0].kind == "pair":
        raise InputError(f"{recipe.method} selects pairs, so single genes can be kept out of it but not forced in.")
    forced = training.positions(recipe.include)
    rest = [index for index, feature in enumerate(selection.features) if feature.name not in recipe.include]
    return replace(
        selection,
        features=[*map(training.feature, forced), *(selection.features[index] for index in rest)],
        values=np.hstack([training.values[:, forced], selection.values[:, rest]]),
        scores=np.r_[np.full(len(forced), np.nan), selection.scores[rest]],
    )
