"""Scoring another cohort with a frozen panel, validating on it, and recalibrating to it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from markerloom.engine.annotations import column_of, group_stages, holds_stages
from markerloom.engine.arrays import Ints
from markerloom.engine.cohort import Cohort
from markerloom.engine.errors import InputError, quoted
from markerloom.engine.features import training_means
from markerloom.engine.io.reader import read_cohort
from markerloom.engine.panel import Panel, Recalibration
from markerloom.engine.prediction.calls import NO_CALL, Calls, call_samples, match_genes
from markerloom.engine.prediction.training_samples import own_levels, training_samples
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.request import Source
from markerloom.engine.runs.summary import External
from markerloom.engine.validation import curves
from markerloom.engine.validation.interval import auc_interval_of_test_set
from markerloom.engine.validation.metrics import macro_auc

FEWEST_TO_RECALIBRATE = 6


@dataclass(frozen=True)
class Scored:
    """`external` and its `tables` are there where the classes were given of samples that did not train the panel."""

    cohort: Cohort
    calls: Calls
    external: External | None
    tables: dict[str, pd.DataFrame]
    training_samples: list[str]


def read_for(panel: Panel, source: Source) -> Cohort:
    """Unlogged values get the transform that the training samples got, which a few genes alone could not reveal."""
    usual = panel.origin.scale if panel.origin else None
    return read_cohort(source.expression, source.samples, source.platform, scale=source.scale, scale_if_unlogged=usual)


def score_cohort(panel: Panel, source: Source, label: str | None = None, run: Run | None = None) -> Scored:
    """With the `run` that made the panel, its own samples are recognised."""
    cohort = read_for(panel, source)
    calls = call_samples(panel, cohort.expression, cohort.genes, scale_is_stated=source.scale is not None)
    trained = training_samples(run, own_levels(run, panel, cohort)) if run else []
    if label is None:
        return Scored(cohort, calls, None, {}, trained)
    labels, table = known_classes(panel, cohort, label), calls.table
    probabilities = table[[f"p_{name}" for name in panel.classes]].to_numpy()
    used = (labels >= 0) & ~np.isnan(probabilities).any(axis=1) & ~cohort.expression.index.isin(trained)
    classes = np.array(panel.classes, object)
    table.insert(1, "class", pd.Series(classes[labels], dtype="str").where(labels >= 0))
    if len(np.unique(labels[used])) < 2:
        if trained:
            return Scored(cohort, calls, None, {}, trained)
        raise InputError(f"Validation needs scored samples of at least two of the classes {quoted(panel.classes)}.")
    scored = [(labels[used], probabilities[used])]
    called = used & (table["call"] != NO_CALL).to_numpy()
    auc, sizes = macro_auc(*scored[0]), np.bincount(labels[used])
    external = External(
        samples=int(used.sum()),
        auc=auc,
        auc_interval=auc_interval_of_test_set(auc, sizes[sizes > 0]),
        called=called.sum() / used.sum(),
        accuracy_of_calls=(table["call"].to_numpy()[called] == classes[labels[called]]).mean()
        if called.any()
        else None,
    )
    return Scored(cohort, calls, external, curves.score_tables(classes, scored), trained)


def known_classes(panel: Panel, cohort: Cohort, label: str) -> Ints:
    """Each sample's position among the panel's classes, or -1. Stages and merges are applied as in the run."""
    labels = column_of(cohort.samples, label, "label")
    if origin := panel.origin:
        labels = group_stages(labels, origin.stages if holds_stages(labels) else None).replace(origin.merge)
    positions = {name.casefold(): position for position, name in enumerate(panel.classes)}
    found = labels.str.casefold().map(positions).fillna(-1).to_numpy(int)
    if (found < 0).all():
        raise InputError(
            f"'{label}' has the classes {quoted(labels.dropna().unique())}, but the panel has {quoted(panel.classes)}."
        )
    if len(unknown := labels[found < 0].dropna()):
        cohort.repairs.append(
            f"Left out of the known classes {len(unknown)} samples of {quoted(unknown.unique())}, "
            f"as the panel has only {quoted(panel.classes)}."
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
    usual_spreads = np.r_[
        np.sqrt(expected[:, :own].var(axis=0) + np.diag(profile.covariance)), profile.landmark_spreads
    ]
    spreads = table.std().to_numpy(copy=True)
    if table.iloc[:, own:].notna().any(axis=None):
        spreads[own:] = np.hypot(spreads[own:], 0.5 * np.nanmedian(spreads[own:]))
    if not (spreads > 0).any():
        raise InputError("The samples do not vary, so their scale cannot be told. Give samples of different patients.")
    slope = float(np.median((usual_spreads / np.where(spreads > 0, spreads, np.nan))[spreads > 0]))
    offsets = (expected - slope * table).mean().set_axis([gene.name for gene in genes]).dropna().to_dict()

    # The offsets are uncertain, and another platform spreads each gene differently.
    landmarks = slope * values[:, own:] + [offsets.get(gene.name, np.nan) for gene in profile.landmarks]
    widened = profile.widened(1.5 * (1 + 1 / len(labels)), landmarks)
    adjustment = Recalibration(cohort=cohort.name, samples=len(labels), slope=slope, offsets=offsets)
    origin = panel.origin and panel.origin.model_copy(update={"scale": cohort.scale})
    return panel.model_copy(update={"profile": widened, "recalibration": adjustment, "origin": origin})
