"""Checks of a cohort before any run: its main axes of variation, odd samples and confounded batches."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from markerloom.engine.core.arrays import Floats
from markerloom.engine.design.annotations import outcome_columns
from markerloom.engine.design.technical_columns import is_technical

VARIABLE_FEATURES = 2000
OUTLIER_DEVIATIONS = 4
DUPLICATE_CORRELATION = 0.995
CONFOUNDED = 0.3


def variable_features(values: Floats) -> tuple[Floats, Floats]:
    """The features that vary most, centred and with zero in their gaps, and their means."""
    chosen = pd.DataFrame(
        values[:, pd.DataFrame(values).var().fillna(0).nlargest(VARIABLE_FEATURES).index], dtype=float
    )
    means = chosen.mean().fillna(0).to_numpy()
    return np.nan_to_num(chosen.to_numpy() - means), means


def sample_quality(expression: pd.DataFrame) -> tuple[pd.DataFrame, list[float]]:
    """Each sample's principal components and likeness to the others, and the components' shares of variance."""
    centred, means = variable_features(expression.to_numpy())
    is_wide = len(centred) <= centred.shape[1]
    variances, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    leading, axes = np.maximum(np.resize(variances[::-1], 2), 0), vectors[:, [-1, -min(2, len(vectors))]]
    components = axes * np.sqrt(leading) if is_wide else centred @ axes

    likeness = np.median(_correlations(centred + means), axis=1)
    deviation = 1.4826 * np.median(np.abs(likeness - np.median(likeness)))
    np.fill_diagonal(resemblance := _correlations(centred), -1)
    twins = pd.Series(expression.index[resemblance.argmax(axis=1)], dtype="str")
    table = pd.DataFrame(
        {
            "sample": expression.index,
            "pc1": components[:, 0],
            "pc2": components[:, 1],
            "likeness": likeness,
            "outlier": likeness < np.median(likeness) - OUTLIER_DEVIATIONS * deviation,
            "duplicate_of": twins.where(resemblance.max(axis=1) > DUPLICATE_CORRELATION),
        }
    )
    return table, (leading / max(variances.sum(), 1e-12)).tolist()


def associations(samples: pd.DataFrame) -> pd.DataFrame:
    """Cramer's V between each possible outcome and each other column of classes."""
    rows, outcomes = [], outcome_columns(samples)
    # There may be more batches than an outcome has classes.
    others = [
        name
        for name, values in samples.items()
        if name in outcomes or (is_technical(name) and values.nunique() <= values.count() / 2)
    ]
    for outcome, other in (pair for pair in product(outcomes, others) if pair[0] != pair[1]):
        counts = samples.groupby([outcome, other]).size().unstack(fill_value=0).to_numpy()
        if min(counts.shape) > 1:
            expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
            statistic = ((counts - expected) ** 2 / expected).sum()
            strength = np.sqrt(statistic / counts.sum() / (min(counts.shape) - 1))
            p = chdtrc(np.prod(np.subtract(counts.shape, 1)), statistic)
            rows.append((outcome, other, strength, p, is_technical(other)))
    types = {"outcome": "str", "column": "str", "strength": float, "p": float, "is_batch": bool}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def batch_warnings(related: pd.DataFrame) -> list[str]:
    """Return a warning for each confounded batch among one outcome's rows of `associations`."""
    batches = related[related["is_batch"] & (related["p"] < 0.05) & (related["strength"] > CONFOUNDED)]
    return [
        f"The column '{name}' goes with the outcome, so a panel may detect it in place of the biology."
        for name in batches["column"]
    ]


def _correlations(rows: np.ndarray) -> np.ndarray:
    rows = rows - rows.mean(axis=1, keepdims=True)
    rows = (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)).astype(np.float32)
    return rows @ rows.T
