"""The figures of what lies behind one patient's result."""

import numpy as np
import pandas as pd
from dash.development.base_component import Component

from markerloom.components import graphs, survival_figures
from markerloom.components.cards import legend
from markerloom.components.figures import Figure, axis, category_axis, dots, figure, figure_card, plain, plain_all
from markerloom.components.gene_network import links_among
from markerloom.components.palette import HIGH, HIGHLIGHT, LOW, NEUTRAL, RISK_COLOURS, class_colours, diverging
from markerloom.components.patient import Patient
from markerloom.engine.knowledge.layers import PANEL_PAIR
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.runs.folder import Run
from markerloom.engine.workspace.batches import Batch

NETWORK = "own-network"
FEATURES_SHOWN = 12
BASELINE = "Baseline"


def contributions(patient: Patient) -> Figure:
    """Bars that add up to the patient's result."""
    rows, summary = patient.rows("contributions"), patient.run.summary
    towards, away, baseline = rows[["for", "against", "baseline"]].iloc[0]
    largest = rows.loc[rows["contribution"].abs().nlargest(FEATURES_SHOWN).index]
    names, parts = [BASELINE, *map(summary.marked, largest["feature"])], [baseline, *largest["contribution"]]
    if len(rest := rows.drop(largest.index)):
        names.append(f"The other {len(rest)}")
        parts.append(rest["contribution"].sum())
    colours = {towards: HIGH, away: LOW} | class_colours(patient.run.classes)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": parts,
        "y": plain_all(names),
        "marker": {"color": [NEUTRAL, *(colours[towards if part > 0 else away] for part in parts[1:])]},
        "hovertemplate": "%{x:.2f}<extra></extra>",
        # One or two bars would otherwise swell to fill the card.
        "width": min(0.7, 0.14 * len(parts)),
    }
    return figure(
        [bars], axis(f"← {away}   {summary.words.units}   {towards} →"), category_axis(autorange="reversed", dtick=1)
    )


def _is_final_panel_of_a_fold(patient: Patient) -> bool:
    """Tell whether only the final panel's values are at hand, as in runs of format 1."""
    return isinstance(patient.source, Run) and "fold_values" not in patient.run.table_names


def _values_and_ranges(patient: Patient) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The patient's values, and each class's `low` and `high`, in the panel that made the call."""
    if isinstance(patient.source, Batch) or _is_final_panel_of_a_fold(patient):
        by_class = patient.run.table("values").groupby(["class", "feature"])["standardised"]
        return patient.rows("values"), pd.DataFrame({"low": by_class.quantile(0.1), "high": by_class.quantile(0.9)})
    own, ranges = patient.rows("fold_values"), patient.run.table("fold_ranges")
    return own, ranges[ranges["fold"] == own["fold"].iloc[0]].set_index(["class", "feature"])


def among_the_classes(patient: Patient) -> Figure:
    own, by_class = _values_and_ranges(patient)
    # In the order of the bars beside it.
    weights = patient.rows("contributions").set_index("feature")["contribution"].abs()
    names = weights.reindex(own["feature"]).fillna(0).nlargest(FEATURES_SHOWN).index.tolist()
    colours, place = class_colours(patient.run.classes), {name: index for index, name in enumerate(names)}
    traces = []
    for shift, name in zip(np.linspace(-0.22, 0.22, len(colours)), colours, strict=True):
        ranges = by_class.loc[name].loc[names]
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": plain(name),
                "hoverinfo": "name",
                "marker": {"color": colours[name]},
            }
            | {
                "base": ranges["low"].tolist(),
                "x": (ranges["high"] - ranges["low"]).tolist(),
                "width": 0.6 / len(colours),
            }
            | {"y": (np.arange(len(names)) + shift).tolist()}
        )
    own = own.dropna(subset="standardised").query("feature in @names")
    diamond = {"symbol": "diamond", "size": 11, "color": HIGHLIGHT, "line": {"color": "white", "width": 1}}
    traces.append(dots(own["standardised"], own["feature"].map(place), "Patient", "", marker=diamond, hoverinfo="x"))
    labels = plain_all(map(patient.run.summary.marked, names))
    rows = axis(tickvals=list(place.values()), ticktext=labels, autorange="reversed", zeroline=False, showgrid=False)
    return figure(traces, axis("Standard deviations"), rows, barmode="overlay")


def own_network(patient: Patient) -> list[graphs.Element]:
    genes = patient.run.table("own_network")
    levels, in_panel = patient.rows("own_levels").iloc[0, 1:], set(patient.run.table("genes").query("in_panel")["gene"])
    ids = {gene: f"n{index}" for index, gene in enumerate(genes["gene"])}
    nodes = [
        graphs.node(
            ids[row.gene],
            patient.run.summary.marked(row.gene),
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


def curve_card(patient: Patient, height: int | str = 220) -> Component | None:
    """Return the patient's survival curve beside the cohort's, where there is one and a call was made."""
    if "own_curves" not in patient.source.table_names or (call := patient.result["call"]) == NO_CALL:
        return None
    run = patient.run
    curves = survival_figures.own_curve(
        patient.rows("own_curves"), run.table("cohort_curve"), RISK_COLOURS[call], run.summary
    )
    reading = "With its 95% band, as far as the cohort was followed."
    return figure_card("Survival curve", curves, reading, span=4, height=height)


def evidence_cards(patient: Patient, height: int | str = 290) -> list[Component]:
    network = graphs.graph(NETWORK, own_network(patient), height=height)
    has_call = patient.result["call"] != NO_CALL
    span = 4 if has_call else 6
    key = legend({"Low": LOW, "High": HIGH, "Not measured": NEUTRAL})
    rows, words = patient.rows("contributions"), patient.run.summary.words
    total = rows["baseline"].iloc[0] + rows["contribution"].sum()
    whose = "the final panel" if isinstance(patient.source, Batch) else "the panel chosen without this patient"
    among = "the final panel" if _is_final_panel_of_a_fold(patient) else whose
    cards = [
        figure_card(
            "What drives the result",
            contributions(patient),
            f"In {whose}. The bars add up to the {words.result}, {total:,.1f}.",
            span=span,
            height=height,
        ),
        figure_card(
            f"Among the {words.groups}",
            among_the_classes(patient),
            f"In {among}. A bar holds eight in ten of a {words.group}.",
            span=span,
            height=height,
        ),
        graphs.graph_card(
            "Own network",
            NETWORK,
            *network,
            key,
            reading="Around the final panel: the patient's levels, against the cohort.",
            span=span,
        ),
    ]
    # Without a call there is nothing to account for, and the bars would suggest one.
    return cards if has_call else cards[1:]
