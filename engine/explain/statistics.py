"""How features differ between the classes. These describe the whole cohort, and feed no score."""

import numpy as np
import pandas as pd
from scipy.stats import f, false_discovery_control

from markerloom.engine.core.arrays import Floats, Texts
from markerloom.engine.explain.p_values import above_zero
from markerloom.engine.methods.base import Selection
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.correlation import class_means, f_statistics

SUBSTITUTES = 3
SUBSTITUTE_CORRELATION = 0.6


def class_differences(values: Floats, outcome: Outcome) -> pd.DataFrame:
    """Return for each column the group where it is highest, its lead over the other samples, and its F-test's p."""
    labels, classes = outcome.groups.labels, outcome.groups.names
    means, sizes = class_means(values, labels).astype(float), np.bincount(labels)
    means -= sizes @ means / len(labels)
    degrees = outcome.basis.shape[1], len(labels) - outcome.basis.shape[1] - 1
    highest = means.argmax(axis=0)
    return pd.DataFrame(
        {
            "higher_in": classes[highest],
            "difference": means.max(axis=0) * len(labels) / (len(labels) - sizes[highest]),
            "p": np.nan_to_num(f.sf(f_statistics(values, outcome), *degrees), nan=1),
        }
    )


def gene_statistics(training: TrainingData) -> pd.DataFrame:
    """Return each gene's differences between the groups, with p adjusted over all measured genes."""
    table = class_differences(training.values, training.outcome).set_axis(training.names)
    return above_zero(table.assign(adjusted_p=false_discovery_control(table["p"])))


def pair_statistics(training: TrainingData, selection: Selection) -> pd.DataFrame:
    """Return each pair's differences between the groups.

    Only the best pairs are at hand, so p gets Bonferroni's correction for all those searched.
    """
    table = class_differences(selection.values, training.outcome)
    table = table.set_axis([feature.name for feature in selection.features])
    return above_zero(table.assign(adjusted_p=(table["p"] * (selection.candidates or len(table))).clip(upper=1)))


def substitutes(standardised: Floats, names: Texts, panel: list[str]) -> dict[str, str]:
    """For each feature of the panel, the features outside it that follow it most closely."""
    positions = pd.Index(names).get_indexer(panel)
    correlations = standardised[:, positions].T @ standardised / len(standardised)
    correlations[:, positions] = 0
    return {
        name: ", ".join(
            f"{names[other]} ({row[other]:.2f})"
            for other in np.argsort(-np.abs(row))[:SUBSTITUTES]
            if abs(row[other]) >= SUBSTITUTE_CORRELATION
        )
        for name, row in zip(panel, correlations, strict=True)
    }
