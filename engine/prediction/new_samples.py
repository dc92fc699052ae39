"""Scoring another cohort with a frozen panel, validating on it, and recalibrating to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Ints
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.columns import column_of
from markerloom.engine.data.stages import group_stages, holds_stages
from markerloom.engine.io.reader import read_cohort
from markerloom.engine.io.source import Source
from markerloom.engine.models.panel import Panel, Recalibration
from markerloom.engine.outcomes.classes.logistic import Logistic
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.prediction.calls import Calls, call_samples, match_genes
from markerloom.engine.prediction.external import External
from markerloom.engine.preparation.features import training_means

FEWEST_TO_RECALIBRATE = 6


@dataclass(frozen=True)
class ScoredCohort:
    """`external` and its `tables` are there where the classes were given of samples that did not train the panel."""

    cohort: Cohort
    calls: Calls
    external: External | None
    tables: dict[str, pd.DataFrame]
    training_samples: list[str]


def read_for(panel: Panel, source: Source) -> Cohort:
    """Read new samples for a panel.

    Unlogged values get the transform that the training samples got, which a few genes alone could not reveal.
    """
    usual = panel.origin.scale if panel.origin else None
    return read_cohort(source.expression, source.samples, source.platform, scale=source.scale, scale_if_unlogged=usual)


def score_cohort(
    panel: Panel, source: Source, label: str | None = None, recognise: Callable[[Cohort], list[str]] | None = None
) -> ScoredCohort:
    """Call a file's samples and, given their `label`, validate the panel on those that `recognise` does not name."""
    cohort, names = read_for(panel, source), cast(Logistic, panel.model).classes
    calls = call_samples(panel, cohort.expression, cohort.genes, scale_is_stated=source.scale is not None)
    trained = recognise(cohort) if recognise else []
    if label is None:
        return ScoredCohort(cohort, calls, None, {}, trained)
    labels, table = known_classes(panel, cohort, label), calls.table
    probabilities = table[[f"p_{name}" for name in names]].to_numpy()
    used = (labels >= 0) & ~np.isnan(probabilities).any(axis=1) & ~cohort.expression.index.isin(trained)
    classes = np.array(names, object)
    table.insert(1, "class", pd.Series(classes[labels], dtype="str").where(labels >= 0))
    if len(np.unique(labels[used])) < 2:
        if trained:
            return ScoredCohort(cohort, calls, None, {}, trained)
        raise InputError(f"Validation needs scored samples of at least two of the classes {quoted(names)}.")
    outcome = Classes(classes, labels[used])
    called = used & (table["call"] != NO_CALL).to_numpy()
    score = outcome.score(probabilities[used])
    external = External(
        samples=int(used.sum()),
        score=score,
        score_interval=outcome.interval(score, outcome.sizes()),
        called=called.sum() / used.sum(),
        accuracy_of_calls=(table["call"].to_numpy()[called] == classes[labels[called]]).mean()
        if called.any()
        else None,
    )
    return ScoredCohort(cohort, calls, external, outcome.tables([(outcome, probabilities[used])]), trained)


def known_classes(panel: Panel, cohort: Cohort, label: str) -> Ints:
    """Each sample's position among the panel's classes, or -1. Stages and merges are applied as in the run."""
    labels = column_of(cohort.samples, label, "label")
    if origin := panel.origin:
        labels = group_stages(labels, origin.stages if holds_stages(labels) else None).replace(origin.merge)
    names = cast(Logistic, panel.model).classes
    positions = {name.casefold(): position for position, name in enumerate(names)}
    found = labels.str.casefold().map(positions).fillna(-1).to_numpy(int)
    if (found < 0).all():
        raise InputError(
            f"'{label}' has the classes {quoted(labels.dropna().unique())}, but the panel has {quoted(names)}."
        )
    if len(unknown := labels[found < 0].dropna()):
        cohort.repairs.append(
            f"Left out of the known classes {len(unknown)} samples of {quoted(unknown.unique())}, "
            f"as the panel has only {quoted(names)}."
        )
    return found


def recalibrate(panel: Panel, cohort: Cohort, label: str) -> Panel:
    """A new panel that maps another laboratory's values onto the training scale, from samples of known class."""
    profile = panel.checked_profile()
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
