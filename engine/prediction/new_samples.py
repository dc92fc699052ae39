"""Scoring another cohort with a frozen panel, and validating on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Ints
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.clinical import encode_columns
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.columns import column_of
from markerloom.engine.data.design import Design
from markerloom.engine.data.stages import group_stages, holds_stages
from markerloom.engine.explain.survival import follow_up_of, survival_table
from markerloom.engine.io.source import Source
from markerloom.engine.models.panel import Panel
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.outcomes.classes.logistic import Logistic
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.continuous import Continuous
from markerloom.engine.outcomes.registry import OUTCOMES, read_outcome
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.prediction.advice import Advice, advice_on
from markerloom.engine.prediction.calls import Calls, call_samples
from markerloom.engine.prediction.external import External


@dataclass(frozen=True)
class ScoredCohort:
    """`external` and its `tables` are there where the outcomes were given of samples that did not train the panel."""

    cohort: Cohort
    calls: Calls
    external: External | None
    tables: dict[str, pd.DataFrame]
    training_samples: list[str]
    advice: Advice | None


def read_for(panel: Panel, source: Source) -> Cohort:
    """Read new samples for a panel.

    Unlogged values get the transform that the training samples got, which a few genes alone could not reveal.
    """
    return source.read(panel.origin.scale if panel.origin else None)


def score_cohort(
    panel: Panel, source: Source, design: Design | None = None, recognise: Callable[[Cohort], list[str]] | None = None
) -> ScoredCohort:
    """Call a file's samples. If the `design` names their outcome, validate on those that `recognise` does not name."""
    cohort = read_for(panel, source)
    if lacking := [
        each.name for each in panel.adjusted_for if each.name.casefold() not in map(str.casefold, cohort.samples)
    ]:
        raise InputError(
            f"The panel is adjusted for {quoted(lacking)}. Give a sample table that has that, with --samples."
        )
    covariates = encode_columns(panel.adjusted_for, cohort.samples)
    calls = call_samples(panel, cohort.expression, cohort.symbols, source.scale is not None, covariates)
    trained, advice = recognise(cohort) if recognise else [], advice_on(panel, cohort, calls)
    if design is None or not (design.label or design.time or design.event):
        return ScoredCohort(cohort, calls, None, {}, trained, advice)
    outcome, table = _known_outcome(panel, cohort, design), calls.table
    for name, values in outcome.known_columns().items():
        table.insert(1, name, values)
    used = outcome.known & ~np.isnan(calls.predictions).any(axis=1) & ~cohort.expression.index.isin(trained)
    parts = [(unseen := outcome[used], calls.predictions[used])]
    if used.sum() < 2 or np.isnan(score := unseen.score(calls.predictions[used])):
        if trained or advice:
            return ScoredCohort(cohort, calls, None, {}, trained, advice)
        raise InputError(f"Validation needs scored samples of at least two different {panel.words.values}.")
    called, is_of_classes = table[used & (table["call"] != NO_CALL)], outcome.class_labels is not None
    external = External(
        samples=int(used.sum()),
        score=score,
        score_interval=unseen.interval(score, unseen.sizes()),
        called=len(called) / used.sum(),
        accuracy_of_calls=(called["call"] == called["class"]).mean() if is_of_classes and len(called) else None,
        metrics={} if is_of_classes else unseen.metrics(parts),
    )
    tables = unseen.tables(parts)
    if design.time and (follow_up := follow_up_of(outcome, cohort.samples, design)) is not None:
        curves = survival_table(follow_up.join(called.set_index("sample")["call"], how="inner"))
        tables |= {} if curves is None else {"survival": curves}
    return ScoredCohort(cohort, calls, external, tables, trained, advice)


def _known_outcome(panel: Panel, cohort: Cohort, design: Design) -> Outcome:
    model, kind = panel.model, OUTCOMES[panel.model.kind]
    if (kind is Survival) == (design.label is not None):
        wanted = "--time and --event" if kind is Survival else "--label"
        raise InputError(f"For this kind of panel, name the known outcome with {wanted}.")
    if isinstance(model, Logistic):
        return Classes(np.array(model.classes, object), known_classes(panel, cohort, str(design.label)))
    if kind is Continuous:
        return Continuous.from_column(column_of(cohort.samples, design.label, "label"), cohort.repairs)
    return read_outcome(cohort.samples, design, cohort.repairs).for_model(model, cohort.repairs)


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
