"""What a panel has to beat besides shuffled labels: random genes, and clinical columns alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from markerloom.engine.arrays import Floats
from markerloom.engine.features import gene_values
from markerloom.engine.logistic import Logistic, logistic_estimator
from markerloom.engine.task import UNLABELLED, Task
from markerloom.engine.training import Training
from markerloom.engine.validation.folds import Fold
from markerloom.engine.validation.metrics import macro_auc

RANDOM_PANELS = 40


def random_panel_aucs(task: Task, folds: Sequence[Fold], size: int, seed: int) -> Floats:
    """Folds by panels of `size` genes drawn without looking at the data."""
    rng = np.random.default_rng(seed)
    genes = pd.Index(pd.unique(task.names))
    # Each panel is a fixed order of preference, since a fold may be unable to use some genes.
    preferences = np.array([rng.permutation(len(genes)) for _ in range(RANDOM_PANELS)])
    scores = []
    for fold in folds:
        training, held_out = Training.prepare(task.subset(fold.train)), task.frame(fold.test)
        for preference in preferences[:, genes.get_indexer(training.names)]:
            chosen = np.argpartition(preference, min(size, len(preference)) - 1)[:size]
            model = Logistic.fit(training.values[:, chosen], training.labels)
            values = gene_values(held_out, [training.gene(index) for index in chosen])
            scores.append(macro_auc(task.labels[fold.test], model.probabilities(values)))
    return np.reshape(scores, (len(folds), RANDOM_PANELS))


def clinical_aucs(task: Task, folds: Sequence[Fold], clinical: pd.DataFrame) -> Floats:
    """Each fold's AUC for the panel's classifier on these columns, which are numbers or text, in the task's order."""
    numbers = SimpleImputer(keep_empty_features=True)
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    prepare = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=categories)
    model, aucs = make_pipeline(prepare, StandardScaler(), logistic_estimator()), []
    for fold in folds:
        train = fold.train[task.labels[fold.train] != UNLABELLED]
        model.fit(clinical.iloc[train], task.labels[train])
        aucs.append(macro_auc(task.labels[fold.test], model.predict_proba(clinical.iloc[fold.test])))
    return np.array(aucs)
