"""Offline over-representation of gene sets."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from markerloom.engine.explain.p_values import above_zero
from markerloom.engine.knowledge.gene_sets import LIBRARIES, gene_sets
from markerloom.engine.knowledge.mouse import as_human

SMALLEST_SET, LARGEST_SET = 5, 500
SIGNIFICANT = 0.05
TERMS_KEPT = 25
COLUMNS = {
    "list": "str",
    "kind": "str",
    "library": "str",
    "term": "str",
    "overlap": "int64",
    "size": "int64",
    "odds_ratio": "float64",
    "p": "float64",
    "adjusted_p": "float64",
    "genes": "str",
}


@dataclass(frozen=True)
class GeneList:
    """`layers` are the network layers that shaped the list; libraries behind them would confirm it circularly."""

    name: str
    kind: str
    genes: Collection[str]
    layers: Collection[str] = ()


def over_representation(genes: Iterable[str], sets: Mapping[str, set[str]], background: int) -> pd.DataFrame:
    """Gseapy's hypergeometric test, for genes and sets that all lie within the background.

    Gseapy omits the sets with no overlap, so the false discovery rate is computed here, over all of them.
    """
    # Imported here, as it loads matplotlib, which only the process that explains the final panel should pay for.
    from gseapy.stats import calc_pvalues

    query = set(genes)
    # Sets with the same size and overlap have the same result, so gseapy tests one of each kind.
    overlaps = {term: hits for term, members in sets.items() if (hits := query & members)}
    kinds = {term: (len(hits), len(sets[term])) for term, hits in overlaps.items()}
    examples = {term: sets[term] for term in {kind: term for term, kind in kinds.items()}.values()}
    tested = {kinds[term]: (odds, p) for term, p, odds, *_ in zip(*calc_pvalues(query, examples, background))}  # noqa: B905
    table = pd.DataFrame(
        [(term, *kinds[term], *tested[kinds[term]], " ".join(sorted(hits))) for term, hits in overlaps.items()],
        columns=["term", "overlap", "size", "odds_ratio", "p", "genes"],
    )
    all_p = np.r_[table["p"].to_numpy(float).clip(0, 1), np.ones(len(sets) - len(table))]
    return table.assign(adjusted_p=false_discovery_control(all_p)[: len(table)]).sort_values(["p", "term"])


def enrichment_table(
    lists: Sequence[GeneList], measured: Collection[str], own: Mapping[str, Mapping[str, list[str]]] | None = None
) -> pd.DataFrame:
    """The best terms of each list in each library, against the measured genes that any library knows."""
    libraries = [(library.title, library.layer, gene_sets(library)) for library in LIBRARIES]
    libraries = [*libraries, *((title, None, dict(terms)) for title, terms in (own or {}).items())]
    own_names = dict(zip(as_human(measured), measured, strict=True))
    if any(human != name for human, name in own_names.items()):
        libraries = [
            (title, layer, {term: [own_names.get(gene, gene) for gene in genes] for term, genes in terms.items()})
            for title, layer, terms in libraries
        ]
    background = {gene for *_, terms in libraries for genes in terms.values() for gene in genes}.intersection(measured)
    tables = [pd.DataFrame(columns=list(COLUMNS))]
    for title, layer, terms in libraries:
        sets = {term: background.intersection(genes) for term, genes in terms.items()}
        sets = {term: genes for term, genes in sets.items() if SMALLEST_SET <= len(genes) <= LARGEST_SET}
        for gene_list in lists:
            if sets and layer not in gene_list.layers:
                table = over_representation(background.intersection(gene_list.genes), sets, len(background))
                kept = max(TERMS_KEPT, (table["adjusted_p"] <= SIGNIFICANT).sum())
                tables.append(table.head(kept).assign(list=gene_list.name, kind=gene_list.kind, library=title))
    table = pd.concat(tables, ignore_index=True).astype(COLUMNS)
    in_class = (table["kind"] == "class") & (table["adjusted_p"] <= SIGNIFICANT)
    table["class_specific"] = in_class & (in_class.groupby([table["library"], table["term"]]).transform("sum") == 1)
    return above_zero(table.sort_values(["adjusted_p", "p", "term"], kind="stable"))
