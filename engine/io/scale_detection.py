"""Telling which scale a file's values are on, or asking where they do not show it."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats
from markerloom.engine.core.errors import Question
from markerloom.engine.data.scale import INTENSITY_FLOOR, Scale
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.knowledge.genes import ARRAY_PROBE

# Logarithms of expression stay under the first. Those of mass spectra, and qPCR cycles, stay under the second.
_LARGEST_LOG, _LARGEST_CYCLE = 30, 50
# So many genes span the whole range of expression, which a panel's genes need not.
_MANY_GENES = 500
_ENOUGH_VALUES = 100
_CELLS_TO_INSPECT, _IDS_TO_INSPECT = 500_000, 300
_NAMED_COUNTS = re.compile(r"(?!.*(norm|tpm|pkm|cpm|log|vst))(.*[^a-z]|raw|read|gene)?counts?(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class _Values:
    """A file's extremes, and a spread of its rows, which is enough to tell the rest."""

    path: Path
    ids: pd.Index
    rows: Floats
    lowest: float
    highest: float

    @cached_property
    def present(self) -> Floats:
        return self.rows[~np.isnan(self.rows)]

    @cached_property
    def positive(self) -> Floats:
        return self.present[self.present > 0]

    @cached_property
    def negative(self) -> Floats:
        return self.present[self.present < 0]

    @cached_property
    def large(self) -> Floats:
        return self.present[self.present > _LARGEST_LOG]

    @cached_property
    def are_whole(self) -> bool:
        return bool(_is_whole(self.present).all())

    def share(self, part: Floats) -> float:
        return len(part) / len(self.present)

    def share_of_ids(self, pattern: str) -> float:
        return self.ids[:: 1 + len(self.ids) // _IDS_TO_INSPECT].str.fullmatch(pattern).mean()

    def question(self, cause: str, answers: str) -> Question:
        return Question(f"The values of {self.path.name} {cause}. Say which scale it is with --scale: {answers}.")


def detect_scale(matrix: Matrix, path: Path, trained_on: Scale | None = None) -> Scale:
    """Find the scale of a matrix of features by samples. `trained_on` is that of the panel that will score it."""
    cells = matrix.values
    lowest, highest = (float(extreme.reduce(cells, axis=None)) for extreme in (np.fmin, np.fmax))
    values = _Values(path, matrix.rows.index, cells[:: 1 + cells.size // _CELLS_TO_INSPECT], lowest, highest)
    if trained_on == "ct":
        if highest <= _LARGEST_CYCLE and np.median(values.present) > 15:
            return "ct"
        raise values.question("are not like the qPCR cycles that the panel was trained on", "ct if they are cycles")
    if trained_on not in (None, "log"):
        return _for_unlogged_panel(values, trained_on)
    if trained_on == "log" and highest <= _LARGEST_CYCLE and _are_like_cycles(values):
        return "log"
    if trained_on == "log" and _are_centred(values):
        return "log"
    _ask_if_high_logs(values)
    if highest <= _LARGEST_LOG:
        return _of_small_values(values)
    if _are_raw_intensities(values):
        return "intensities"
    _ask_unless_negatives_are_strays(values)
    return _counts_or_linear(values)


def _for_unlogged_panel(values: _Values, trained_on: Scale) -> Scale:
    """The training scale, unless the file shows another. A few unlogged genes may well be all under 30."""
    has_many_genes = len(values.ids) >= _MANY_GENES
    if values.highest > _LARGEST_LOG:
        if has_many_genes or (len(values.present) >= _ENOUGH_VALUES and _are_centred(values)):
            _ask_if_high_logs(values)
        return "intensities" if _are_raw_intensities(values) else trained_on
    if values.are_whole and len(values.present) >= 5:
        return trained_on
    if _are_centred(values) and (has_many_genes or trained_on != "intensities"):
        return "log"
    if values.lowest <= -1 and trained_on != "intensities":
        return "log"
    # Unlogged values keep their long tail in any unit.
    if has_many_genes and len(values.positive) and np.divide(*np.quantile(values.positive, [0.99, 0.5])) < 10:
        _ask_if_high_logs(values)
        return "log"
    raise values.question(
        f"are none above {_LARGEST_LOG}, so they may be logged, or low values like those that the panel was trained on",
        f"log or {trained_on}",
    )


def _is_whole(numbers: Floats) -> np.ndarray:
    return numbers == np.rint(numbers)


def _are_centred(values: _Values) -> bool:
    """Tell whether values are as z-scores and log ratios are: often negative, but only just, and seldom large."""
    negative = values.negative
    return values.share(negative) > 0.25 and values.share(values.large) < 0.1 and bool(np.median(negative) > -3)


def _are_like_cycles(values: _Values) -> bool:
    """Tell whether values lie in a narrow, high band, apart from codes such as 0 and 999 for a failed well."""
    if values.lowest < 0 or not len(values.positive) or (values.are_whole and values.highest > 40):
        return False
    low, middle = np.quantile(values.positive, [0.05, 0.5])
    beyond = values.large[values.large > _LARGEST_CYCLE]
    return bool(low >= 10 and 20 < middle <= 40) and len(np.unique(beyond)) < 3


def _ask_if_high_logs(values: _Values) -> None:
    """Ask about values that are too large for ordinary logarithms, but not spread as unlogged ones are."""
    if _are_like_cycles(values):
        raise values.question(
            f"lie close to {np.median(values.positive):.0f}, as both qPCR cycles and logged intensities do",
            "ct for cycles, where higher means less, or log",
        )
    if values.highest <= _LARGEST_LOG:
        return
    large, present = values.large, values.present
    if _are_centred(values):
        raise values.question(
            f"look like z-scores or log ratios, yet some are as large as {values.highest:g}",
            "log leaves them as they are",
        )
    if values.are_whole:
        return
    are_few = len(np.unique(large)) < 3 or values.share(large) < 0.002 or values.highest <= _LARGEST_CYCLE
    just_under = np.count_nonzero((present > 20) & (present <= _LARGEST_LOG))
    stand_apart = len(present) >= _ENOUGH_VALUES and values.share(large) < 0.25 and 50 * just_under < len(large)
    if are_few or stand_apart:
        raise Question(
            f"The values of {values.path.name} look logged, yet a few are as large as {values.highest:g}. If those are "
            "typing slips, codes for a missing value or no expression at all, clear them; otherwise say which scale it "
            "is with --scale."
        )


def _of_small_values(values: _Values) -> Scale:
    """Logged, unless they are many and all whole. A handful of levels, as in genotypes, stay as they are."""
    present = values.present
    if not values.are_whole or values.lowest < 0 or len(present) < _ENOUGH_VALUES or values.highest <= 5:
        return "log"
    if np.bincount(present.astype(int)).argmax() == 0 or _noise(values.rows) > 0.7:
        return "counts"
    raise values.question(f"are whole numbers up to {values.highest:g}", "counts, or log if they were rounded")


def _are_raw_intensities(values: _Values) -> bool:
    """Subtracting an array's background leaves many different values well under zero."""
    negative = values.negative
    if not len(negative) or values.share(values.large) < 0.05 or np.median(negative) > -2:
        return False
    distinct = len(np.unique(negative))
    if values.share(negative) >= 0.1 and 2 * distinct > min(len(negative), 10):
        return True
    # Negative values in one column alone are a statistic or a fault, not background.
    is_in_most_samples = bool((values.rows < 0).any(axis=0).mean() > 0.5)
    is_common = values.share(negative) >= 0.01 or values.share_of_ids(ARRAY_PROBE) > 0.5
    return distinct >= 10 and is_in_most_samples and is_common


def _ask_unless_negatives_are_strays(values: _Values) -> None:
    if values.lowest >= 0:
        return
    per_sample = np.count_nonzero(values.rows < 0, axis=0)
    is_spread = per_sample.max() <= max(1, len(values.rows) / 4)
    are_rare = len(values.negative) <= max(3, 0.005 * len(values.present)) and values.lowest > -INTENSITY_FLOOR
    # Correcting log(x + 1) for batches and undoing the logarithm leaves values between -1 and 0.
    are_slight = values.lowest > -1 or (values.lowest == -1 and len(np.unique(values.negative)) > 1)
    if not (is_spread and (are_rare or are_slight)):
        raise values.question(
            f"look unlogged, yet some are as low as {values.lowest:g}. Clear any that are no measurements",
            f"linear and counts read negative values as 0, and intensities raises all under {INTENSITY_FLOOR} to it",
        )


def _counts_or_linear(values: _Values) -> Scale:
    if values.share_of_ids(ARRAY_PROBE) > 0.5:
        return "linear"
    if _NAMED_COUNTS.match(values.path.name):
        return "counts"
    if not (values.are_whole or _are_estimated_counts(values.positive)):
        return "linear"
    fractions = values.present[~_is_whole(values.present)]
    if len(fractions) and fractions.min() > 1 and values.highest < 1000 and not _is_whole(fractions * 4).all():
        raise Question(
            f"In {values.path.name}, the point in '{fractions[0]:.3f}' could mark decimals or thousands. Save the file "
            "with no grouping of thousands, or say which scale it is with --scale."
        )
    # Sequencing barely sees some genes, whereas an array gives every probe its background.
    has_background = len(values.ids) >= 2 * _MANY_GENES and values.lowest >= 3
    if has_background and values.share_of_ids(r"ENS[A-Z]*\d+(\.\d+)?") <= 0.5 and not 0.7 < _noise(values.rows) < 1.2:
        raise values.question(
            f"are whole numbers, but none is under {values.lowest:g}, which is more like an array than like sequencing",
            "linear for an array's intensities, or counts",
        )
    return "counts"


def _are_estimated_counts(positive: Floats) -> bool:
    """Salmon and RSEM share some reads among genes, and leave far more values whole than rounding would."""
    # The lowest value may be a floor.
    numbers = positive[positive > positive.min()]
    is_whole = _is_whole(numbers)
    fractions = numbers[~is_whole]
    # Above the largest fraction, values may be whole only because few digits were written.
    comparable = is_whole[numbers <= fractions.max(initial=0)]
    if len(comparable) < 20 or (fractions % 1 == 0.5).all():
        return int(is_whole.sum()) >= max(20, 0.9 * len(numbers))
    return bool(comparable.mean() > 0.25)


def _noise(rows: Floats) -> float:
    """How much the samples differ beyond their depth, as a multiple of what counting alone would give."""
    expected = np.outer(np.nanmean(rows, axis=1), np.nanmean(rows, axis=0) / np.nanmean(rows))
    seen = expected > 0
    # The median of a squared standard normal value is 0.455.
    return float(np.nanmedian((rows - expected)[seen] ** 2 / expected[seen])) / 0.455
