"""Speed beside the peers, and peak memory. Usage: python benchmarks/speed.py [NAME...]"""

import sys

from mrmr import mrmr_classif
from timing import report_ratio, report_run

from markerloom.engine import PanelClassifier, read_cohort


def supernode():
    cohort = read_cohort("demo")
    y = cohort.samples["bcrabl_vs_neg_bcell"].dropna()
    x = cohort.expression.loc[y.index]
    report_ratio(
        "One supernode fit on the demo",
        lambda: PanelClassifier("supernode", 10, cohort.genes).fit(x, y),
        "mrmr-selection",
        lambda: mrmr_classif(x, y, K=10, show_progress=False),
    )


def demo_run():
    report_run("The demo's validated supernode run", "demo", "--method", "supernode", "--size", 10)


BENCHMARKS = {benchmark.__name__: benchmark for benchmark in [supernode, demo_run]}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
