from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn import metrics as reference

from markerloom.engine.design.folds import draw_folds
from markerloom.engine.design.strata import Blocks, Strata, relabelled
from markerloom.engine.design.task import Task
from markerloom.engine.outcomes.classes.metrics import call_scores, confusion, macro_auc
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.validation.interval import score_interval
from markerloom.engine.validation.shuffles import ShuffleTest
from markerloom.engine.validation.stability import nogueira_stability
from markerloom.engine.validation.verdict import judge

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def task(simulated_task):
    task, _ = simulated_task(samples=90, genes=60, classes=3, reference=20)
    return replace(task, patients=np.r_[np.arange(90) % 45, np.arange(35, 55)])


def test_folds_keep_patients_whole_and_classes_even(task):
    folds = draw_folds(task, 5, repeats=2)
    for fold in folds:
        assert not set(task.patients[fold.train]) & set(task.patients[fold.test])
        assert np.bincount(task.outcome.labels[fold.test]).tolist() == [6, 6, 6]
    assert sorted(np.concatenate([fold.test for fold in folds[:5]])) == task.labelled.tolist()
    assert folds[0].test.tolist() != folds[5].test.tolist()


def test_a_small_class_lowers_the_number_of_folds(task):
    few = task.subset(np.flatnonzero((task.outcome.labels != 2) | (task.patients < 9)))
    folds = draw_folds(few, 5)
    assert len(folds) == 3
    assert all(2 in few.outcome.labels[fold.test] for fold in folds)


def test_scores_match_scikit_learn():
    labels = RNG.integers(3, size=200)
    probabilities = RNG.dirichlet(np.ones(3), 200).round(1) + np.eye(3)[labels] / 5
    calls = probabilities.argmax(axis=1)
    aucs = [reference.roc_auc_score(labels == label, probabilities[:, label]) for label in range(3)]
    recalls = reference.recall_score(labels, calls, average=None)
    assert macro_auc(labels, probabilities) == pytest.approx(np.mean(aucs))
    assert call_scores(confusion(labels, calls, 3)) == pytest.approx(
        {
            "balanced_accuracy": reference.balanced_accuracy_score(labels, calls),
            "accuracy": reference.accuracy_score(labels, calls),
            "macro_f1": reference.f1_score(labels, calls, average="macro"),
            "precision": reference.precision_score(labels, calls, average="macro"),
            "recall": recalls.mean(),
            "specificity": np.mean([reference.recall_score(labels != c, calls != c) for c in range(3)]),
            "g_mean": np.exp(np.log(recalls).mean()),
            "majority_rate": np.bincount(labels).max() / 200,
        }
    )


def test_stability_matches_its_definition():
    chosen = RNG.random((8, 40)) < np.linspace(0, 0.7, 40)
    share = chosen.mean()
    expected = 1 - chosen.var(axis=0, ddof=1).mean() / (share * (1 - share))
    assert nogueira_stability([np.flatnonzero(row) for row in chosen], 40) == pytest.approx(expected)
    assert nogueira_stability([["a", "b"]] * 3, 40) == 1


def of_sizes(*sizes):
    return Task.build(pd.DataFrame(np.zeros((sum(sizes), 1))), Classes.of(np.arange(len(sizes)).repeat(sizes)), {})


def test_the_interval_has_width_at_a_perfect_score_and_narrows_with_more_patients():
    few, many = (score_interval(of_sizes(size, size), np.ones(5), 5) for size in (20, 500))
    assert few[0] < many[0] < many[1] == 1


def test_the_interval_widens_when_folds_disagree():
    steady = score_interval(of_sizes(100, 100), np.full(5, 0.8), 5)
    erratic = score_interval(of_sizes(100, 100), np.array([0.6, 1, 0.65, 0.95, 0.8]), 5)
    assert erratic[0] < steady[0] < 0.8 < steady[1] < erratic[1]


def test_a_shuffle_moves_a_patients_samples_together(task):
    shuffled = relabelled(replace(task, reference=task.outcome.labels <= 0), next(Strata.whole(task).shuffles(0)))
    assert (shuffled.outcome.labels != task.outcome.labels).any()
    assert shuffled.outcome.labels[:45].tolist() == shuffled.outcome.labels[45:90].tolist()
    assert sorted(shuffled.outcome.labels) == sorted(task.outcome.labels)
    assert shuffled.reference.tolist() == (shuffled.outcome.labels <= 0).tolist()


def test_shuffles_stay_within_their_strata_and_never_repeat(simulated_task):
    task, _ = simulated_task(samples=8, genes=60)
    levels = np.arange(8) // 4
    drawn = list(islice(Strata(("plate",), Blocks.of(task), levels).shuffles(0), 100))
    # Each half can be dealt in six ways, and one of the 36 is the truth.
    assert len(drawn) == len({tuple(task.outcome.labels[donors]) for donors in drawn}) == 35
    assert all((levels[donors] == levels).all() for donors in drawn)


def test_the_auc_within_strata_is_van_elterens_mean_of_mann_whitney_statistics(simulated_task):
    task, _ = simulated_task(samples=50, genes=60)
    levels, scores, is_case = RNG.integers(3, size=50), RNG.random(50).round(1), task.outcome.labels == 1
    parts = [(scores[(levels == level) & is_case], scores[(levels == level) & ~is_case]) for level in range(3)]
    aucs = [mannwhitneyu(a, b).statistic / (len(a) * len(b)) for a, b in parts]
    expected = np.average(aucs, weights=[len(a) * len(b) / (len(a) + len(b) + 1) for a, b in parts])
    found = task.outcome.score_within(levels, np.c_[-scores, scores])
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("observed", "shuffled", "random", "finding"),
    [
        (0.55, [0.6, 0.58], [0.5] * 40, "chance"),
        (0.62, [0.5, 0.45, 0.55], [0.5] * 40, "unclear"),
        (0.62, np.linspace(0.4, 0.6, 19), [0.5] * 40, "real"),
        (0.99, np.linspace(0.45, 0.55, 10), [0.6] * 40, "unclear"),
        (0.9, np.linspace(0.4, 0.6, 19), np.linspace(0.8, 0.95, 40), "generic"),
    ],
)
def test_the_verdict(task, observed, shuffled, random, finding):
    scores = SimpleNamespace(score=observed, score_interval=(observed - 0.1, 1), clinical_score=None, adjusted=None)
    verdict = judge(scores, ShuffleTest(Strata.whole(task), observed, list(shuffled)), list(random))
    assert verdict.finding == finding
    assert ("no better than chance" in verdict.sentence) == (finding == "chance")
