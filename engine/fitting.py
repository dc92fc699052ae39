"""One fit: from training samples to a ranking and a frozen panel. Folds and the final fit both come through here."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from markerloom.engine.errors import InputError, quoted
from markerloom.engine.methods.base import Recipe, Selection
from markerloom.engine.methods.registry import find_method
from markerloom.engine.panel import Panel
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
    training = Training.prepare(task)
    selection = import_module(f"markerloom.engine.methods.{method.module}").select(training, recipe, settings)
    size = recipe.size or selection.size
    panel = Panel.fit(selection.features[:size], selection.values[:, :size], training.labels, training.classes)
    return Fit(training, selection, panel)
