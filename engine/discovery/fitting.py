"""One fit: from training samples to a ranking and a frozen panel. Folds and the final fit both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from markerloom.engine.core.arrays import Floats
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.adjustment import Adjustment
from markerloom.engine.discovery.calibration import held_out_scores
from markerloom.engine.discovery.known_genes import with_known_genes
from markerloom.engine.methods.base import Recipe, Selection
from markerloom.engine.methods.registry import Method, find_method
from markerloom.engine.models.panel import Panel
from markerloom.engine.models.portability import Portability
from markerloom.engine.models.suitability import Profile
from markerloom.engine.outcomes.base import FEWEST_PATIENTS, Groups
from markerloom.engine.outcomes.final_model import INVERSE_TEMPERATURES, FinalModel, best_factor
from markerloom.engine.preparation.alignment import Alignment
from markerloom.engine.preparation.features import gene_names
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.teacher import Teacher, fit_model


@dataclass(frozen=True)
class Fit:
    """`gene_weight` is how much the genes count beside the clinical model of the `adjustment`, if there is one."""

    training: TrainingData
    selection: Selection
    panel: Panel
    adjustment: Adjustment | None = None
    gene_weight: float = 1

    def model_of_size(self, size: int) -> FinalModel:
        """Return an uncalibrated model like the panel's, of this many leading features."""
        values = self.selection.values[:, :size]
        return panel_model(self.training, values, self.adjustment, self.selection.teacher, self.gene_weight)


def panel_model(
    training: TrainingData,
    values: Floats,
    adjustment: Adjustment | None,
    teacher: Teacher | None = None,
    gene_weight: float = 1,
) -> FinalModel:
    """Return the uncalibrated model of some features' training values, followed by any clinical terms."""
    if adjustment is None:
        return fit_model(values, training.outcome, teacher)
    return adjustment.joined(fit_model(adjustment.beyond(values), adjustment.residuals, teacher), values, gene_weight)


def fit_panel(task: Task, recipe: Recipe) -> Fit:
    """Select features by the recipe's method, and fit and calibrate their model."""
    method = find_method(recipe.method)
    if fault := task.outcome.fault():
        raise InputError(f"A training part {fault}")
    method.check_reference(task.reference.sum(), "Mark them with `reference`.")
    alignment = Alignment.of(task)
    all_genes = TrainingData.prepare(task := alignment.task, recipe.exclude)
    training = _candidates(all_genes, recipe, alignment.disputed)
    adjustment, outcome = Adjustment.fit(training), training.outcome
    searched = training
    if adjustment:
        searched = replace(training, outcome=adjustment.residuals, values=adjustment.beyond(training.values))
    selection = _select(method, training, searched, recipe)
    size = max(recipe.size or selection.size, len(recipe.include))
    selection = with_known_genes(selection, size, searched.outcome.basis, recipe.include)
    features, values = list(selection.features[:size]), selection.values[:, :size]

    held_out, gene_weight = None, 1.0
    if recipe.calibrate:
        pairs = adjustment.beyond(selection.values) if adjustment else selection.values
        candidates = searched.values if features[0].kind == "gene" else pairs
        gene_weight = INVERSE_TEMPERATURES[0]
        if inner := held_out_scores(searched, candidates, len(features), recipe.seed):
            rows, scores = inner
            if adjustment:
                clinical, genes, unseen = adjustment.scores[rows], scores, outcome[rows]
                gene_weight = best_factor(lambda weight: unseen.loss(clinical + weight * genes))
                scores = clinical + gene_weight * genes
            held_out = outcome[rows], scores
    model, profile = panel_model(training, values, adjustment, selection.teacher, gene_weight), None
    if recipe.calibrate:
        model = outcome.calibrated(model, held_out)
        if recipe.profile:
            profile = Profile.fit(all_genes, gene_names(features), all_genes.left_out(task))
    panel = Panel(features=features, adjusted_for=list(task.adjusted_for), model=model, profile=profile)
    if profile and recipe.portable and (groups := _witnessed_groups(training, model, values)):
        portability = Portability.fit(all_genes, groups, profile.genes, profile.landmarks)
        panel = panel.model_copy(update={"portability": portability})
    return Fit(training, selection, panel, adjustment, gene_weight)


def _candidates(training: TrainingData, recipe: Recipe, disputed: Sequence[str]) -> TrainingData:
    """Return the genes to choose from: the user's candidates, less those that the studies dispute if enough remain."""
    if recipe.candidates:
        training = training.among([*recipe.candidates, *recipe.include])
    agreed = set(training.names) - set(disputed) if disputed else ()
    return training.among([*agreed, *recipe.include]) if len(agreed) >= recipe.ranking_length else training


def _witnessed_groups(training: TrainingData, model: FinalModel, values: Floats) -> Groups | None:
    """Return the classes or, for another outcome, the samples that the features score below and above the average."""
    if training.outcome.class_labels is not None:
        return training.groups
    without_terms = np.pad(values, [(0, 0), (0, training.covariates.shape[1])], constant_values=np.nan)
    labels = (model.scores(without_terms)[:, 0] > 0).astype(int)
    names = np.array([f"{side} the training average" for side in ("below", "above")], object)
    return Groups(names, labels) if np.bincount(labels, minlength=2).min() >= FEWEST_PATIENTS else None


def _select(method: Method, training: TrainingData, searched: TrainingData, recipe: Recipe) -> Selection:
    """Run the method. Under adjustment it is given the outcome and the genes beyond the clinical terms, `searched`."""
    module, _, function = method.function.partition(":")
    select = getattr(import_module(f"markerloom.engine.methods.{module}"), function)
    # Correlations in the reference are those of the genes as they were measured.
    given = (
        replace(searched, values=training.values) if method.needs_reference and searched is not training else searched
    )
    selection = select(given, recipe, method.parse_settings(recipe.settings))
    if searched is not training:
        # A graph network knows nothing of the clinical terms, so its score would be of another question.
        selection = replace(selection, graph_model=None)
        if selection.features[0].kind == "gene":
            selection = replace(
                selection, values=training.values[:, training.positions([f.name for f in selection.features])]
            )
    return _with_forced_genes(selection, training, recipe) if recipe.include else selection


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
