"""One survival fit beside scikit-survival's Cox lasso path. Usage: python benchmarks/survival_speed.py PYTHON

PYTHON is that of an environment with scikit-survival, which cannot be installed beside our scikit-learn.
"""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from tasks import load_follow_up
from timing import medians, timed

from markerloom.engine import PanelSurvival

# It answers each line with the seconds of one fit, so that the two can take turns.
PEER = """
import sys, time, warnings
import numpy as np
from sksurv.linear_model import CoxnetSurvivalAnalysis
warnings.simplefilter("ignore")
x, y = np.load(sys.argv[1]).values()
for _ in sys.stdin:
    start = time.perf_counter()
    CoxnetSurvivalAnalysis(l1_ratio=1, n_alphas=int(sys.argv[2]), alpha_min_ratio=float(sys.argv[3])).fit(x, y)
    print(time.perf_counter() - start, flush=True)
"""
# The library's default path, and a short one that still reaches a small panel.
PATHS = {"default path": (100, 0.01), "short path": (30, 0.3)}


def ask(peer):
    print(file=peer.stdin, flush=True)
    return float(peer.stdout.readline())


def compare(python, name, file):
    cohort, known = load_follow_up(name)
    x = cohort.expression.loc[known.index]
    y = np.rec.fromarrays([known["event"] == 1, known["time"]], names="event,time")
    np.savez(file, ((x - x.mean()) / x.std()).fillna(0).to_numpy(float), y)
    ours = partial(timed, lambda: PanelSurvival(size=10, genes=cohort.genes).fit(x, y))
    for title, settings in PATHS.items():
        command = [python, "-c", PEER, file, *map(str, settings)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
            mine, theirs = medians(ours, partial(ask, peer), rounds=5)
        print(f"{name}: {mine:.3f} s; {title}: {theirs:.3f} s; ratio {theirs / mine:.1f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in ("tcga_luad", "tcga_brca", "breast_vijver", "dlbcl_lenz_chop", "mcl_rosenwald"):
            compare(sys.argv[1], name, f"{folder}/cohort.npz")
