"""The scoreboard's fourteen tasks, read from the shared data folder."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

from markerloom.engine import read_cohort, simulate_cohort
from markerloom.engine.data.stages import group_stages
from markerloom.engine.design.task import Task
from markerloom.engine.outcomes.classes.outcome import Classes

DATA = Path(os.environ.get("MARKERLOOM_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))

TASKS = {
    "leukemia": ("leukemia_golub", "class"),
    "colon": ("colon_alon", "class"),
    "prostate": ("prostate_singh", "class"),
    "dlbcl": ("dlbcl_shipp", "class"),
    "cns": ("cns_pomeroy", "class"),
    "lung": ("lung_bhattacharjee", "class"),
    "lymphoma": ("lymphoma_alizadeh", "dlbcl_subtype"),
    "all2": ("demo", "ALL2_relapse"),
    "all3": ("demo", "ALL3_mdr"),
    "all4": ("demo", "ALL4_t9_22"),
    "luad_subtype": ("tcga_luad", "subtype"),
    "luad_stage": ("tcga_luad", "stage"),
    "brca_subtype": ("tcga_brca", "subtype"),
    "brca_stage": ("tcga_brca", "stage"),
}
# Strong signal and several classes. Classes of under eight samples are left out.
MULTICLASS = {
    "lung": TASKS["lung"],
    "luad_subtype": TASKS["luad_subtype"],
    "brca_subtype": TASKS["brca_subtype"],
    "bladder": ("bladder_dyrskjot", "outcome"),
    "lymphoma_type": ("lymphoma_alizadeh", "class"),
    "all_molecular": ("demo", "molecular_subtype"),
    "simulated_3": (3, "class"),
    "simulated_5": (5, "class"),
}
SURVIVAL = (
    *("tcga_luad", "tcga_brca", "breast_bild", "breast_sorlie", "breast_vijver"),
    *("dlbcl_rosenwald", "mcl_rosenwald", "dlbcl_lenz_chop", "dlbcl_lenz_rchop"),
)
PLATFORMS = {"leukemia_golub": "Hu6800", "dlbcl_shipp": "Hu6800", "cns_pomeroy": "Hu6800", "colon_alon": "Hum6000_Alon"}
RAW = {"leukemia_golub", "colon_alon", "prostate_singh", "dlbcl_shipp", "cns_pomeroy", "lung_bhattacharjee"}


def load_cohort(name):
    if isinstance(name, int):
        return simulate_cohort(
            samples=40 * name, genes=5000, classes=name, marker_modules=6, effect=1.6, seed=name
        ).cohort
    if name == "demo":
        return read_cohort("demo")
    folder = DATA / ("studies" if (DATA / "studies" / name).exists() else "cohorts") / name
    if not folder.exists():
        sys.exit(f"Skipped: {folder} is absent. Set MARKERLOOM_TEST_DATA to the folder that holds cohorts/.")
    platform = DATA / "platforms" / f"{PLATFORMS[name]}.tsv" if name in PLATFORMS else None
    scale = "intensities" if name in RAW else None
    cohort = read_cohort(folder / "expression.tsv.gz", folder / "samples.tsv", platform, scale=scale)
    if name == "tcga_brca":
        cohort.samples["er"] = pd.read_csv(folder / "receptors.tsv", sep="\t", index_col=0)["er"]
    return cohort


def load_task(name, with_reference=False):
    """The task's samples in file order, with normal tissue as reference if asked."""
    cohort_name, column = (TASKS | MULTICLASS)[name]
    cohort = load_cohort(cohort_name)
    labels = cohort.samples[column]
    if name not in TASKS:
        labels = labels.where(labels.map(labels.value_counts()) >= 8)
    if column == "stage":
        labels = group_stages(labels, "early-late")
    if not with_reference:
        return Task.build(cohort.expression, Classes.of(labels), cohort.genes)
    normal = (cohort.samples["tissue"] == "normal").to_numpy()
    return Task.build(cohort.expression, Classes.of(labels), cohort.genes, cohort.samples["patient"], normal)


def load_follow_up(name):
    """A survival task's cohort, and the `time` and `event` of its tumours, one to a patient, in file order."""
    cohort = load_cohort(name)
    samples = cohort.samples
    if "tissue" in samples:
        samples = samples[samples["tissue"] == "tumor"].drop_duplicates("patient")
    known = samples.filter(regex="^os_").astype(float).rename(columns=lambda c: "event" if c == "os_event" else "time")
    return cohort, known.dropna().query("time > 0")


def scoreboard_folds(task, seed=0, repeats=3):
    """The published folds. Reference samples join the training part unless their patient is held out."""
    labelled = task.labelled
    splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=seed)
    for train, test in splitter.split(labelled, task.outcome.labels[labelled]):
        reference = np.flatnonzero((task.outcome.labels < 0) & ~np.isin(task.patients, task.patients[labelled[test]]))
        yield np.r_[labelled[train], reference], labelled[test]
