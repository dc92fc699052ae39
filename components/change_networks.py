"""Networks of gained and lost correlation: those of the classes, and that of one patient."""

import pandas as pd
from dash.development.base_component import Component

from markerloom.components.cards import legend
from markerloom.components.figures import Figure, axis, category_axis, dots, figure, plain_all
from markerloom.components.graphs import Element, edge, node, rule
from markerloom.components.palette import ACCENT, GAINED, KEY_CLUSTER, LOST, NEUTRAL, class_colours
from markerloom.engine.networks.layout import lay_out
from markerloom.engine.runs.folder import Run

LINKS_DRAWN = 24
RULES = [
    rule("node", width=12, height=12),
    rule(".panel", width=20, height=20, background_color=ACCENT),
    rule("edge", opacity=0.9),
    rule(".hub", shape="round-rectangle", width=22, height=22, background_color=KEY_CLUSTER, font_weight="bold"),
    rule(".member", opacity=0.6, line_style="dashed"),
    rule(".unchanged", opacity=0.35, line_style="dotted"),
]


def change_legend(*remarks: str) -> Component:
    return legend({"Correlation gained": GAINED, "Correlation lost": LOST}, *remarks)


def _elements(positions: pd.DataFrame, changes: pd.DataFrame, largest: float, marked: set[str]) -> list[Element]:
    ids = {gene: f"n{index}" for index, gene in enumerate(positions.index)}
    nodes = [node(ids[gene], gene, x, y, "panel" * (gene in marked)) for gene, x, y in positions.itertuples()]
    return nodes + [
        edge(ids[row.gene_a], ids[row.gene_b], "unchanged", change=0, pair=row.Index)
        if row.change == 0
        else edge(
            ids[row.gene_a],
            ids[row.gene_b],
            colour=GAINED if row.change > 0 else LOST,
            thickness=0.6 + 8 * abs(row.change) / largest,
            change=row.change,
            pair=row.Index,
        )
        for row in changes.itertuples()
    ]


def _panel_genes(run: Run) -> set[str]:
    return set(run.table("genes").query("in_panel")["gene"])


def class_edges(run: Run, name: str) -> pd.DataFrame:
    """Every class has the same pairs in the same order, so a row's number names a pair."""
    table = run.table("class_networks")
    return table[table["class"] == name].reset_index(drop=True)


def class_elements(run: Run, name: str) -> list[Element]:
    largest = run.table("class_networks")["change"].abs().max()
    return _elements(
        run.table("class_network_genes").set_index("gene"), class_edges(run, name), largest, _panel_genes(run)
    )


def own_rows(run: Run, table: str, sample: str) -> pd.DataFrame:
    rows = run.table(table)
    return rows[rows["sample"] == sample]


def patient_elements(run: Run, sample: str) -> list[Element]:
    """The patient's strongest changes and, where the method has them, their key clusters as squares."""
    changes = own_rows(run, "patient_edges", sample).sort_values("change", key=abs, ascending=False)
    members, marked = pd.DataFrame(columns=["gene_a", "gene_b"]), _panel_genes(run)
    if "key_clusters" in run.table_names:
        key = own_rows(run, "key_clusters", sample)
        members = pd.DataFrame({"gene_a": "Key cluster " + key["place"].astype(str), "gene_b": key["gene"]})
    changes = changes.head(LINKS_DRAWN - len(members) // 2)
    links = pd.concat([members, changes])
    positions = lay_out(list(dict.fromkeys([*links["gene_a"], *links["gene_b"]])), links)
    elements = _elements(positions, changes, changes["change"].abs().max(), marked)
    for hub in members["gene_a"].unique():
        elements[positions.index.get_loc(hub)]["classes"] = "hub"
    ends = [positions.index.get_indexer(members[end]) for end in ("gene_a", "gene_b")]
    return elements + [edge(f"n{hub}", f"n{gene}", "member") for hub, gene in zip(*ends, strict=True)]


def pair_scatter(run: Run, first: str, second: str) -> Figure:
    values, classes = run.table("pair_values"), run.table("patient_samples")["class"]
    reference, colours = values.iloc[len(classes) :], class_colours(run.classes)
    traces = [
        dots(part[first], part[second], name, colours[name], marker={"color": colours[name], "size": 6, "opacity": 0.7})
        for name, part in values.iloc[: len(classes)].groupby(classes)
    ]
    ring = {"color": "#788696", "size": 9, "symbol": "circle-open", "line": {"width": 1.6}}
    traces.append(dots(reference[first], reference[second], "Reference", "", marker=ring))
    return figure(traces, axis(f"{first} (log2)"), axis(f"{second} (log2)"))


def marker_overlap(run: Run) -> Figure:
    table, colours = run.table("marker_overlap").head(12), class_colours(run.classes)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": table["count"].tolist(),
        "y": plain_all(f"{name} only" if name in colours else name for name in table["classes"]),
        "marker": {"color": [colours.get(name, NEUTRAL) for name in table["classes"]]},
        "hoverinfo": "x",
    }
    return figure([bars], axis(f"Number of {run.summary.unit}"), category_axis(autorange="reversed"), bargap=0.35)
