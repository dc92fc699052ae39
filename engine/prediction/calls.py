"""A call for each sample, or "no call" with the reason.

A sample's prediction depends on that sample alone. The file's others can withhold its call, but never change it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats
from markerloom.engine.core.errors import joined
from markerloom.engine.data.clinical import with_covariates
from markerloom.engine.models.panel import Panel
from markerloom.engine.models.resemblance import FEWEST_GENES
from markerloom.engine.models.suitability import FEWEST_LANDMARKS
from markerloom.engine.outcomes.words import NO_CALL, TOO_CLOSE, withhold
from markerloom.engine.prediction.common_scale import on_likeliest_scale
from markerloom.engine.preparation.features import Gene

UNKNOWN_SCALE = "it has no reference genes to show its scale, and no scale was stated"
UNCHECKED = "too few genes beside the panel's to check the tissue"
MOST_MISSING = 0.2
_FARTHEST_TERM = 5


@dataclass(frozen=True)
class Calls:
    """`table` has `sample`, `call`, `reason` and the model's own columns; `contributions` has a row for each input.

    `unchecked` names the samples with too few other genes to show their tissue. `details` are the model's further
    tables about each sample.
    """

    table: pd.DataFrame
    contributions: pd.DataFrame
    unchecked: list[str]
    predictions: Floats
    details: dict[str, pd.DataFrame]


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
    levels, faults = profile.examine(landmarks)

    def measured(values: Floats) -> pd.DataFrame:
        return with_covariates(
            pd.DataFrame(values, columns=[gene.column for gene in profile.genes]), panel.adjusted_for, terms
        )

    gaps, shows_scale, rescaled = np.isnan(values), ~np.isnan(levels), values.copy()
    rescaled[~shows_scale] = on_likeliest_scale(profile, values[~shows_scale])
    predictions, levelled, if_rescaled = (
        panel.predict(measured(each)) for each in (values, values - np.nan_to_num(levels)[:, None], rescaled)
    )
    measured_landmarks = (~np.isnan(landmarks)).sum(axis=1)
    shows_kind = measured_landmarks >= FEWEST_GENES
    is_clear, is_steady = model.is_clear(predictions), model.agrees(predictions, levelled)
    holds_rescaled = model.is_clear(if_rescaled) & model.agrees(predictions, if_rescaled)
    owners = np.array([column.name for column in panel.adjusted_for for _ in column.terms], object)

    def reason(row: int) -> str:
        if gaps[row].mean() > MOST_MISSING:
            absent = [gene.name for gene, gap in zip(profile.genes, gaps[row], strict=True) if gap]
            return f"it lacks {len(absent)} of the panel's {len(profile.genes)} genes ({', '.join(absent[:6])})"
        likeliest = int(predictions[row].argmax()) if len(model.intercepts) > 1 else None
        if fault := faults[row] or profile.panel_fault(values[row], likeliest, shows_scale[row], shows_kind[row]):
            return fault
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
        return "" if holds_rescaled[row] else "the file as a whole seems to be off the training scale"

    standardised = model.standardised(panel.input_values(measured(values)))
    # A number far outside the training range is most likely in another unit, such as an age in days.
    is_number = np.array([not column.levels for column in panel.adjusted_for for _ in column.terms], bool)
    is_unknown = np.isnan(terms) | (is_number & (np.abs(standardised[:, len(panel.names) :]) > _FARTHEST_TERM))
    reasons = np.array([reason(row) for row in range(len(x))], dtype=object)
    shown = np.where(gaps.all(axis=1, keepdims=True), np.nan, predictions)
    table = pd.DataFrame(
        {"sample": x.index, "call": np.where(reasons == "", model.calls(predictions), NO_CALL)}
        | model.columns(shown)
        | {"reason": reasons, "missing_genes": gaps.sum(axis=1)}
    )
    unchecked = x.index[measured_landmarks < FEWEST_LANDMARKS].tolist()
    parts = _contributions(panel, np.nan_to_num(standardised), predictions, x.index)
    return Calls(withhold(table), parts, unchecked, shown, model.sample_tables(predictions, x.index))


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
