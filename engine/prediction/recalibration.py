"""Moving a panel to another laboratory's scale."""

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.models.panel import Panel, Recalibration
from markerloom.engine.outcomes.classes.logistic import Logistic
from markerloom.engine.prediction.calls import match_genes
from markerloom.engine.prediction.new_samples import known_classes
from markerloom.engine.preparation.features import training_means

FEWEST_TO_RECALIBRATE = 6


def recalibrate(panel: Panel, cohort: Cohort, label: str) -> Panel:
    """A new panel that maps another laboratory's values onto the training scale, from samples of known class."""
    profile = panel.checked_profile()
    if not isinstance(panel.model, Logistic):
        raise InputError("Recalibrating needs a panel of classes. This one still ranks another laboratory's samples.")
    labels, genes = known_classes(panel, cohort, label), [*profile.genes, *profile.landmarks]
    values, labels = match_genes(cohort.expression, cohort.genes, genes)[labels >= 0], labels[labels >= 0]
    if len(labels) < FEWEST_TO_RECALIBRATE:
        raise InputError(
            f"Recalibrating needs {FEWEST_TO_RECALIBRATE} samples of known class, but there are {len(labels)}."
        )
    table, own = pd.DataFrame(values), len(profile.genes)
    if table.iloc[:, :own].isna().all(axis=None):
        raise InputError(f"The samples hold none of the panel's genes, such as {quoted(panel.names, 3)}.")
    expected = np.hstack(
        [np.array(profile.class_means)[labels], np.tile(training_means(profile.landmarks), (len(labels), 1))]
    )

    # One slope for all genes, as a few samples cannot show each gene's own spread.
    usual_scales = np.r_[np.sqrt(expected[:, :own].var(axis=0) + np.diag(profile.covariance)), profile.landmark_scales]
    scales = table.std().to_numpy(copy=True)
    if table.iloc[:, own:].notna().any(axis=None):
        scales[own:] = np.hypot(scales[own:], 0.5 * np.nanmedian(scales[own:]))
    if not (scales > 0).any():
        raise InputError("The samples do not vary, so their scale cannot be told. Give samples of different patients.")
    slope = float(np.median((usual_scales / np.where(scales > 0, scales, np.nan))[scales > 0]))
    offsets = (expected - slope * table).mean().set_axis([gene.name for gene in genes]).dropna().to_dict()

    # The offsets are uncertain, and another platform scales each gene differently.
    landmarks = slope * values[:, own:] + [offsets.get(gene.name, np.nan) for gene in profile.landmarks]
    widened = profile.widened(1.5 * (1 + 1 / len(labels)), landmarks)
    adjustment = Recalibration(cohort=cohort.name, samples=len(labels), slope=slope, offsets=offsets)
    origin = panel.origin and panel.origin.model_copy(update={"scale": cohort.scale})
    return panel.model_copy(update={"profile": widened, "recalibration": adjustment, "origin": origin})
