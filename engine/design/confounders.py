"""The technical factors that go with the outcome, and the strata within which a signal has to hold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.core.errors import InputError
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.columns import as_numbers, column_of
from markerloom.engine.data.design import Design
from markerloom.engine.design.artefacts import MEASURES, technical_measures
from markerloom.engine.design.strata import Blocks, Strata
from markerloom.engine.design.task import Task
from markerloom.engine.design.technical_columns import is_measure, is_technical
from markerloom.engine.outcomes.base import Outcome

# Lenient, as a needless stratum costs a little power and a missed one gives a false finding.
ASSOCIATED, CLEARLY_ASSOCIATED = 0.1, 0.05
_DRAWS = 999
# Factors are crossed while the strata leave this share of the comparisons that the finer factor alone does.
_KEPT_WHEN_CROSSED = 0.5


@dataclass(frozen=True)
class Factor:
    """`levels` has a code for each block, and `p` tests its association with the outcome."""

    name: str
    levels: Ints
    p: float


def find_confounders(cohort: Cohort, task: Task, design: Design) -> list[Strata]:
    """Return the strata of the technical factors that go with the outcome.

    Usually none or one. Factors that together would split the cohort too finely get strata of their own.
    """
    blocks, samples = Blocks.of(task), cohort.samples.loc[task.samples[task.labelled]]
    sources = design.outcome_sources(samples)
    declared = [str(column_of(samples, name, "batch").name) for name in design.batch]
    spared = [name if name in MEASURES else column_of(samples, name, "--not-batch").name for name in design.not_batch]
    if task.studies is not None:
        # A column such as the platform, which never varies within a study, adds nothing to it.
        spared += samples.columns[samples.groupby(task.studies[task.labelled]).nunique().max() <= 1].tolist()
    factors = [
        _column_factor(values, blocks, name in declared)
        for name, values in samples.items()
        if name in declared
        or (is_technical(name) and name not in spared and not any(_repeats(values, each) for each in sources))
    ]
    factors += [
        _measured_factor(name, values, blocks) for name, values in _measures(cohort, task) if name not in spared
    ]
    chosen = [each for each in factors if each and (each.p <= ASSOCIATED or each.name in map(_quoted, declared))]
    return _crossed(sorted(chosen, key=lambda factor: factor.p), blocks)


def _measures(cohort: Cohort, task: Task) -> Iterator[tuple[str, Floats]]:
    rows, sizes = task.labelled, cohort.library_sizes
    depths = None if sizes is None else sizes.loc[task.samples[rows]].to_numpy(float)
    for name, values in technical_measures(task.values[rows], task.outcome[rows].groups.labels, cohort.scale, depths):
        if task.studies is not None:
            # Differences between the studies are corrected, and never scored.
            values = pd.Series(values).groupby(task.studies[rows]).rank(pct=True).to_numpy()
        yield name, values


def _repeats(values: pd.Series, outcome: pd.Series) -> bool:
    """The outcome itself, or its words under another heading. Equal numbers may well be a batch's."""
    is_copy = as_numbers(outcome) is None and values.str.casefold().equals(outcome.str.casefold())
    return values.name == outcome.name or is_copy


def _column_factor(values: pd.Series, blocks: Blocks, is_declared: bool) -> Factor | None:
    name = _quoted(str(values.name))
    if values.nunique() > len(values) / 2 or is_measure(str(values.name)):
        if (numbers := _in_order(values)) is not None:
            return _measured_factor(name, numbers.fillna(numbers.median()).to_numpy(), blocks)
        if values.nunique() > 0.9 * len(values):
            if is_declared:
                raise InputError(f"{name} differs for nearly every sample, so it cannot be a batch.")
            return None
    # A patient who was measured in several batches has the set of them for a level.
    codes = pd.Series(pd.factorize(values, use_na_sentinel=False)[0])
    levels = pd.factorize(codes.groupby(blocks.of_sample).agg(frozenset))[0]
    return Factor(name, levels, _association(np.eye(levels.max() + 1)[levels], blocks.outcome))


def _in_order(values: pd.Series) -> pd.Series | None:
    """Numbers, or dates as days."""
    if (numbers := as_numbers(values)) is not None:
        return numbers
    is_day_first = values.str.match(r"(1[3-9]|[23]\d)\D").any()
    dates = pd.to_datetime(values, errors="coerce", format="mixed", dayfirst=bool(is_day_first), utc=True)
    return (dates - dates.min()).dt.total_seconds() if dates.count() > 0.8 * values.count() > 0 else None


def _measured_factor(name: str, values: Floats, blocks: Blocks) -> Factor:
    """Cut into bins so narrow that what is left of the measure inside them tells next to nothing about the class."""
    means = pd.Series(values).groupby(blocks.of_sample).mean()
    spread = 1.4826 * (means - means.groupby(blocks.outcome.groups.labels).transform("median")).abs().median()
    width = 1.5 * len(means) ** (-1 / 3) * spread
    levels = pd.factorize((means - means.median()) // width if width > 0 else means)[0]
    return Factor(name, levels, _association(means.rank().to_numpy()[:, None], blocks.outcome))


def _association(columns: Floats, outcome: Outcome) -> float:
    """Return a permutation p for how these columns go with the outcome. It holds for sparse tables too."""
    rng, basis = np.random.default_rng(0), outcome.basis
    scaled = (columns - columns.mean(axis=0)) / np.sqrt(columns.sum(axis=0))
    observed = np.square(basis.T @ scaled).sum()
    drawn = [np.square(rng.permutation(basis).T @ scaled).sum() for _ in range(_DRAWS)]
    return (int(np.sum(drawn >= observed * (1 - 1e-9) - 1e-12)) + 1) / (_DRAWS + 1)


def _crossed(factors: list[Factor], blocks: Blocks) -> list[Strata]:
    groups: list[Strata] = []
    for factor in factors:
        alone = Strata((factor.name,), blocks, factor.levels, (factor.name,) * (factor.p <= CLEARLY_ASSOCIATED))
        for place, group in enumerate(groups):
            both = group.crossed(alone)
            least = min(group.compared().sum(), alone.compared().sum())
            if both.compared().sum() >= _KEPT_WHEN_CROSSED * least and (least or not group.compared().any()):
                groups[place] = both
                break
        else:
            groups.append(alone)
    return groups


def _quoted(column: str) -> str:
    return f"'{column}'"
