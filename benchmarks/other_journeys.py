"""Recalibration beyond two classes of genes: more classes, pairs, risk groups, and the limits afterwards.

Usage: python benchmarks/other_journeys.py [classes] [pairs] [survival] [limits]
No second cohort has these classes, so half of a cohort's patients are disguised as another platform. The disguise can
hide a tissue's markers, so the tissue is vouched for.
"""

import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from journeys import fit_ten, labelled, listed_journeys, panel_of, shares, some_of
from tasks import load_cohort, load_follow_up

from markerloom.engine import InputError
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.prediction.calls import call_samples
from markerloom.engine.prediction.recalibration import recalibrate

CLASSES = [("tcga_luad", "subtype"), ("tcga_brca", "subtype"), ("lung_bhattacharjee", "class")]
SURVIVAL = [("dlbcl_lenz_chop", "dlbcl_lenz_rchop"), ("dlbcl_lenz_rchop", "dlbcl_lenz_chop")]
SURVIVAL += [("tcga_brca", "breast_bild"), ("breast_bild", "breast_sorlie"), ("breast_sorlie", "breast_bild")]


def disguised(cohort, seed=1, kept=0.5):
    """The cohort as another platform would measure it: a share of the genes, each with its own offset and slope."""
    rng, x = np.random.default_rng(seed), cohort.expression
    x = x.loc[:, rng.random(x.shape[1]) < kept]
    means, genes = x.mean(), x.shape[1]
    levels = 0.6 * means + rng.normal(3, 0.8 * means.std(), genes)
    noise = rng.normal(0, 0.4 * x.std().median(), x.shape) + rng.normal(0, 0.2, (len(x), 1))
    values = levels + (x - means) * rng.lognormal(-0.3, 0.3, genes) + noise
    return replace(cohort, expression=values.astype(np.float32), genes=cohort.genes[x.columns])


def halves(cohort, column):
    """Half of the patients to train on, and the other half's labelled samples."""
    cohort = replace(cohort, samples=cohort.samples.assign(truth=cohort.samples[column]))
    patients = pd.factorize(cohort.samples.get("patient", cohort.samples.index.to_series()))[0]
    return some_of(cohort, patients % 2 == 0), some_of(
        cohort, (patients % 2 == 1) & cohort.samples["truth"].notna().to_numpy()
    )


def at_home(panel, cohort):
    calls, truth = call_samples(panel, cohort.expression, cohort.genes).table["call"], cohort.samples["truth"]
    flags = pd.DataFrame({"called": calls != NO_CALL, "wrong": (calls != NO_CALL) & (calls != truth.to_numpy())})
    return [*100 * flags.groupby(truth.to_numpy()).mean().mean(), 0]


def classes(tasks, method="auto", **design):
    rows = {}
    for name, column in tasks:
        first, second = halves(load_cohort(name), column)
        panel, elsewhere = fit_ten(first, method, label="truth", **design), disguised(second)
        truth = elsewhere.samples["truth"]
        alone = [some_of(elsewhere, np.flatnonzero(truth == each)[:20]) for each in truth.unique()]
        rows[name, "at home"] = at_home(panel, second)
        rows[name, "disguised"] = shares(panel, elsewhere, elsewhere, same_tissue=True)
        rows[name, "one class"] = np.mean(
            [shares(panel, few, few, same_tissue=True) for few in alone if len(few.samples) >= 12], axis=0
        )
    return pd.DataFrame(rows, ["called", "wrong", "refused"]).T


def followed(name):
    cohort, known = load_follow_up(name)
    cohort = some_of(cohort, cohort.samples.index.isin(known.index))
    return replace(cohort, samples=known.astype(str).loc[cohort.samples.index])


def survival():
    rows = {}
    for a, b in SURVIVAL:
        panel, cohort = fit_ten(followed(a), time="time", event="event"), followed(b)
        known = cohort.samples.astype(float)
        before = call_samples(panel, cohort.expression, cohort.genes).table["call"] != NO_CALL
        try:
            calls = call_samples(recalibrate(panel, cohort), cohort.expression, cohort.genes)
        except InputError as error:
            print(a, b, error)
            continue
        groups = calls.table["call"].to_numpy()
        rates = known["event"].groupby(groups).sum() / known["time"].groupby(groups).sum()
        rows[a, b] = {
            "called before": 100 * before.mean(),
            "called": 100 * np.mean(groups != NO_CALL),
            "C": Survival.of(known["time"], known["event"]).score(calls.predictions),
            "events, high over low": rates["high risk"] / rates["low risk"],
        }
    return pd.DataFrame(rows).T


def risk_groups():
    """Do disguised patients keep the group that they get at home, also where only those of high risk are given?"""
    rows = {}
    for name in ("tcga_luad", "tcga_brca", "dlbcl_lenz_rchop"):
        first, second = halves(followed(name), "event")
        panel, elsewhere = fit_ten(first, time="time", event="event"), disguised(second)
        home = call_samples(panel, second.expression, second.genes).table["call"].to_numpy()
        for mix, kept in {"all": home != NO_CALL, "high risk alone": home == "high risk"}.items():
            few = some_of(elsewhere, kept)
            calls = np.full(kept.sum(), NO_CALL, object)
            with suppress(InputError):
                carried = recalibrate(panel, few, same_tissue=True)
                calls = call_samples(carried, few.expression, few.genes).table["call"].to_numpy()
            opposite = [{a, b} == {"low risk", "high risk"} for a, b in zip(calls, home[kept], strict=True)]
            rows[name, mix] = 100 * np.mean([calls != NO_CALL, calls == home[kept], opposite], axis=1)
    return pd.DataFrame(rows, ["called", "same group", "opposite group"]).T


def limits():
    """After learning from 30 samples, the shares refused as unsuitable: of the others, and of another organ."""
    strangers = {"tcga_brca": "tcga_luad", "tcga_luad": "tcga_brca", "all_chiaretti": "prostate_singh"}
    strangers |= {"leukemia_golub": "cns_pomeroy", "tcga_coad_paired": "tcga_luad", "breast_bild": "prostate_singh"}
    rows = []
    for a, b in listed_journeys():
        cohort, stranger = labelled(b), labelled(strangers.get(b, "bladder_dyrskjot"))
        for seed in range(3 * (len(cohort.samples) > 40)):
            order = np.random.default_rng(seed).permutation(len(cohort.samples))
            for label in ("truth", None):
                try:
                    panel = recalibrate(panel_of(a), some_of(cohort, order[:30]), label)
                except InputError:
                    continue
                rest, foreign = some_of(cohort, order[30:230]), some_of(stranger, slice(100))
                own, other = (call_samples(panel, each.expression, each.genes) for each in (rest, foreign))
                figures = 100 * own.is_unlike.mean(), 100 * (other.table["call"] == NO_CALL).mean()
                rows.append((f"{a} > {b}", "labelled" if label else "unlabelled", *figures))
    table = pd.DataFrame(rows, columns=["journey", "learnt", "own refused", "strangers refused"])
    return table.groupby(["journey", "learnt"]).mean().unstack()


if __name__ == "__main__":
    parts = {
        "classes": lambda: [classes(CLASSES)],
        "pairs": lambda: [
            classes([("tcga_luad", "subtype"), ("tcga_brca", "subtype")], "sfr-gsn", reference="tissue=normal")
        ],
        "survival": lambda: [survival(), risk_groups()],
        "limits": lambda: [limits()],
    }
    for part in sys.argv[1:] or parts:
        for table in parts[part]():
            print(table.round(2).to_string(), flush=True)
