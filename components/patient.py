"""One patient's result, from a run's held-out calls or from a batch of new samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from dash import html
from dash.development.base_component import Component

from markerloom.components import graphs
from markerloom.components.cards import card, columns, facts, legend, swatch
from markerloom.components.figures import Figure, axis, category_axis, dots, figure, figure_card, plain, plain_all
from markerloom.components.gene_network import links_among
from markerloom.components.palette import HIGH, HIGHLIGHT, LOW, NEUTRAL, class_colours, diverging
from markerloom.engine.knowledge.layers import PANEL_PAIR
from markerloom.engine.prediction.batches import Batch
from markerloom.engine.prediction.calls import NO_CALL, UNCHECKED
from markerloom.engine.runs.folder import Run

NETWORK = "own-network"
FEATURES_SHOWN = 12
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
    def probabilities(self) -> pd.Series:
        return pd.Series({name: self.result[f"p_{name}"] for name in self.run.classes}, dtype=float)


def percent(probability: float) -> str:
    """Never 0% or 100%, which no cohort can justify."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def call_card(patient: Patient, name: str, span: int = 5) -> Component:
    """`name` stands for the sample, so that its id can be hidden."""
    call, colours = patient.result["call"], class_colours(patient.run.classes)
    if call == NO_CALL:
        parts = [html.Strong("No call"), html.P(f"No call is made, because {patient.result['reason']}.")]
    else:
        sure = f"Probability {percent(patient.probabilities[call])}. {_suitability(patient)}"
        parts = [html.Strong(swatch(colours[call], call)), html.P(sure)]
        parts += [_probability_bar(label, value, colours[label]) for label, value in patient.probabilities.items()]
    return card(name, html.Div(parts, className="call"), html.P(RESEARCH_ONLY, className="muted mt-2"), span=span)


def _suitability(patient: Patient) -> str:
    sentences = ["The sample passed the suitability check."]
    if isinstance(patient.source, Batch):
        if patient.sample in patient.source.note.unchecked:
            sentences = [f"It has {UNCHECKED}, so the call holds only on the training scale."]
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
    low, high = summary.validation.auc_interval
    items = {"Cohort": summary.cohort.name, "Outcome": summary.request.label}
    items |= {
        "Patients": f"{summary.cohort.patients:,}",
        "AUC": f"{summary.validation.auc:.2f} ({low:.2f} to {high:.2f})",
    }
    if isinstance(patient.source, Batch):
        remark = patient.source.note.recalibrated_on and f"Recalibrated on {patient.source.note.recalibrated_on}."
    else:
        remark = f"Known class: {patient.result['class']}. Called by a panel that was chosen without this patient."
    return card("Compared with", facts(items), html.P(remark, className="muted mt-2"), span=span)


def contributions(patient: Patient) -> Figure:
    rows = patient.rows("contributions")
    rows = rows.loc[rows["contribution"].abs().nlargest(FEATURES_SHOWN).index]
    towards, away = rows[["for", "against"]].iloc[0]
    colours = class_colours(patient.run.classes)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": rows["contribution"].tolist(),
        "y": plain_all(rows["feature"]),
        "marker": {"color": [colours[towards if part > 0 else away] for part in rows["contribution"]]},
        "hovertemplate": "%{x:.2f}<extra></extra>",
        # One or two bars would otherwise swell to fill the card.
        "width": min(0.7, 0.14 * len(rows)),
    }
    return figure([bars], axis(f"← {away}   log-odds   {towards} →"), category_axis(autorange="reversed", dtick=1))


def among_the_classes(patient: Patient) -> Figure:
    names, colours = patient.run.summary.panel[:FEATURES_SHOWN], class_colours(patient.run.classes)
    cohort, place = patient.run.table("values"), {name: index for index, name in enumerate(names)}
    traces = []
    for shift, name in zip(np.linspace(-0.22, 0.22, len(colours)), colours, strict=True):
        ranges = (
            cohort[cohort["class"] == name].groupby("feature")["standardised"].quantile([0.1, 0.9]).unstack().loc[names]
        )
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": plain(name),
                "hoverinfo": "name",
                "marker": {"color": colours[name]},
            }
            | {"base": ranges[0.1].tolist(), "x": (ranges[0.9] - ranges[0.1]).tolist(), "width": 0.6 / len(colours)}
            | {"y": (np.arange(len(names)) + shift).tolist()}
        )
    own = patient.rows("values").dropna(subset="standardised").query("feature in @names")
    diamond = {"symbol": "diamond", "size": 11, "color": HIGHLIGHT, "line": {"color": "white", "width": 1}}
    traces.append(dots(own["standardised"], own["feature"].map(place), "Patient", "", marker=diamond, hoverinfo="x"))
    rows = axis(
        tickvals=list(place.values()), ticktext=plain_all(names), autorange="reversed", zeroline=False, showgrid=False
    )
    return figure(traces, axis("Standard deviations"), rows, barmode="overlay")


def own_network(patient: Patient) -> list[graphs.Element]:
    genes = patient.run.table("own_network")
    levels, in_panel = patient.rows("own_levels").iloc[0, 1:], set(patient.run.table("genes").query("in_panel")["gene"])
    ids = {gene: f"n{index}" for index, gene in enumerate(genes["gene"])}
    nodes = [
        graphs.node(
            ids[row.gene],
            row.gene,
            row.x,
            row.y,
            "panel" * (row.gene in in_panel),
            colour=NEUTRAL if pd.isna(level) else diverging(level, 2),
        )
        for row, level in zip(genes.itertuples(), levels, strict=True)
    ]
    links = links_among(patient.run, pd.Index(ids)).drop_duplicates(["gene_a", "gene_b"])
    return nodes + [
        graphs.edge(ids[link.gene_a], ids[link.gene_b], "heavy" * (link.layer == PANEL_PAIR))
        for link in links.itertuples()
    ]


def evidence_cards(patient: Patient, height: int | str = 290) -> list[Component]:
    network = graphs.graph(NETWORK, own_network(patient), height=height)
    has_call = patient.result["call"] != NO_CALL
    span = 4 if has_call else 6
    key = legend({"Low": LOW, "High": HIGH, "Not measured": NEUTRAL})
    cards = [
        figure_card(
            "What drives the result",
            contributions(patient),
            "Longer bars weigh more, for the class of their colour.",
            span=span,
            height=height,
        ),
        figure_card(
            "Among the classes",
            among_the_classes(patient),
            "Each bar holds eight in ten of a class.",
            span=span,
            height=height,
        ),
        graphs.graph_card(
            "Own network", NETWORK, *network, key, reading="The patient's levels, against the cohort.", span=span
        ),
    ]
    # Without a call there is nothing to account for, and the bars would suggest one.
    return cards if has_call else cards[1:]


def prevalence_card(*body: Component, span: int = 4) -> Component:
    return html.Div(card("In your own population", *body), className="stack", style=columns(span))
