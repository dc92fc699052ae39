"""Putting several studies on one scale, and finding the genes on which they agree."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats
from markerloom.engine.core.errors import InputError
from markerloom.engine.design.task import Task

# A gene is dropped if some study keeps under this share of the others' effect, by more than so many standard errors.
AGREEMENT, ERRORS = 0.6, 1.0
_STRONGEST, _EFFECT = 20, 1.5


@dataclass(frozen=True)
class Alignment:
    """The task on the scale of its `anchor` study, and the names of the genes whose effects disagree."""

    task: Task
    anchor: str | None = None
    disputed: tuple[str, ...] = ()

    @classmethod
    def of(cls, task: Task) -> Alignment:
        """Remove each study's slopes and offsets, but not what its own mix of outcomes explains."""
        if task.studies is None or len(names := np.unique(task.studies)) < 2:
            return cls(task)
        known, studies = task.values[task.labelled], task.studies[task.labelled]
        targets = task.outcome[task.labelled].basis * np.sqrt(len(known))
        parts = [_Study.of(known[studies == name], targets[studies == name]) for name in names]
        # Log ratios and centred values have lost the levels that other laboratories are compared with.
        levels = np.array([np.nanstd(part.means) for part in parts])
        first = int(np.argmax([part.size for part in parts] * (levels >= levels.max() / 2)))
        anchor = parts[first]
        slopes = [matching_slopes(part.scales, anchor.scales, part.size) for part in parts]
        products = np.array([slope * part.products for slope, part in zip(slopes, parts, strict=True)])
        grams = np.array([part.gram for part in parts])
        effects = np.linalg.pinv(grams.sum(axis=0)) @ products.sum(axis=0)

        values, is_disputed = task.values.copy(), np.zeros(len(task.columns), bool)
        for name, part, slope, product in zip(names, parts, slopes, products, strict=True):
            rows, expected = task.studies == name, anchor.means + (part.mix - anchor.mix) @ effects
            if part is not anchor:
                values[rows] = (values[rows] - part.means) * slope + expected
            others = np.linalg.pinv(grams.sum(axis=0) - part.gram) @ (products.sum(axis=0) - product)
            is_disputed |= _falls_short(product, others, part.gram, slope * part.scales)
        disputed = set(task.names[is_disputed]) - set(task.names[~is_disputed])
        return cls(replace(task, values=values), names[first], tuple(sorted(disputed)))


@dataclass(frozen=True)
class _Study:
    """One study's regression of each gene on its own centred targets. `scales` are those of the residuals."""

    size: int
    means: Floats
    mix: Floats
    gram: Floats
    products: Floats
    scales: Floats

    @classmethod
    def of(cls, values: Floats, targets: Floats) -> _Study:
        means, mix = pd.DataFrame(values).mean().to_numpy(), targets.mean(axis=0)
        centred, targets = np.nan_to_num(values - means), targets - mix
        gram, products = targets.T @ targets, targets.T.astype(np.float32) @ centred
        explained = (products * (np.linalg.pinv(gram, rtol=1e-9) @ products)).sum(axis=0)
        left = (np.einsum("sg,sg->g", centred, centred) - explained).clip(0) / max(len(values) - 1 - len(mix), 1)
        return cls(len(values), means, mix, gram, products, np.sqrt(left))


def _falls_short(products: Floats, expected: Floats, gram: Floats, scales: Floats) -> Flags:
    """Tell for each gene whether a study's effect falls clearly short of the `expected` one, or is opposed to it.

    A noisy study weakens all effects, so it is held to the share that it keeps of the strongest genes'.
    """
    strength, found = (expected * (gram @ expected)).sum(axis=0).clip(0), (expected * products).sum(axis=0)
    strongest = np.argsort(-strength / floored_scales(scales) ** 2)[:_STRONGEST]
    kept = np.median(found[strongest] / strength[strongest].clip(1e-12)).clip(0, 1)
    # A gene with no effect in the others has nothing to fall short of, and may still serve in a pair.
    has_effect = strength > (_EFFECT * scales) ** 2
    return has_effect & (found + ERRORS * scales * np.sqrt(strength) < AGREEMENT * kept * strength)


def matching_slopes(observed: Floats, wanted: Floats, samples: int) -> Floats:
    """Return the factors that turn the genes' `observed` standard deviations into the `wanted` ones.

    A few samples cannot show each gene's own spread, so the factors are drawn toward the common one.
    """
    if not (observed > 0).any():
        raise InputError("The samples do not vary, so their scale cannot be told. Give samples of different patients.")
    logs = np.log(floored_scales(wanted) / floored_scales(observed))
    trust = max(0, 1 - 1 / samples / max(logs.var(), 1e-9))
    return np.exp(np.median(logs) + trust * (logs - np.median(logs)))


def fit_maps(values: Floats, means: Floats, spreads: Floats) -> tuple[Floats, Floats]:
    """Return the slopes and offsets that give each column this mean and spread; gaps for one that is mostly gaps."""
    table, slopes = pd.DataFrame(values), np.full(len(means), np.nan)
    is_measured = table.count().to_numpy() >= max(2, len(table) / 2)
    slopes[is_measured] = matching_slopes(table.std().to_numpy()[is_measured], spreads[is_measured], len(table))
    return slopes, means - slopes * table.mean().to_numpy()


def floored_scales(scales: Floats) -> Floats:
    """Raise the smallest scales, as genes that barely move would make every small change look huge."""
    return np.hypot(scales, 0.3 * np.median(scales[scales > 0]) if (scales > 0).any() else 1e-3)
