"""In a copy of the source, a new module and its registration take another kind of outcome to a verdict."""

import json
import shutil
import subprocess
import sys

import numpy as np

from markerloom.engine import simulate_cohort

MODULE = """
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.outcomes.final_model import FinalModel


@dataclass(frozen=True)
class Grades(Outcome):
    grades: np.ndarray

    kind, by_sample, chance, worst = "grades", ("grades",), 0, -1

    @classmethod
    def read(cls, samples, design, notes):
        return cls(samples[design.label].astype(float).to_numpy()) if "grade" in design.label else None

    @property
    def codes(self):
        return pd.factorize(self.grades, sort=True)[0]

    @property
    def targets(self):
        return ((self.grades - self.grades.mean()) / self.grades.std())[:, None]

    def fit(self, values):
        def solve(x):
            return np.linalg.solve(x.T @ x + 10 * np.eye(x.shape[1]), x.T @ self.targets).T, np.zeros(1)

        return FinalModel.fit(values, solve, kind=self.kind)

    def score(self, predictions):
        return kendalltau(self.grades, predictions[:, 0]).statistic

    @staticmethod
    def variance(score, sizes):
        return 0.437 * (1 - np.square(score)) ** 2 / max(sizes[0] - 4, 1)
"""
ENTRY = """
from markerloom.engine.outcomes.grades import Grades

OUTCOMES = {Grades.kind: Grades} | OUTCOMES
"""
USE = """
import sys

from markerloom.engine import read_cohort
from markerloom.engine.core.parallel import Workers
from markerloom.engine.data.design import Design
from markerloom.engine.design.building import build_task
from markerloom.engine.design.confounders import find_confounders
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.design.strata import Strata
from markerloom.engine.methods.base import Recipe
from markerloom.engine.validation.baselines import random_panel_scores
from markerloom.engine.validation.cross_validation import summarise, validate_fold
from markerloom.engine.validation.shuffles import shuffle_test
from markerloom.engine.validation.verdict import judge

cohort, recipe = read_cohort(*sys.argv[1:]), Recipe("lasso", 5)
for design in (Design(label="grade"), Design(label="random_grade"), Design(label="grade", batch=["room"])):
    task = build_task(cohort, design)
    folds, confounders = draw_folds(task, 3), find_confounders(cohort, task, design)
    scores = summarise(task, [validate_fold(task, fold, recipe) for fold in folds], confounders)
    strata, score = (confounders[0], scores.within_strata[0]) if confounders else (Strata.whole(task), scores)
    test = shuffle_test(task, recipe, strata, score, 3, 19, Workers())
    print(judge(scores, test, random_panel_scores(task, folds, 5, 0).mean(axis=0).tolist()).model_dump_json())
"""


def test_one_module_and_the_registry_are_enough(root, write_cohort, tmp_path):
    copy = shutil.copytree(root, tmp_path / "markerloom", ignore=shutil.ignore_patterns(".*", "tests", "docs"))
    (copy / "engine/outcomes/grades.py").write_text(MODULE)
    with (copy / "engine/outcomes/registry.py").open("a") as registry:
        registry.write(ENTRY)
    simulation, rng = simulate_cohort(samples=90, genes=400), np.random.default_rng(0)
    cohort = simulation.cohort
    cohort.samples["grade"] = cohort.expression[simulation.markers[:3]].sum(axis="columns").rank() // 10
    cohort.samples["random_grade"] = rng.permutation(cohort.samples["grade"])
    cohort.samples["room"] = rng.choice(["east", "west"], 90)
    expression, samples = write_cohort(cohort, tmp_path)
    shown = subprocess.check_output([sys.executable, "-c", USE, expression, samples], cwd=tmp_path, text=True)

    verdicts = [json.loads(line) for line in shown.splitlines()]
    assert [verdict["finding"] for verdict in verdicts] == ["real", "chance", "real"]
    assert "on shuffled outcomes" in verdicts[0]["sentence"]
    assert verdicts[2]["within"] == ["'room'"]
