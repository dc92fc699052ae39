"""Does a model rely on its top inputs? Remove them from held-out samples and predict again."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Ints, Texts
from markerloom.engine.design.folds import Fold
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import Fit
from markerloom.engine.explain.network import default_edges, ranked_genes
from markerloom.engine.methods.base import Recipe
from markerloom.engine.models.removal import NEVER, Model, Removal
from markerloom.engine.networks.communities import communities
from markerloom.engine.outcomes.base import Outcome

MOST_STEPS = 10
RANDOM_ORDERS = 8
PANEL, GRAPH = "panel", "graph"


def perturb_fold(task: Task, fold: Fold, fit: Fit, recipe: Recipe) -> pd.DataFrame:
    """One row for each experiment, step, order and held-out sample."""
    x, groups = fit.training.held_out(task, fold.test), task.outcome.groups.of_samples[fold.test]
    if task.outcome.class_labels is None:
        groups = np.full(len(x), "All patients", object)
    rng = np.random.default_rng(recipe.seed)
    tables = []
    for name, model, removal in _experiments(x, fit, recipe):
        orders = [removal.steps, *(removal.at_random(rng) for _ in range(RANDOM_ORDERS))]
        tables.append(_remove(model, x, task.outcome[fold.test], groups, orders).assign(model=name, unit=removal.unit))
    return pd.concat(tables)


def perturbation_table(folds: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return each measure's mean by group over all folds. A relative one is a median, as its mean explodes near 0."""
    rows = pd.concat([table.assign(fold=index) for index, table in enumerate(folds)], ignore_index=True)
    keys = ["model", "unit", "order", "class", "removed"]
    summaries = {name: "median" if name.startswith("relative") else "mean" for name in rows if name not in keys}
    table = rows.groupby(keys).agg(summaries | {"fold": "nunique"})
    # A step that only a few folds reach would rest on other patients than the steps before it.
    table = table[table["fold"] >= 0.8 * table.groupby(["model", "unit", "class"])["fold"].transform("max")]
    return table.drop(columns="fold").reset_index()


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


def _remove(model: Model, x: pd.DataFrame, outcome: Outcome, groups: Texts, orders: Sequence[Ints]) -> pd.DataFrame:
    """Measure each step of each order. The first order is the model's own, and the rest are random."""
    intact = model.scores(x)
    steps = min(MOST_STEPS, orders[0][orders[0] < NEVER].max(initial=-1) + 1)
    cases = [(index, removed) for index in range(len(orders)) for removed in range(1, steps + 1)]
    scores = np.array([model.scores(x, orders[index] < removed) for index, removed in cases])
    effects = outcome.removal_effects(intact, scores.reshape(len(cases), *intact.shape))
    order, removed = np.reshape(cases, (-1, 2)).repeat(len(x), axis=0).T
    keys = {"order": np.where(order == 0, "top", "random"), "removed": removed, "class": np.tile(groups, len(cases))}
    return pd.DataFrame(keys | {name: effect.ravel() for name, effect in effects.items()})
