"""How many samples of another kind get no call, and how many of a panel's own kind are refused for it?

Usage: python benchmarks/strangers.py [METHOD ...]
Methods that need a reference group run on the studies that have one.
"""

import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from tasks import load_cohort

from markerloom.engine.design.building import build_task
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.io.source import Source
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.outcomes.words import NO_CALL, TOO_CLOSE
from markerloom.engine.prediction.calls import call_samples
from markerloom.engine.runs.request import Request
from markerloom.engine.validation.cross_validation import fit_fold

LUNG, OTHER_CANCERS = "lung_bhattacharjee", ["squamous", "small cell"]
REST = [*OTHER_CANCERS, "carcinoid"]
NORMAL_LUNG, NORMALS = {"reference": "class=normal"}, {"reference": "tissue=normal"}
# A name, the cohort, the classes that are absent from its file, the request, and the strangers.
STUDIES = [
    ("lung", LUNG, [], {"label": "class", **NORMAL_LUNG}, ["prostate_singh"]),
    ("lung tumour", LUNG, [], {"label": "tumor_vs_normal", **NORMAL_LUNG}, ["prostate_singh"]),
    ("adeno, others dropped", LUNG, [], {"label": "class", "drop": REST, **NORMAL_LUNG}, ["other cancers"]),
    ("adeno, others absent", LUNG, REST, {"label": "class", **NORMAL_LUNG}, ["other cancers"]),
    ("luad subtype", "tcga_luad", [], {"label": "subtype", **NORMALS}, ["normals", "tcga_brca", "tcga_stad_paired"]),
    ("brca subtype", "tcga_brca", [], {"label": "subtype", **NORMALS}, ["normals", "tcga_luad", "tcga_coad_paired"]),
    ("prostate", "prostate_singh", [], {"label": "class"}, [LUNG]),
    ("leukaemia", "leukemia_golub", [], {"label": "class"}, ["dlbcl_shipp", "cns_pomeroy"]),
    ("lymphoma", "dlbcl_shipp", [], {"label": "class"}, ["leukemia_golub", "cns_pomeroy"]),
    ("demo", "demo", [], {"label": "bcrabl_vs_neg_bcell"}, ["prostate_singh", LUNG]),
    ("colon", "tcga_coad_paired", [], {"label": "tissue"}, ["tcga_luad", "tcga_stad_paired"]),
    ("stomach", "tcga_stad_paired", [], {"label": "tissue"}, ["tcga_brca", "tcga_coad_paired"]),
]  # fmt: skip
ALSO_ALONE = ("prostate_singh", "other cancers", "dlbcl_shipp")
cohort_named = cache(load_cohort)


def strangers(name, home):
    if name == "normals":
        return home.expression[home.samples["tissue"] == "normal"], home.genes
    if name == "other cancers":
        return home.expression[home.samples["class"].isin(OTHER_CANCERS)], home.genes
    return cohort_named(name).expression, cohort_named(name).genes


def measure(method, source, absent, options, others):
    home = cohort_named(source)
    kept = ~home.samples[options["label"]].isin(absent)
    cohort = replace(home, expression=home.expression[kept], samples=home.samples[kept], repairs=[])
    request = Request(source=Source(expression=source), **options)
    task = build_task(
        cohort, request if METHODS[method].needs_reference else request.model_copy(update={"reference": None})
    )
    recipe, reasons = Recipe(method, 10, scale=cohort.scale), []
    for fold in draw_folds(task, 5):
        reasons += list(
            call_samples(fit_fold(task, fold, recipe).panel, task.frame(fold.test), cohort.genes).table["reason"]
        )
    yield "its own kind, as unsuitable", np.mean([reason not in ("", TOO_CLOSE) for reason in reasons])
    panel = fit_panel(task, recipe).panel
    for name in others:
        x, symbols = strangers(name, home)
        yield name, (call_samples(panel, x, symbols).table["call"] == NO_CALL).mean()
        if name in ALSO_ALONE:
            alone = [call_samples(panel, x.iloc[[row]], symbols).table["call"].item() for row in range(len(x))]
            yield f"{name}, one at a time", np.mean(np.array(alone) == NO_CALL)


if __name__ == "__main__":
    refused = {
        method: {
            (name, samples): share
            for name, source, absent, options, others in STUDIES
            if "reference" in options or not METHODS[method].needs_reference
            for samples, share in measure(method, source, absent, options, others)
        }
        for method in sys.argv[1:] or METHODS
    }
    print(pd.DataFrame(refused).sort_index(level=0, sort_remaining=False).round(3).to_string())
