"""Drugs and clinical evidence, for one gene's card and as tables."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from markerloom.components.cards import bullets
from markerloom.components.tables import Column, table_card
from markerloom.engine.core.errors import counted
from markerloom.engine.knowledge.clinical_evidence import drugs_of, evidence_on

TARGET_KEY = "◆ Target of a drug"
_NO_ADVICE = "This is background, and no advice to treat."
_SAME_CLAIM = ["gene", "molecular_profile", "disease", "finding"]
_DRUGS_ON_A_CARD, _ITEMS_ON_A_CARD, _ITEMS_IN_A_TABLE = 6, 2, 4


def gene_background(gene: str) -> list[Component]:
    """Return the part of a gene's card on its drugs and its evidence; nothing if it has neither."""
    drugs, evidence, parts = drugs_of([gene]), evidence_on([gene]), list[Component]()
    if len(drugs):
        names = drugs["drug"].mask(drugs["n_target_genes"] > 1, drugs["drug"] + " (with other proteins)")
        more = f" and {len(drugs) - _DRUGS_ON_A_CARD} more" * (len(drugs) > _DRUGS_ON_A_CARD)
        parts += [html.H3("Drugs that act on its protein"), html.P(", ".join(names[:_DRUGS_ON_A_CARD]) + more)]
    if len(evidence):
        share = (
            f"CIViC has {counted(len(evidence), 'item')}: {evidence['is_of_expression'].sum()} on expression, "
            f"and {evidence['is_negative'].sum()} negative."
        )
        items = [
            f"{row.molecular_profile} ({row.concerns}) in {row.disease}. {row.finding}. Level {row.strength}."
            for row in evidence.drop_duplicates(_SAME_CLAIM)
            .head(_ITEMS_ON_A_CARD)
            .fillna({"disease": "an unstated disease"})
            .itertuples()
        ]
        parts += [html.H3("Clinical evidence"), html.P(share), html.Div(bullets(items), className="muted")]
    return [*parts, html.P(_NO_ADVICE, className="muted")] if parts else []


def background_cards(genes: Sequence[str]) -> list[Component]:
    """Return the tables of these genes' drugs and evidence, each only if it has rows."""
    drugs, evidence, cards = drugs_of(genes), evidence_on(genes), []
    if len(drugs):
        rows = drugs.groupby(["gene", "action", "target"], sort=False)["drug"].agg(", ".join).reset_index()
        listed = [
            Column("gene", "Gene"),
            Column("drug", "Drugs", width=5),
            Column("action", "Action"),
            Column("target", "Acts on", width=2),
        ]
        reading = (
            "These drugs have been approved for some disease, and a few were later withdrawn. "
            f"A gene's expression does not show that its drug would work. {_NO_ADVICE}"
        )
        cards.append(table_card("Drugs that act on the panel's genes", rows, listed, reading, rows=8))
    if len(evidence):
        rows = evidence.drop_duplicates(_SAME_CLAIM).groupby("gene", sort=False).head(_ITEMS_IN_A_TABLE)
        listed = [
            Column("gene", "Gene", width=0.7),
            Column("molecular_profile", "Alteration", width=1.8),
            Column("concerns", "Which is", width=1.4),
            Column("disease", "Disease", width=2),
            Column("finding", "Finding", width=2.6),
            Column("strength", "Level", width=1.2),
            Column("evidence_id", "CIViC item", "d", 0.7),
        ]
        reading = (
            f"These are {len(rows)} of CIViC's {counted(len(evidence), 'item')}: any on expression, "
            "and then the strongest. "
            f"Evidence on a mutation or a fusion says nothing about expression. {_NO_ADVICE}"
        )
        cards.append(table_card("Clinical evidence on the panel's genes", rows, listed, reading, rows=8))
    return cards
