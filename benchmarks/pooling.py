"""Is a panel from two pooled breast cohorts as good on the third as the panels from each alone?

Usage: python benchmarks/pooling.py
Each figure is the AUC for oestrogen receptor status of ten genes, on a cohort that had no part in choosing them. The
panel is recalibrated there without labels, so that stand-ins replace the genes that are missing.
"""

from dataclasses import replace

import pandas as pd
from journeys import fit_ten, labelled, panel_of, shares

from markerloom.engine.data.combining import combine_cohorts
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.prediction.calls import call_samples
from markerloom.engine.prediction.recalibration import recalibrate

COHORTS = ["tcga_brca", "breast_bild", "breast_sorlie"]


def carried(panel, cohort):
    predictions = call_samples(recalibrate(panel, cohort), cohort.expression, cohort.genes).predictions
    called, wrong, _ = shares(panel, cohort, cohort)
    return {"AUC": Classes.of(cohort.samples["truth"]).score(predictions), "called": called, "wrong": wrong}


def pooling():
    rows = {}
    for third in COHORTS:
        two = [name for name in COHORTS if name != third]
        both = combine_cohorts([replace(labelled(name), name=name) for name in two])
        alone = pd.DataFrame([carried(panel_of(name), labelled(third)) for name in two])
        rows[third, "mean of each alone"] = alone.mean().to_dict()
        rows[third, "pooled"] = carried(fit_ten(both, label="truth", batch=["study"]), labelled(third))
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    print(pooling().round(3).to_string())
