"""How many of another laboratory's samples does a panel call, with no labels from there, and how many wrongly?

Usage: python benchmarks/journeys.py [whole] [cut] [organs] [further] [--seed N] [--draws N] [--method NAME]
Panels have ten genes, chosen without sight of the second cohort. Shares are averaged over the classes present, then
over the draws and the journeys. "Wrong" is a share of all samples, and a refused recalibration calls nobody.
"""

import argparse
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from tasks import DATA, load_cohort

from markerloom.engine import InputError
from markerloom.engine.data.design import Design
from markerloom.engine.design.building import build_task
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.methods.base import Recipe
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.prediction.calls import call_samples
from markerloom.engine.prediction.recalibration import recalibrate

LABELS = {
    **dict.fromkeys(["prostate_singh", "prostate_varambally", "lung_bhattacharjee", "colon_alon"], "class"),
    **dict.fromkeys(["tcga_luad", "tcga_coad_paired", "tcga_stad_paired"], "tissue"),
    **dict.fromkeys(["tcga_brca", "breast_bild", "breast_sorlie"], "er"),
    "leukemia_golub": "ALL_lineage",
    "all_chiaretti": "ALL1_lineage",
    "bladder_dyrskjot": "cancer_vs_normal",
    "cns_pomeroy": "class",
    "dlbcl_shipp": "class",
}
ORGANS = {
    "prostate": ["prostate_singh", "prostate_varambally"],
    "lung": ["tcga_luad", "lung_bhattacharjee"],
    "colon": ["colon_alon", "tcga_coad_paired"],
    "stomach": ["tcga_stad_paired"],
    "breast": ["tcga_brca", "breast_bild", "breast_sorlie"],
    "lymphoid": ["leukemia_golub", "all_chiaretti", "dlbcl_shipp"],
    "bladder": ["bladder_dyrskjot"],
    "brain": ["cns_pomeroy"],
}
FURTHER = [("breast_sorlie", "breast_bild"), ("prostate_varambally", "prostate_singh")]


@cache
def labelled(name):
    """The cohort's samples that answer its question, with their classes in `truth`."""
    cohort = load_cohort("demo" if name == "all_chiaretti" else name)
    truth = cohort.samples[LABELS[name]]
    if name == "lung_bhattacharjee":
        truth = truth.map({"adenocarcinoma": "tumor", "normal": "normal"})
    return some_of(replace(cohort, samples=cohort.samples.assign(truth=truth)), truth.notna().to_numpy())


def some_of(cohort, rows):
    return replace(cohort, expression=cohort.expression.iloc[rows], samples=cohort.samples.iloc[rows], repairs=[])


def fit_ten(cohort, method="auto", **design):
    return fit_panel(build_task(cohort, Design(**design or {"label": "truth"})), Recipe(method, 10)).panel


@cache
def panel_of(name, method="auto"):
    return fit_ten(labelled(name), method)


def listed_journeys():
    return list(pd.read_csv(DATA / "journeys.tsv", sep="\t")[["trained_on", "applied_to"]].itertuples(False, None))


def shares(panel, learnt_on, *scored, same_tissue=False):
    """The percentages called and wrong among each cohort of `scored`, after learning from `learnt_on`."""
    try:
        carried = recalibrate(panel, learnt_on, same_tissue=same_tissue)
    except InputError:
        return [0, 0] * len(scored) + [100]
    figures = []
    for cohort in scored:
        calls, truth = call_samples(carried, cohort.expression, cohort.genes).table["call"], cohort.samples["truth"]
        flags = pd.DataFrame({"called": calls != NO_CALL, "wrong": (calls != NO_CALL) & (calls != truth.to_numpy())})
        figures += list(100 * flags.groupby(truth.to_numpy()).mean().mean())
    return [*figures, 0]


def whole(journeys, method):
    rows = {(a, b): shares(panel_of(a, method), labelled(b), labelled(b)) for a, b in journeys}
    table = pd.DataFrame(rows, ["called", "wrong", "refused"]).T
    table.loc[("mean", ""), :] = table.mean().to_numpy()
    return table


def cuts(truth, rng, draws):
    """Samples of each class alone, and nine in ten of it, wherever the cohort has so many."""
    for size in (12, 20, 50):
        for mix, count in (("one class", size), ("nine in ten", round(0.9 * size))):
            for name in sorted(set(truth)):
                most, rest = np.flatnonzero(truth == name), np.flatnonzero(truth != name)
                for _ in range(draws * (len(most) >= count and len(rest) >= size - count)):
                    yield mix, size, np.r_[rng.permutation(most)[:count], rng.permutation(rest)[: size - count]]


def cut(journeys, method, seed, draws):
    rows, rng = [], np.random.default_rng(seed)
    for a, b in journeys:
        for mix, size, kept in cuts(labelled(b).samples["truth"], rng, draws):
            few, others = some_of(labelled(b), kept), np.setdiff1d(np.arange(len(labelled(b).samples)), kept)
            later = some_of(labelled(b), rng.permutation(others)[:150])
            rows.append((mix, size, f"{a} > {b}", *shares(panel_of(a, method), few, few, later)))
    columns = ["mix", "samples", "journey", "called", "wrong", "later called", "later wrong", "refused"]
    return pd.DataFrame(rows, columns=columns).groupby(columns[:3]).mean()


def organs(method):
    organ = {name: each for each, names in ORGANS.items() for name in names}
    rows = {
        (a, b): shares(panel_of(a, method), labelled(b), labelled(b))[0]
        for a in organ
        for b in organ
        if organ[a] != organ[b] and a != "cns_pomeroy"
    }
    return pd.Series(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["whole", "further", "cut", "organs"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    pd.set_option("display.width", 200, "display.max_rows", 200, "display.max_columns", 20, "display.precision", 1)
    if "whole" in options.parts:
        print(whole(listed_journeys(), options.method))
    if "further" in options.parts:
        print(whole(FURTHER, options.method))
    if "cut" in options.parts:
        table = cut(listed_journeys(), options.method, options.seed, options.draws)
        print(table.groupby(["journey", "mix"]).mean(), table.groupby(["mix", "samples"]).mean(), sep="\n")
    if "organs" in options.parts:
        called = organs(options.method)
        print(
            f"Nobody is called in {(called == 0).sum()} of {len(called)} pairings of organs.",
            called[called > 0],
            sep="\n",
        )
