"""A call for each sample, or "no call" with the reason.

A sample's probabilities depend on that sample alone. The file's others can withhold its call, but never change it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats, Ints
from markerloom.engine.models.panel import Panel
from markerloom.engine.models.resemblance import FEWEST_GENES
from markerloom.engine.models.suitability import FEWEST_LANDMARKS
from markerloom.engine.outcomes.classes.logistic import Logistic
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.prediction.common_scale import on_likeliest_scale
from markerloom.engine.preparation.features import Gene

TOO_CLOSE = "it is too close to call"
UNKNOWN_SCALE = "it has no reference genes to show its scale, and no scale was stated"
UNCHECKED = "too few genes beside the panel's to check the tissue"
MOST_MISSING = 0.2
# The likeliest class must be at least this many times as likely as the next.
CLEAR_ODDS = 2


@dataclass(frozen=True)
class Calls:
    """`table` has `sample`, `call`, `reason` and `p_CLASS`; `contributions` has a row for each sample and feature.

    `unchecked` names the samples with too few other genes to show their tissue.
    """

    table: pd.DataFrame
    contributions: pd.DataFrame
    unchecked: list[str]


def match_genes(x: pd.DataFrame, symbols: pd.Series, genes: Sequence[Gene]) -> Floats:
    """Each gene's values by its own column, else by symbol, else missing. Of several probes, each sample's highest."""
    names = symbols.reindex(x.columns).to_numpy(object, na_value=None)
    own = x.columns.get_indexer([gene.column for gene in genes]) if genes else []
    wanted, probes = {gene.name for gene in genes}, dict[str, list[int]]()
    for position, name in enumerate(names):
        if name in wanted:
            probes.setdefault(name, []).append(position)
    source, values = x.to_numpy(), np.full((len(x), len(genes)), np.nan)
    for index, (gene, position) in enumerate(zip(genes, own, strict=True)):
        # Another platform may use the same id for another gene.
        is_own = position >= 0 and (names[position] in (None, gene.name) or gene.name == gene.column)
        if columns := [position] if is_own else probes.get(gene.name):
            values[:, index] = np.fmax.reduce(source[:, columns], axis=1)
    return values


def on_training_scale(panel: Panel, x: pd.DataFrame, symbols: pd.Series, genes: Sequence[Gene]) -> Floats:
    values = match_genes(x, symbols, genes)
    if panel.recalibration is None:
        return values
    return panel.recalibration.slope * values + [panel.recalibration.offsets.get(gene.name, np.nan) for gene in genes]


def call_samples(panel: Panel, x: pd.DataFrame, symbols: pd.Series, scale_is_stated: bool = False) -> Calls:
    """Call each sample, or say why not.

    A sample with no genes that show its scale is called only if `scale_is_stated`.
    """
    profile, model = panel.checked_profile(), cast(Logistic, panel.model)
    values = on_training_scale(panel, x, symbols, profile.genes)
    landmarks = on_training_scale(panel, x, symbols, profile.landmarks)
    levels, faults = profile.examine(landmarks)
    measured = pd.DataFrame(values, columns=[gene.column for gene in profile.genes])
    probabilities = panel.predict(measured)
    calls, gaps = probabilities.argmax(axis=1), np.isnan(values)
    levelled = panel.predict(measured.sub(np.nan_to_num(levels), axis="index")).argmax(axis=1)
    shows_scale, rescaled = ~np.isnan(levels), measured.copy()
    rescaled.loc[~shows_scale] = on_likeliest_scale(profile, values[~shows_scale])
    measured_landmarks = (~np.isnan(landmarks)).sum(axis=1)
    shows_kind = measured_landmarks >= FEWEST_GENES
    is_clear, is_clear_rescaled = (_is_clear(each, calls) for each in (probabilities, panel.predict(rescaled)))

    def reason(row: int) -> str:
        if gaps[row].mean() > MOST_MISSING:
            absent = [gene.name for gene, gap in zip(profile.genes, gaps[row], strict=True) if gap]
            return f"it lacks {len(absent)} of the panel's {len(profile.genes)} genes ({', '.join(absent[:6])})"
        if fault := faults[row] or profile.panel_fault(values[row], calls[row], shows_scale[row], shows_kind[row]):
            return fault
        if panel.origin and panel.origin.withheld:
            return panel.origin.withheld
        if not (shows_scale[row] or scale_is_stated):
            return UNKNOWN_SCALE
        # A call that a change of overall level would overturn rests on that level, and not on the panel.
        if not is_clear[row] or levelled[row] != calls[row]:
            return TOO_CLOSE
        return "" if is_clear_rescaled[row] else "the file as a whole seems to be off the training scale"

    reasons = np.array([reason(row) for row in range(len(x))], dtype=object)
    table = pd.DataFrame(
        {"sample": x.index, "call": np.where(reasons == "", np.array(model.classes, object)[calls], NO_CALL)}
    )
    table[[f"p_{name}" for name in model.classes]] = np.where(gaps.all(axis=1, keepdims=True), np.nan, probabilities)
    table = table.assign(reason=reasons, missing_genes=gaps.sum(axis=1))
    unchecked = x.index[measured_landmarks < FEWEST_LANDMARKS].tolist()
    return Calls(table, _contributions(panel, measured, probabilities, x.index), unchecked)


def _is_clear(probabilities: Floats, calls: Ints) -> Flags:
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return (probabilities.argmax(axis=1) == calls) & (first >= np.maximum(0.5, CLEAR_ODDS * second))


def _contributions(panel: Panel, measured: pd.DataFrame, probabilities: Floats, samples: pd.Index) -> pd.DataFrame:
    """Each feature's part in the log-odds of the likeliest class over the next, which start from the `baseline`."""
    model = cast(Logistic, panel.model)
    runner_up, likeliest = np.argsort(probabilities, axis=1, kind="stable")[:, -2:].T
    weights, classes, count = np.array(model.weights), np.array(model.classes, object), len(panel.features)
    parts = model.inverse_temperature * panel.standardised(measured) * (weights[likeliest] - weights[runner_up])
    at_the_means = model.inverse_temperature * np.array(model.intercepts) + model.log_priors
    return pd.DataFrame(
        {
            "sample": samples.repeat(count),
            "feature": np.tile(panel.names, len(samples)),
            "contribution": parts.ravel(),
            "for": classes[likeliest].repeat(count),
            "against": classes[runner_up].repeat(count),
            "baseline": (at_the_means[likeliest] - at_the_means[runner_up]).repeat(count),
        }
    )
