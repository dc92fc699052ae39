"""The approved drugs that act on a gene's protein, from ChEMBL, and the clinical evidence on the gene, from CIViC."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from markerloom.engine.knowledge.genes import approved_symbols
from markerloom.engine.knowledge.mouse import as_human
from markerloom.engine.knowledge.paths import BUNDLE

# Only counter-ions and water are dropped. An ester, such as an acetate or a propionate, can be another drug.
_SALT = (
    r"(?<=\w{4})(?<!sodium)(?<!lithium)( ((di|mono|tri)?(hydrochloride|hydrobromide|mesylate|tosylate|sodium|hydrate)|"
    r"maleate|besylate|(bi)?tartrate|anhydrous))+$"
)
_ALTERATIONS = {"other": "a mutation or other change", "fusion": "a fusion", "amplification": "an amplification"}
_ALTERATIONS |= {"combination": "several alterations", "expression": "expression"}
_ALTERATIONS |= {"overexpression": "high expression", "underexpression": "low expression"}
_LEVELS = {"A": "validated", "B": "clinical study", "C": "case report", "D": "preclinical", "E": "inferred"}
_CLAIMS = {"Positive": "this diagnosis", "Negative": "ruling this diagnosis out", "Sensitivity/Response": "response"}
_DIRECTIONS = {"Supports": "Supports", "Does Not Support": "Does not support"}


def _by_gene(table: pd.DataFrame) -> pd.DataFrame:
    typed = table["gene"].unique().tolist()
    return table.assign(gene=table["gene"].map(dict(zip(typed, approved_symbols(typed), strict=True))))


@cache
def _drugs() -> pd.DataFrame:
    table = _by_gene(pd.read_csv(BUNDLE / "genes" / "drug_targets.tsv.gz", sep="\t"))
    table = table.assign(drug=table["drug"].str.replace(_SALT, "", regex=True)).sort_values(
        ["n_target_genes", "first_approval", "drug"]
    )
    is_alone = table["n_target_genes"] == 1
    shared = "A " + table["target_type"] + " of " + table["n_target_genes"].astype("str") + " genes"
    return table.assign(target=shared.mask(is_alone, "This protein")).drop_duplicates(["gene", "drug"])


@cache
def _evidence() -> pd.DataFrame:
    table = pd.read_csv(BUNDLE / "genes" / "civic.tsv.gz", sep="\t").query("not flagged")
    table = _by_gene(table.assign(gene=table["gene"].str.split("|")).explode("gene", ignore_index=True))
    claim = table["significance"].replace(_CLAIMS).str.lower().fillna("an unstated effect")
    joint = table["therapy_interaction"].map({"Combination": " with ", "Sequential": " then "}).fillna(" or ")
    drugs = [text.lower().replace(",", word) for text, word in zip(table["therapies"].fillna(""), joint, strict=True)]
    to_drugs = (" to " + pd.Series(drugs, dtype="str")).where(table["therapies"].notna(), "")
    return table.assign(
        concerns=table["kind"].map(_ALTERATIONS),
        is_of_expression=table["kind"].str.endswith("expression"),
        is_negative=table["direction"] == "Does Not Support",
        finding=table["direction"].map(_DIRECTIONS).fillna("Reports on") + " " + claim + to_drugs,
        strength=table["level"] + ", " + table["level"].map(_LEVELS),
    ).sort_values(["is_of_expression", "level", "rating"], ascending=[False, True, False], kind="stable")


def _of_genes(table: pd.DataFrame, genes: Sequence[str]) -> pd.DataFrame:
    """Return these genes' rows, in their order and under their own names."""
    wanted = pd.DataFrame({"name": genes, "gene": as_human(genes)}, dtype="str")
    return wanted.merge(table, on="gene").drop(columns="gene").rename(columns={"name": "gene"})


def drugs_of(genes: Sequence[str]) -> pd.DataFrame:
    """Return `gene`, `drug`, `action` and `target`. Drugs for that protein alone come first, oldest first."""
    return _of_genes(_drugs(), genes)


def evidence_on(genes: Sequence[str]) -> pd.DataFrame:
    """Return CIViC's unflagged items. A gene's items on expression come first, and then the strongest."""
    return _of_genes(_evidence(), genes)
