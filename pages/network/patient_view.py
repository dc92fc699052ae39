"""One patient's own network and key clusters."""

from typing import Any

from dash import Input, Output, State, callback, dcc, html
from dash.development.base_component import Component

from markerloom.components import change_networks, graphs
from markerloom.components.cards import columns, facts, field, grid, swatch
from markerloom.components.palette import class_colours
from markerloom.engine.runs.folder import Run
from markerloom.pages.shell.context import SHOWN, Context

GRAPH = "patient-network"
SAMPLE, DETAILS, LINKS = "sample", "patient-details", "patient-links"


def layout(context: Context) -> Component:
    run = context.run
    samples = run.table("patient_samples").sort_values("sample")
    options: Any = [
        {"value": sample, "label": f"{sample} ({name})"} for sample, name in samples.itertuples(index=False)
    ]
    linked = samples["sample"][samples["sample"].isin(run.table("patient_edges")["sample"])]
    picker = dcc.Dropdown(options, next(iter(linked), options[0]["value"]), id=SAMPLE, clearable=False)
    remarks = ["Grey dashes join a key cluster to its genes"] * ("key_clusters" in run.table_names)
    return grid(
        graphs.graph_card(
            "The patient's own network",
            GRAPH,
            *graphs.graph(GRAPH, [], change_networks.RULES),
            change_networks.change_legend(run, "Large dots are in the panel", *remarks),
            reading="The links that this one sample changes most when it is added to the reference.",
            span=9,
        ),
        html.Section([field("Sample", picker), html.Div(id=DETAILS)], className="panel-card side", style=columns(3)),
        html.Div(id=LINKS),
    )


@callback(
    Output(graphs.part_id("view", GRAPH), "elements"),
    Output(graphs.part_id("view", GRAPH), "layout"),
    Output(DETAILS, "children"),
    Output(LINKS, "children"),
    Input(SAMPLE, "value"),
    State(SHOWN, "data"),
)
def show_patient(sample: str, shown: dict[str, str]) -> tuple[Any, Any, list[Component], Component]:
    run = Context.of(shown).run
    row = change_networks.own_rows(run, "patient_samples", sample).index[0]
    changes = change_networks.own_rows(run, "patient_edges", sample).sort_values("change", key=abs, ascending=False)
    details = _details(run, sample)
    if changes.empty:
        details.insert(1, html.P("This sample changes no link significantly.", className="muted mt-2"))
    elements, refit = graphs.new_view(change_networks.patient_elements(run, sample), str(row))
    return elements, refit, details, change_networks.change_table(run, "The patient's links", changes)


def _details(run: Run, sample: str) -> list[Component]:
    prediction, colours = change_networks.own_rows(run, "predictions", sample).iloc[0], class_colours(run.classes)
    group = prediction["class"]
    known: dict[str, Any] = {run.summary.words.group.capitalize(): swatch(colours[group], group)}
    if f"p_{group}" in prediction:
        known["Probability"] = f"{prediction[f'p_{group}']:.0%} when held out"
    parts = [facts(known)]
    if "key_clusters" in run.table_names:
        for (place, mask), genes in change_networks.own_rows(run, "key_clusters", sample).groupby(["place", "mask"])[
            "gene"
        ]:
            parts += [html.H3(f"Key cluster {place} · importance {mask:.2f}"), html.Div(", ".join(genes))]
    return [*parts, html.P("For research use only.", className="muted mt-3")]
