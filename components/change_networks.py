"""Networks of gained and lost correlation: those of the classes, and that of one patient."""

import pandas as pd
from dash.development.base_component import Component

from markerloom.components.cards import legend
from markerloom.components.figures import Figure, axis, category_axis, dots, figure, plain_all
from markerloom.components.graphs import Element, edge, node, rule
from markerloom.components.palette import ACCENT, ANTICORRELATED, GAINED, KEY_CLUSTER, LOST, NEUTRAL, class_colours
from markerloom.components.tables import Column, table_card
from markerloom.engine.networks.layout import lay_out
from markerloom.engine.runs.folder import Run

LINKS_DRAWN = 24
UP, DOWN = "up", "down"
COLOURS = {"gained": GAINED, "lost": LOST, UP: ACCENT, DOWN: ANTICORRELATED}
EXPORTED = ("change", "reference_correlation", "effect", "reversed")
RULES = [
    rule("node", width=12, height=12),
    rule(".panel", width=20, height=20, background_color=ACCENT),
    rule("edge", opacity=0.9),
    rule(".hub", shape="round-rectangle", width=22, height=22, background_color=KEY_CLUSTER, font_weight="bold"),
    rule(".member", opacity=0.6, line_style="dashed"),
    rule(".unchanged", opacity=0.35, line_style="dotted"),
]


def measure(run: Run) -> str:
    """What the run's changes are changes to."""
    return "partial correlation" if run.summary.method == "hgnn" else "correlation"


def _has_effects(run: Run) -> bool:
    """Tell whether the run's changes say gained or lost.

    Runs of format 1 lack the reference's correlation, so they tell only which way a change points.
    """
    return "effect" in run.table("patient_edges")


def change_legend(run: Run, *remarks: str) -> Component:
    kind = measure(run).capitalize()
    if not _has_effects(run):
        return legend({f"{kind} moves towards +1": COLOURS[UP], "Towards −1": COLOURS[DOWN]}, *remarks)
    colours = {f"{kind} gained (stronger)": GAINED, "Lost (weaker)": LOST}
    return legend(colours, "Coloured dashes: its sign reverses", *remarks)


def change_table(run: Run, title: str, changes: pd.DataFrame, *leading: Column) -> Component:
    listed = [*leading, Column("gene_a", "Gene"), Column("gene_b", "Linked to")]
    change = Column("change", f"Change in {measure(run)}", "+.3f")
    if not _has_effects(run):
        return table_card(title, changes, [*listed, change])
    effects = changes["effect"].str.capitalize() + changes["reversed"].map({True: ", sign reversed", False: ""})
    before = Column("reference_correlation", f"{measure(run).capitalize()} in the reference", "+.3f")
    reading = (
        "A correlation is gained when it ends further from zero, whether positive or negative, and lost when nearer."
    )
    return table_card(
        title, changes.assign(effect=effects), [*listed, before, change, Column("effect", "Effect")], reading
    )


def _elements(positions: pd.DataFrame, changes: pd.DataFrame, largest: float, marked: set[str]) -> list[Element]:
    ids = {gene: f"n{index}" for index, gene in enumerate(positions.index)}
    elements = [node(ids[gene], gene, x, y, "panel" * (gene in marked)) for gene, x, y in positions.itertuples()]
    for pair, row in changes.to_dict("index").items():
        data = {name: row[name] for name in EXPORTED if name in row}
        classes = "dashed" * row.get("reversed", False) if row["change"] else "unchanged"
        if row["change"]:
            effect = row.get("effect", UP if row["change"] > 0 else DOWN)
            data |= {"colour": COLOURS.get(effect, NEUTRAL), "thickness": 0.6 + 8 * abs(row["change"]) / largest}
        elements.append(edge(ids[row["gene_a"]], ids[row["gene_b"]], classes, pair=pair, **data))
    return elements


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
