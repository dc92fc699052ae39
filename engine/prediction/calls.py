"""A call for each sample, or "no call" with the reason.

A sample's prediction depends on that sample alone. The file's others can withhold its call, but never change it,
and under a recalibrated panel they cannot do that either.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats, Texts
from markerloom.engine.core.errors import joined
from markerloom.engine.data.clinical import with_covariates
from markerloom.engine.models.panel import Panel
from markerloom.engine.models.resemblance import FEWEST_GENES
from markerloom.engine.models.suitability import FEWEST_LANDMARKS
from markerloom.engine.outcomes.words import NO_CALL, TOO_CLOSE, withhold
from markerloom.engine.prediction.common_scale import on_likeliest_scale
from markerloom.engine.preparation.features import Gene, match_genes

UNKNOWN_SCALE = "it has no reference genes to show its scale, and no scale was stated"
UNCHECKED = "too few genes beside the panel's to check the tissue"
UNSUPPORTED = "the witness genes do not bear out the panel"
NO_WITNESSES = "it lacks the witness genes, which this laboratory's panel needs"
OFF_SCALE = "its values are on another scale than this laboratory's"
MOST_MISSING = 0.2
# The witnesses' least probability for what the panel favours, against their best other choice. A sample near the
# average may well be in either half.
SUPPORT_FOR_A_CLASS, SUPPORT_FOR_A_HALF = 2 / 3, 0.05
_FARTHEST_TERM = 5


@dataclass(frozen=True)
class Calls:
    """`table` has `sample`, `call`, `reason` and the model's own columns; `contributions` has a row for each input.

    `unchecked` names the samples with too few other genes to show their tissue. `details` are the model's further
    tables about each sample. `is_unlike` marks those whose genes or scale are not the training samples'.
    """

    table: pd.DataFrame
    contributions: pd.DataFrame
    unchecked: list[str]
    predictions: Floats
    details: dict[str, pd.DataFrame]
    is_unlike: Flags


def on_training_scale(panel: Panel, x: pd.DataFrame, symbols: pd.Series, genes: Sequence[Gene]) -> Floats:
    """Return these genes' values, through the panel's recalibration if it has one."""
    return (
        panel.recalibration.on_training_scale(x, symbols, genes)
        if panel.recalibration
        else match_genes(x, symbols, genes)
    )


def standardised_features(panel: Panel, x: pd.DataFrame, symbols: pd.Series) -> pd.Series:
    """Return each sample's features in standard deviations of the training samples, with gaps where it lacks a gene."""
    measured = _inputs(panel, on_training_scale(panel, x, symbols, panel.checked_profile().genes), None)
    lacks = [measured[[gene.column for gene in each.genes]].isna().any(axis="columns") for each in panel.features]
    values = np.where(np.transpose(lacks), np.nan, panel.standardised(panel.input_values(measured)))
    return pd.DataFrame(values, x.index, pd.Index(panel.names, name="feature")).stack().rename("standardised")


def gene_scores(panel: Panel, values: Floats) -> Floats:
    """Return the scores that the values of the profile's genes give, with any clinical terms at their means."""
    return panel.scores(_inputs(panel, values, None))


def _inputs(panel: Panel, values: Floats, terms: Floats | None) -> pd.DataFrame:
    terms = np.full((len(values), len(panel.inputs) - len(panel.names)), np.nan) if terms is None else terms
    genes = pd.DataFrame(values, columns=[gene.column for gene in panel.checked_profile().genes])
    return with_covariates(genes, panel.adjusted_for, terms)


def _witness_faults(panel: Panel, x: pd.DataFrame, symbols: pd.Series, values: Floats) -> Texts:
    """Say for each sample why the witnesses withhold its call; nothing if they agree, or the panel has no vote."""
    if not (vote := panel.recalibration and panel.recalibration.vote):
        return np.full(len(x), "", object)
    ranked, scores = vote.ranked_genes(x, symbols), gene_scores(panel, values)
    is_of_classes = scores.shape[1] > 1
    favoured = scores.argmax(axis=1) if is_of_classes else (scores[:, 0] > 0).astype(int)
    votes = vote.probabilities(ranked)
    is_favoured = np.arange(votes.shape[1]) == favoured[:, None]
    support = votes[is_favoured] / (votes[is_favoured] + np.where(is_favoured, 0, votes).max(axis=1))
    faults = np.where(support < (SUPPORT_FOR_A_CLASS if is_of_classes else SUPPORT_FOR_A_HALF), UNSUPPORTED, "")
    faults = np.where(vote.is_off_scale(ranked), OFF_SCALE, faults)
    return np.where(np.isnan(ranked).all(axis=1), NO_WITNESSES, faults).astype(object)


def call_samples(
    panel: Panel, x: pd.DataFrame, symbols: pd.Series, scale_is_stated: bool = False, covariates: Floats | None = None
) -> Calls:
    """Call each sample, or say why not. An adjusted panel needs their clinical terms as `covariates`.

    A sample with no genes that show its scale is called only if `scale_is_stated`.
    """
    profile, model = panel.checked_profile(), panel.model
    terms = np.full((len(x), len(panel.inputs) - len(panel.names)), np.nan) if covariates is None else covariates
    values = on_training_scale(panel, x, symbols, profile.genes)
    landmarks = on_training_scale(panel, x, symbols, profile.landmarks)
    levels, faults = profile.examine(landmarks, alone=panel.recalibration is not None)
    witness_faults, measured = _witness_faults(panel, x, symbols, values), partial(_inputs, panel, terms=terms)
    gaps, shows_scale, rescaled = np.isnan(values), ~np.isnan(levels), values.copy()
    if not panel.recalibration:
        rescaled[~shows_scale] = on_likeliest_scale(profile, values[~shows_scale])
    predictions, levelled, if_rescaled = (
        panel.predict(measured(each)) for each in (values, values - np.nan_to_num(levels)[:, None], rescaled)
    )
    measured_landmarks = (~np.isnan(landmarks)).sum(axis=1)
    shows_kind = measured_landmarks >= FEWEST_GENES
    is_clear, is_steady = model.is_clear(predictions), model.agrees(predictions, levelled)
    holds_rescaled = model.is_clear(if_rescaled) & model.agrees(predictions, if_rescaled)
    owners = np.array([column.name for column in panel.adjusted_for for _ in column.terms], object)

    def unlikeness(row: int) -> str:
        if witness_faults[row] in (NO_WITNESSES, OFF_SCALE):
            return witness_faults[row]
        if gaps[row].mean() > MOST_MISSING:
            absent = [gene.name for gene, gap in zip(profile.genes, gaps[row], strict=True) if gap]
            return f"it lacks {len(absent)} of the panel's {len(profile.genes)} genes ({', '.join(absent[:6])})"
        likeliest = int(predictions[row].argmax()) if len(model.intercepts) > 1 else None
        return faults[row] or profile.panel_fault(values[row], likeliest, shows_scale[row], shows_kind[row])

    def doubt(row: int) -> str:
        if panel.origin and panel.origin.withheld:
            return panel.origin.withheld
        if len(unknown := pd.unique(owners[is_unknown[row]])):
            return f"its {joined(list(unknown))} is missing, or unlike the training patients'"
        if not (shows_scale[row] or scale_is_stated):
            return UNKNOWN_SCALE
        if not is_clear[row]:
            return TOO_CLOSE
        # A call that a change of overall level would overturn rests on that level, and not on the panel.
        if not is_steady[row]:
            return model.unsteady
        return witness_faults[row] if holds_rescaled[row] else "the file as a whole seems to be off the training scale"

    standardised = model.standardised(panel.input_values(measured(values)))
    # A number far outside the training range is most likely in another unit, such as an age in days.
    is_number = np.array([not column.levels for column in panel.adjusted_for for _ in column.terms], bool)
    is_unknown = np.isnan(terms) | (is_number & (np.abs(standardised[:, len(panel.names) :]) > _FARTHEST_TERM))
    unlike = np.array([unlikeness(row) for row in range(len(x))], object)
    reasons = np.array([reason or doubt(row) for row, reason in enumerate(unlike)], object)
    shown = np.where(gaps.all(axis=1, keepdims=True), np.nan, predictions)
    table = pd.DataFrame(
        {"sample": x.index, "call": np.where(reasons == "", model.calls(predictions), NO_CALL)}
        | model.columns(shown)
        | {"reason": reasons, "missing_genes": gaps.sum(axis=1)}
    )
    if panel.recalibration and panel.recalibration.stand_ins:
        table["replaced_by_stand_ins"] = ", ".join(panel.recalibration.stand_ins)
    unchecked = x.index[measured_landmarks < FEWEST_LANDMARKS].tolist()
    parts = _contributions(panel, np.nan_to_num(standardised), predictions, x.index)
    return Calls(withhold(table), parts, unchecked, shown, model.sample_tables(predictions, x.index), unlike != "")


def _contributions(panel: Panel, standardised: Floats, predictions: Floats, samples: pd.Index) -> pd.DataFrame:
    """Return each feature's and clinical column's part in the sum behind each result, which starts from `baseline`."""
    contrast, names = panel.model.contrast(predictions), [*panel.names, *(each.name for each in panel.adjusted_for)]
    count, widths = len(names), [1] * len(panel.names) + [len(each.terms) for each in panel.adjusted_for]
    parts = np.add.reduceat(standardised * contrast.weights, np.cumsum([0, *widths[:-1]]), axis=1)
    shared = {"for": contrast.towards, "against": contrast.against, "baseline": contrast.baseline}
    return pd.DataFrame(
        {
            "sample": samples.repeat(count),
            "feature": np.tile(names, len(samples)),
            "contribution": parts.ravel(),
        }
        | {name: np.broadcast_to(part, len(samples)).repeat(count) for name, part in shared.items()}
    )
