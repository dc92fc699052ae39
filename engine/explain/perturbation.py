"""Does a model rely on its top inputs? Remove them from held-out samples and predict again."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from markerloom.engine.arrays import Ints, Texts
from markerloom.engine.explain.network import default_edges, ranked_genes
from markerloom.engine.fitting import Fit
from markerloom.engine.methods.base import NEVER, Model, Recipe, Removal
from markerloom.engine.networks.communities import communities
from markerloom.engine.task import Task
from markerloom.engine.validation.folds import Fold

MOST_STEPS = 10
RANDOM_ORDERS = 8
PANEL, GRAPH = "panel", "graph"


def perturb_fold(task: Task, fold: Fold, fit: Fit, recipe: Recipe) -> pd.DataFrame:
    """One row for each experiment, step, order and held-out sample."""
    x, labels, rng = task.frame(fold.test), task.labels[fold.test], np.random.default_rng(recipe.seed)
    tables = []
    for name, model, removal in _experiments(x, fit, recipe):
        orders = [removal.steps, *(removal.at_random(rng) for _ in range(RANDOM_ORDERS))]
        tables.append(_remove(model, x, labels, orders).assign(model=name, unit=removal.unit))
    return pd.concat(tables)


def perturbation_table(folds: Sequence[pd.DataFrame], classes: Texts) -> pd.DataFrame:
    """Means by class over all folds; the relative change is a median, since its mean explodes near a score of 0."""
    rows = pd.concat([table.assign(fold=index) for index, table in enumerate(folds)], ignore_index=True)
    table = rows.groupby(["model", "unit", "order", "label", "removed"]).agg(
        probability_change=("probability_change", "mean"),
        flipped=("flipped", "mean"),
        relative_score_change=("relative_score_change", "median"),
        folds=("fold", "nunique"),
    )
    # A step that only a few folds reach would rest on other patients than the steps before it.
    table = table[table["folds"] >= 0.8 * table.groupby(["model", "unit", "label"])["folds"].transform("max")]
    table = table.drop(columns="folds").reset_index()
    return table.assign(label=classes[table["label"]]).rename(columns={"label": "class"})


def _experiments(x: pd.DataFrame, fit: Fit, recipe: Recipe) -> Iterator[tuple[str, Model, Removal]]:
    for removal in fit.panel.removals(x):
        yield PANEL, fit.panel, removal
    if (graph_model := fit.selection.graph_model) is not None:
        for removal in graph_model.removals(x):
            yield GRAPH, graph_model, removal
    elif (steps := _panel_clusters(fit, recipe)).min() < NEVER:
        yield PANEL, fit.panel, Removal.of("clusters", steps)


def _panel_clusters(fit: Fit, recipe: Recipe) -> Ints:
    """The step at which each panel feature goes with its cluster, from this fold's own clusters."""
    ranked = ranked_genes(fit)
    cluster_of = communities(ranked, default_edges(fit, ranked, recipe.layers)).set_index("gene")["cluster"]
    steps = pd.factorize(cluster_of.reindex([feature.genes[0].name for feature in fit.panel.features]))[0]
    return np.where(steps < 0, NEVER, steps)


def _remove(model: Model, x: pd.DataFrame, labels: Ints, orders: Sequence[Ints]) -> pd.DataFrame:
    """The first order is the model's own, and the rest are random."""
    own = np.arange(len(labels)), labels
    intact = model.class_scores(x)
    steps = min(MOST_STEPS, orders[0][orders[0] < NEVER].max(initial=-1) + 1)
    cases = [(index, removed) for index in range(len(orders)) for removed in range(1, steps + 1)]
    scores = np.array([model.class_scores(x, orders[index] < removed) for index, removed in cases])
    scores = scores.reshape(len(cases), *intact.shape)
    order, removed = np.reshape(cases, (-1, 2)).repeat(len(labels), axis=0).T
    return pd.DataFrame(
        {
            "order": np.where(order == 0, "top", "random"),
            "removed": removed,
            "label": np.tile(labels, len(cases)),
            "probability_change": (softmax(scores, axis=2)[:, *own] - softmax(intact, axis=1)[own]).ravel(),
            "flipped": (scores.argmax(axis=2) != intact.argmax(axis=1)).ravel(),
            "relative_score_change": ((scores[:, *own] - intact[own]) / np.abs(intact[own]).clip(1e-9)).ravel(),
        }
    )
