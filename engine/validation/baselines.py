"""What a panel has to beat besides shuffled outcomes: random genes, and clinical columns alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from markerloom.engine.core.arrays import Floats
from markerloom.engine.design.folds import Fold
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.adjustment import Adjustment
from markerloom.engine.discovery.fitting import panel_model
from markerloom.engine.preparation.alignment import Alignment
from markerloom.engine.preparation.features import gene_values
from markerloom.engine.preparation.training_data import TrainingData

RANDOM_PANELS = 40


def random_panel_scores(task: Task, folds: Sequence[Fold], size: int, seed: int) -> Floats:
    """Return scores shaped (folds, panels), for panels of `size` genes drawn blindly, beside any clinical terms."""
    rng = np.random.default_rng(seed)
    genes = pd.Index(pd.unique(task.names))
    # Each panel is a fixed order of preference, since a fold may be unable to use some genes.
    preferences = np.array([rng.permutation(len(genes)) for _ in range(RANDOM_PANELS)])
    scores = []
    for fold in folds:
        unseen = task.outcome[fold.test]
        training = TrainingData.prepare(Alignment.of(task.subset(fold.train)).task)
        held_out, adjustment = training.held_out(task, fold.test), Adjustment.fit(training)
        for preference in preferences[:, genes.get_indexer(training.names)]:
            chosen = np.argpartition(preference, min(size, len(preference)) - 1)[:size]
            model = panel_model(training, training.values[:, chosen], adjustment)
            values = gene_values(held_out, [training.gene(index) for index in chosen])
            scores.append(unseen.score(model.predict(np.hstack([values, task.covariates[fold.test]]))))
    return np.reshape(scores, (len(folds), RANDOM_PANELS))


def clinical_scores(task: Task, folds: Sequence[Fold], clinical: pd.DataFrame) -> Floats:
    """Return each fold's score for the panel's model on these columns of numbers or text, in the task's order."""
    numbers = SimpleImputer(keep_empty_features=True)
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    prepare = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=categories)
    scores = []
    for fold in folds:
        train = fold.train[task.outcome.known[fold.train]]
        model = task.outcome[train].fit(prepare.fit_transform(clinical.iloc[train]))
        scores.append(task.outcome[fold.test].score(model.predict(prepare.transform(clinical.iloc[fold.test]))))
    return np.array(scores)
