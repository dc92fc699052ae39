"""One patient's result, from a run's held-out calls or from a batch of new samples."""

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from dash import html
from dash.development.base_component import Component

from markerloom.components.cards import card, columns, facts, swatch
from markerloom.components.palette import RISK_COLOURS, class_colours
from markerloom.engine.core.errors import joined
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.continuous import Continuous
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.outcomes.survival.words import time_in_words
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.prediction.calls import UNCHECKED
from markerloom.engine.runs.folder import Run
from markerloom.engine.workspace.batches import Batch

RESEARCH_ONLY = "For research use only. This is not a diagnosis."


@dataclass(frozen=True)
class Patient:
    run: Run
    source: Run | Batch
    sample: str

    def rows(self, table: str) -> pd.DataFrame:
        rows = self.source.table(table)
        return rows[rows["sample"] == self.sample]

    @cached_property
    def result(self) -> pd.Series:
        result = self.rows("predictions").iloc[0].copy()
        # New samples may have been scored before the verdict was known.
        if self.run.summary.withheld and result["call"] != NO_CALL:
            result["call"], result["reason"] = NO_CALL, self.run.summary.withheld
        return result

    @property
    def recalibrated_on(self) -> str | None:
        return self.source.note.recalibrated_on if isinstance(self.source, Batch) else None

    @property
    def probabilities(self) -> pd.Series:
        return pd.Series({name: self.result[f"p_{name}"] for name in self.run.classes}, dtype=float)


def percent(probability: float) -> str:
    """Write a probability as a percentage, but never 0% or 100%, which no cohort can justify."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def call_card(patient: Patient, name: str, span: int = 5) -> Component:
    """Return the card of the call. `name` stands for the sample, so that its id can be hidden."""
    parts: list[Component] = [html.Strong("No call"), html.P(f"No call is made, because {patient.result['reason']}.")]
    if patient.result["call"] != NO_CALL:
        parts = _RESULTS[patient.run.summary.outcome](patient)
    return card(name, html.Div(parts, className="call"), html.P(RESEARCH_ONLY, className="muted mt-2"), span=span)


def _class_result(patient: Patient) -> list[Component]:
    call, colours = patient.result["call"], class_colours(patient.run.classes)
    sure = f"Probability {percent(patient.probabilities[call])}. {_suitability(patient)}"
    bars = [_probability_bar(label, value, colours[label]) for label, value in patient.probabilities.items()]
    return [html.Strong(swatch(colours[call], call)), html.P(sure), *bars]


def _survival_result(patient: Patient) -> list[Component]:
    result, metrics = patient.result, patient.run.summary.validation.metrics
    free, low, high = (percent(result[f"event_free{part}"]) for part in ("", "_low", "_high"))
    chance = f"Chance of being free of the event at {time_in_words(metrics['horizon'], metrics['unit'])}: "
    return [
        html.Strong(swatch(RISK_COLOURS[result["call"]], result["call"].capitalize())),
        html.P([chance, html.B(free), f" (95% interval {low} to {high})."]),
        html.P(f"The hazard is {math.exp(result['risk']):.2g} times the average patient's. {_suitability(patient)}"),
    ]


def _estimate(patient: Patient) -> list[Component]:
    estimate, low, high = (_rounded(patient.result[part]) for part in ("predicted", "low", "high"))
    range_of_values = f"For 95% of such samples, the true value lies between {low} and {high}."
    return [html.Strong(f"About {estimate}"), html.P(f"{range_of_values} {_suitability(patient)}")]


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


_RESULTS = {Classes.kind: _class_result, Survival.kind: _survival_result, Continuous.kind: _estimate}


def _known_outcome(patient: Patient) -> str:
    result, summary = patient.result, patient.run.summary
    if summary.outcome == Survival.kind:
        time = time_in_words(round(result["time"], 2), summary.validation.metrics["unit"])
        return f"Known: had the event at {time}." if result["event"] else f"Known: free of the event at {time}."
    return f"Known value: {result['observed']:g}." if "observed" in result else f"Known class: {result['class']}."


def _suitability(patient: Patient) -> str:
    sentences = ["The sample passed the suitability check."]
    if isinstance(patient.source, Batch):
        if patient.sample in patient.source.note.unchecked:
            sentences = [f"It has {UNCHECKED}, so the call holds only on the training scale."]
        if replaced := patient.result.get("replaced_by_stand_ins"):
            sentences.append(f"Stand-ins replace {replaced}.")
        if absent := patient.rows("values").query("standardised.isna()")["feature"].tolist():
            sentences.append(f"It lacks {', '.join(absent)}, for which the cohort's average stood in.")
    return " ".join(sentences)


def at_prevalence(patient: Patient, prevalence: float) -> float:
    """The probability of the called class, with the cohort's share of it replaced by this one."""
    name, sizes = patient.result["call"], patient.run.summary.cohort.class_sizes
    probability, share = patient.probabilities[name], sizes[name] / sum(sizes.values())
    weight = probability * prevalence / share
    return weight / (weight + (1 - probability) * (1 - prevalence) / (1 - share))


def _probability_bar(name: str, probability: float, colour: str) -> Component:
    bar = html.Div(
        html.Div(className="progress-bar", style={"width": f"{probability:.1%}", "background": colour}),
        className="progress",
    )
    return html.Div([html.Span(name), bar, html.Span(percent(probability))], className="probability")


def predictive_values(run: Run, name: str, prevalence: float) -> tuple[float, float]:
    """How often a call of this class, and a call of another, is right where the class has this prevalence.

    The rates come from the cohort's held-out calls, with half a case added to each count so that none is certain.
    """
    called = run.table("predictions").query("call != @NO_CALL")
    has, says = called["class"] == name, called["call"] == name
    sensitivity, false_alarms = (((says & group).sum() + 0.5) / (group.sum() + 1) for group in (has, ~has))
    hits, misses = prevalence * sensitivity, prevalence * (1 - sensitivity)
    alarms, quiet = (1 - prevalence) * false_alarms, (1 - prevalence) * (1 - false_alarms)
    return hits / (hits + alarms), quiet / (quiet + misses)


def comparison_card(patient: Patient, span: int = 3) -> Component:
    summary = patient.run.summary
    low, high = summary.validation.score_interval
    items = {"Cohort": summary.cohort.name, "Outcome": summary.request.outcome_name}
    if adjusted := summary.validation.adjusted:
        items["Adjusted for"] = joined(adjusted.columns)
    items["Patients"], remarks = f"{summary.cohort.patients:,}", []
    if patient.recalibrated_on:
        items["Recalibrated for"] = patient.recalibrated_on
        remarks.append("The cohort's scores do not hold for that laboratory.")
    else:
        items[summary.words.title] = f"{summary.validation.score:.2f} ({low:.2f} to {high:.2f})"
    if isinstance(patient.source, Run):
        remarks.append(f"{_known_outcome(patient)} Called by a panel that was chosen without this patient.")
    elif patient.sample in patient.source.note.training_samples:
        remarks.append("This sample trained the panel, so this result is too sure.")
    return card("Compared with", facts(items), html.P(" ".join(remarks), className="muted mt-2"), span=span)


def prevalence_card(*body: Component, span: int = 4) -> Component:
    return html.Div(card("In your own population", *body), className="stack", style=columns(span))
