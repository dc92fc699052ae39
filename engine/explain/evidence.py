"""The tables that explain the final panel."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import Fit
from markerloom.engine.explain import network
from markerloom.engine.explain.charts import ChartNote
from markerloom.engine.explain.enrichment import SIGNIFICANT, GeneList, enrichment_table
from markerloom.engine.explain.patients import marker_overlap, patient_tables
from markerloom.engine.explain.statistics import gene_statistics, pair_statistics, substitutes
from markerloom.engine.knowledge.genes import descriptions_in_any_species
from markerloom.engine.methods.base import Evidence, Recipe
from markerloom.engine.networks.communities import communities
from markerloom.engine.networks.layout import lay_out
from markerloom.engine.preparation.features import feature_values
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.ranking.correlation import class_means

TOP_OF_RANKING = 50
OWN_NEIGHBOURS = 4


def explain(task: Task, fit: Fit, recipe: Recipe) -> tuple[dict[str, pd.DataFrame], list[ChartNote]]:
    training, evidence = fit.training, fit.selection.evidence()
    ranked = network.ranked_genes(fit)[: recipe.ranking_length]
    panel = network.ranked_genes(fit, len(fit.panel.features))
    edges = network.default_edges(fit, ranked, recipe.layers) if evidence.edges is None else evidence.edges
    edges = network.with_correlations(edges, training)
    clusters = communities(ranked, edges) if evidence.clusters is None else evidence.clusters
    statistics = gene_statistics(training)
    by_class = _class_genes(evidence, statistics.loc[ranked])

    shown = lay_out(network.neighbourhood(panel, edges, statistics["p"]), edges)
    opened = network.cluster_positions(clusters, edges)
    drawn = network.edges_among(edges, shown.index.union(opened.index))
    whole, whole_edges = network.whole_network(panel, edges, statistics["p"])
    listed = [*ranked, *shown.index, *clusters["gene"], *(gene for genes in by_class.values() for gene in genes)]
    listed += whole.index.tolist()
    genes = _gene_table(statistics, listed, ranked, panel)
    genes = genes.join(clusters.set_index("gene").astype({"cluster": float})).join(shown)
    genes = genes.join(whole.add_prefix("whole_"))
    genes = genes.join(opened.add_prefix("cluster_")).assign(key=lambda table: table["key"].eq(True))
    # Only clusters that the layers shaped can be confirmed circularly by the libraries behind those layers.
    shaping = set() if evidence.edges is None and evidence.clusters is not None else set(edges["layer"])
    enrichment = enrichment_table(
        _gene_lists(by_class, ranked, panel, clusters, shaping), training.names, recipe.gene_sets
    )
    tables = {
        "ranking": _ranking_table(fit, statistics),
        "values": _value_table(task, fit),
        "correlations": _correlation_table(fit),
        "genes": genes.reset_index(),
        "class_means": _class_mean_table(training, shown.index.union(opened.index)),
        "edges": drawn,
        "whole_edges": whole_edges,
        "class_correlations": network.class_correlations(training, network.edges_among(drawn, shown.index)),
        "clusters": _cluster_table(genes, enrichment),
        "cluster_links": network.cluster_links(clusters, edges),
        "enrichment": enrichment,
    }
    tables |= _own_network_tables(training, shown.index[: len(panel) + OWN_NEIGHBOURS].tolist(), edges)
    # A gene's effect is that of one standard deviation, and a clinical term's that of one unit or of its level.
    terms = pd.DataFrame(training.covariates, columns=fit.panel.inputs[len(fit.panel.names) :])
    tables |= training.outcome.effects(
        pd.DataFrame(fit.panel.standardised(fit.selection.values), columns=fit.panel.names), terms
    )
    if evidence.patients is not None:
        tables |= patient_tables(fit, evidence.patients)
    if evidence.class_markers is not None:
        tables["marker_overlap"] = marker_overlap(evidence.class_markers)
    notes = []
    for number, chart in enumerate(evidence.charts, 1):
        tables[f"chart_{number}"] = chart.points
        notes.append(ChartNote(table=f"chart_{number}", **vars(chart)))
    return tables, notes


def _own_network_tables(training: TrainingData, genes: list[str], edges: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A small network for the Patient page, and every sample's standardised level of its genes, by position."""
    positions = training.positions(genes)
    scaling = {
        "column": training.columns[positions],
        "mean": training.means[positions],
        "spread": training.scales[positions],
    }
    levels = pd.DataFrame(training.standardised[:, positions].round(3), pd.Index(training.samples, name="sample"))
    return {
        "own_network": lay_out(genes, edges, aspect=1.1).assign(**scaling).rename_axis("gene").reset_index(),
        "own_levels": levels.rename(columns=str).reset_index(),
    }


def _class_genes(evidence: Evidence, ranked: pd.DataFrame) -> dict[str, list[str]]:
    """Each class's genes by the name of their list: the method's own, or else the ranked genes highest in it."""
    if evidence.class_markers is None:
        return {f"Higher in {name}": list(genes) for name, genes in ranked.groupby("higher_in").groups.items()}
    return {
        f"Markers of {name}": [gene.name for feature in features for gene in feature.genes]
        for name, features in evidence.class_markers.items()
    }


def _gene_table(statistics: pd.DataFrame, genes: list[str], ranked: list[str], panel: list[str]) -> pd.DataFrame:
    table = statistics.loc[list(dict.fromkeys(genes))].rename_axis("gene")
    return table.assign(
        description=table.index.map(descriptions_in_any_species()).astype("str"),
        rank=pd.Series(np.arange(1.0, len(ranked) + 1), ranked),
        in_panel=table.index.isin(panel),
    )


def _ranking_table(fit: Fit, statistics: pd.DataFrame) -> pd.DataFrame:
    training, features = fit.training, fit.selection.features
    names = pd.Series([feature.name for feature in features])
    descriptions = names.map(descriptions_in_any_species()).astype("str")
    alternatives = training.standardised, training.names
    if features[0].kind == "pair":
        statistics = pair_statistics(training, fit.selection)
        descriptions = [
            f"Correlation {f.reference.correlation:+.2f} in the reference" for f in features if f.kind == "pair"
        ]
        alternatives = scale(fit.selection.values), names.to_numpy()
    table = pd.DataFrame(
        {
            "rank": names.index + 1,
            "feature": names,
            "column": [feature.column for feature in features],
            "description": descriptions,
            "score": fit.selection.scores,
            "in_panel": names.index < len(fit.panel.features),
            "substitutes": names.map(substitutes(*alternatives, fit.panel.names)).astype("str"),
        }
    )
    return table.join(statistics, on="feature")


def _value_table(task: Task, fit: Fit) -> pd.DataFrame:
    """The panel's features in every labelled sample."""
    rows, names = task.labelled, fit.panel.names
    x = task.frame(rows)
    return pd.DataFrame(
        {
            "sample": task.samples[rows].repeat(len(names)),
            "class": task.outcome.groups.of_samples[rows].repeat(len(names)),
            "feature": np.tile(names, len(rows)),
            "value": feature_values(x, fit.panel.features).ravel(),
            "standardised": fit.panel.standardised(feature_values(x, fit.panel.features)).ravel(),
        }
    )


def _correlation_table(fit: Fit) -> pd.DataFrame:
    names = fit.panel.names
    values = fit.panel.standardised(fit.selection.values)
    cells = pd.MultiIndex.from_product([names, names], names=["feature_a", "feature_b"])
    return pd.DataFrame({"r": (values.T @ values / len(values)).ravel()}, cells).reset_index()


def _class_mean_table(training: TrainingData, genes: pd.Index) -> pd.DataFrame:
    means = class_means(training.standardised[:, pd.Index(training.names).get_indexer(genes)], training.groups.labels)
    cells = pd.MultiIndex.from_product([training.groups.names, genes], names=["class", "gene"])
    return pd.DataFrame({"standardised": means.ravel()}, cells).reset_index()


def _gene_lists(
    by_class: dict[str, list[str]], ranked: list[str], panel: list[str], clusters: pd.DataFrame, layers: set[str]
) -> list[GeneList]:
    top = ranked[:TOP_OF_RANKING]
    return [
        GeneList("Panel", "panel", panel),
        GeneList(f"Top {len(top)} genes", "ranking", top),
        *(GeneList(name, "class", members) for name, members in by_class.items()),
        *(GeneList(f"Cluster {n}", "cluster", members, layers) for n, members in clusters.groupby("cluster")["gene"]),
    ]


def _cluster_table(genes: pd.DataFrame, enrichment: pd.DataFrame) -> pd.DataFrame:
    members = genes.dropna(subset="cluster").astype({"cluster": int}).reset_index()
    table = members.groupby("cluster").agg(
        genes=("gene", "size"), key_genes=("key", "sum"), panel_genes=("in_panel", "sum"), best_gene=("gene", "first")
    )
    significant = enrichment[(enrichment["kind"] == "cluster") & (enrichment["adjusted_p"] <= SIGNIFICANT)]
    best = significant.drop_duplicates("list").set_index("list")[["term", "adjusted_p"]]
    return table.join(best.reindex([f"Cluster {number}" for number in table.index]).set_axis(table.index)).reset_index()
