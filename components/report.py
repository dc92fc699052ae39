"""A run as one HTML file that needs nothing else."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

import pandas as pd
from dash import html
from dash.development.base_component import Component
from plotly.offline import get_plotlyjs

from markerloom.components import cluster_network, gene_network, graphs, result_cards
from markerloom.components.cards import bullets, card, grid
from markerloom.components.clinical_evidence import background_cards
from markerloom.components.external import external_charts, external_figures, external_note
from markerloom.components.figures import method_charts
from markerloom.components.panel_tables import panel_table, score_table
from markerloom.components.static import to_html
from markerloom.components.tables import P_VALUE, Column, table_card
from markerloom.engine.runs import describe
from markerloom.engine.runs.folder import Run
from markerloom.engine.workspace.batches import Batch

ASSETS = Path(__file__).parents[1] / "assets"
TERMS_OF_A_LIST = 3
# Nothing in the file may load or send anything, whatever a name in it holds.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline' 'unsafe-eval'; img-src data: blob:"


def report_html(run: Run, patient_ids: bool = False, validations: Iterable[Batch] = ()) -> str:
    """Return the report, with a section for each of the `validations` on other cohorts."""
    summary = run.summary
    title = f"A panel for {summary.request.outcome_name} in {summary.cohort.name}"
    header = html.Header(
        [html.H1(title), html.P(f"{summary.created:%d %B %Y} · For research use only")], className="page-header"
    )
    body = to_html(
        [header, grid(*_results(run), *_elsewhere(run, validations), *_biology(run), *_record(run, patient_ids))]
    )
    sheets = [line for line in _asset("markerloom.css").splitlines() if not line.startswith(("@import", "@font-face"))]
    scripts = (get_plotlyjs(), _asset("vendor/cytoscape.min.js"), _asset("report/report.js"))
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<style>{' '.join(sheets)}{_asset('report/report.css')}</style><main>{body}</main>"
        + "".join(f"<script>{script}</script>" for script in scripts)
        + "</html>"
    )


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _results(run: Run) -> list[Component | None]:
    return [
        result_cards.verdict(run.summary),
        result_cards.caveat(run.summary),
        result_cards.headline(run.summary),
        panel_table(run),
        result_cards.use_note(run.summary),
        *result_cards.validation_cards(run),
        result_cards.chance_card(run.summary),
        result_cards.size_card(run),
        score_table(run),
        result_cards.heat_map_card(run),
        result_cards.follow_up_card(run),
        *method_charts(run, "panel"),
    ]


def _elsewhere(run: Run, validations: Iterable[Batch]) -> Iterator[Component | None]:
    for batch in validations:
        yield html.H2(f"External validation on {batch.title}", className="section")
        yield from (external_note(batch), external_figures(run, batch), *external_charts(run, batch))


def _biology(run: Run) -> list[Component | None]:
    genes = gene_network.network_genes(run)
    elements = gene_network.gene_nodes(run, genes) + gene_network.link_edges(run, genes)
    layers = html.Div(
        [gene_network.layer_label(name) for name in gene_network.links_among(run, genes.index)["layer"].unique()],
        className="legend",
    )
    reading = "Large ringed dots are the panel's genes. Click a gene to see its neighbours."
    cards = [
        card(
            "The panel and its neighbours",
            graphs.graph("genes", elements, height=560),
            gene_network.class_legend(run),
            layers,
            reading=reading,
        )
    ]
    cards += background_cards(gene_network.panel_genes(run))
    if len(run.table("clusters")):
        view = graphs.graph("clusters", cluster_network.cluster_elements(run, None), cluster_network.RULES, 440)
        cards.append(
            card("Clusters", view, reading="Clusters are named for their best gene, and solid ones hold panel genes.")
        )
    terms = run.table("enrichment").query("adjusted_p <= 0.05").groupby("list").head(TERMS_OF_A_LIST)
    listed = [
        Column("list", "Genes"),
        Column("term", "Term"),
        Column("library", "Library"),
        Column("overlap", "Found", "d"),
        Column("adjusted_p", "Adjusted p", P_VALUE),
    ]
    enrichment = table_card("Pathways", terms, listed, "The strongest significant terms of each list of genes.")
    return [*cards, *result_cards.removal_cards(run, result_cards.experiments(run)[0])[:2], enrichment]


def _record(run: Run, patient_ids: bool) -> list[Component]:
    summary = run.summary
    sources = html.Ol([html.Li(source) for source in describe.references(summary)], className="muted")
    versions = ", ".join(f"{name} {version}" for name, version in summary.versions.items())
    checksums = [f"SHA-256 of {role}: {value}" for role, value in summary.cohort.checksums.items()]
    cards = [
        card("Methods", html.P(describe.methods_paragraph(summary)), sources),
        card(
            "Running it again",
            html.Pre(describe.replay_command(summary), className="replay"),
            html.Div(bullets([versions, *checksums]), className="muted"),
        ),
    ]
    if not patient_ids:
        return cards
    # The repairs may quote ids too.
    calls: pd.DataFrame = run.table("predictions")
    listed = [
        Column("sample", "Sample"),
        Column("class", summary.words.group.capitalize()),
        Column("call", "Held-out call"),
    ]
    listed += [Column(name, title, ".2f") for name, title in summary.words.result_columns(run.classes).items()]
    return [
        *cards,
        card("What was repaired on reading", bullets(summary.cohort.repairs)),
        table_card("Every sample", calls, listed),
    ]
