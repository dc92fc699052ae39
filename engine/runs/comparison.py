"""Several methods on the same folds, beside random genes, clinical columns and shuffled networks."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats
from markerloom.engine.design.folds import Fold
from markerloom.engine.design.task import Task
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.io.source import Source
from markerloom.engine.methods.base import DEFAULT_SIZE, Recipe
from markerloom.engine.methods.registry import find_method
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.runs.folder import write_comparison
from markerloom.engine.runs.progress import READING, VALIDATING, Progress, Tracker
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.study import Reader, Study, open_study
from markerloom.engine.runs.summary import ComparisonSummary
from markerloom.engine.validation import baselines, curves
from markerloom.engine.validation.cross_validation import (
    FoldResult,
    clinical_alone,
    device_used,
    fit_fold,
    score_fold,
    summarise,
)
from markerloom.engine.validation.interval import difference_interval, score_interval
from markerloom.engine.validation.verdict import reason_to_withhold

SHUFFLED = " on a shuffled network"


@dataclass(frozen=True)
class Contender:
    """`genes` are those of the final panel; `sizes` and `seconds` have an entry for each fold."""

    name: str
    results: Sequence[FoldResult]
    sizes: Sequence[pd.DataFrame]
    seconds: Sequence[float]
    panel: list[str]
    genes: set[str]


def compare(
    request: Request,
    methods: Sequence[str],
    out: Path,
    listener: Callable[[Progress], None],
    read: Reader = Source.read,
) -> ComparisonSummary:
    tracker = Tracker(listener)
    tracker.report(READING)
    with open_study(request.model_copy(update={"permutations": 0}), methods, out, read) as study:
        tracker.device = study.provenance.device
        contenders = _run(study, _recipes(study, methods), tracker)
        summary, tables = _summarise(study, methods, contenders)
        write_comparison(out, summary, tables)
    return summary


def _summarise(
    study: Study, methods: Sequence[str], contenders: Sequence[Contender]
) -> tuple[ComparisonSummary, dict[str, pd.DataFrame]]:
    request, results = study.request, [result for contender in contenders for result in contender.results]
    task, folds = study.task, study.folds
    by_fold = {contender.name: np.array([result.score for result in contender.results]) for contender in contenders}
    size = request.size or DEFAULT_SIZE
    by_fold[f"{size} random genes"] = baselines.random_panel_scores(task, folds, size, request.seed).mean(axis=1)
    if clinical := clinical_alone(contenders[0].results):
        by_fold["Adjusted columns alone"] = np.array([result.score for result in clinical])
    if study.clinical is not None:
        by_fold["Clinical columns"] = baselines.clinical_scores(task, folds, study.clinical)
    folds_each = study.folds_in_a_repeat
    tables = {
        "scores": _score_table(task, contenders, by_fold, folds_each),
        "differences": _difference_table(by_fold, folds_each),
        "sizes": pd.concat(
            curves.mean_size_scores(c.sizes).assign(method=c.name) for c in contenders if c.name in methods
        ),
        "overlap": _overlap_table([contender for contender in contenders if contender.name in methods]),
    }
    study.provenance.device = device_used(study.provenance.device, results)
    best = next(c for name in tables["scores"]["method"] for c in contenders if c.name == name and name in methods)
    doubt = reason_to_withhold(
        summarise(task, best.results, study.confounders), None, request.picked_genes, task.outcome.chance
    )
    summary = ComparisonSummary(
        methods=list(methods),
        sentence=_conclusion(task.outcome, tables["scores"], tables["differences"], doubt),
        **vars(study.provenance),
    )
    return summary, tables


def _recipes(study: Study, methods: Sequence[str]) -> dict[str, Recipe]:
    recipes, rng = {}, np.random.default_rng(study.request.seed)
    for name in methods:
        recipes[name] = replace(study.recipe, method=name, settings={}, profile=False)
        if find_method(name).uses_network:
            layers = {title: layer.shuffled(study.task.names, rng) for title, layer in study.recipe.layers.items()}
            recipes[name + SHUFFLED] = replace(recipes[name], own_layers=layers)
    return recipes


def _run(study: Study, recipes: dict[str, Recipe], tracker: Tracker) -> list[Contender]:
    calls: list[partial[Any]] = []
    for recipe in recipes.values():
        calls += [
            *(partial(_fold, study.task, fold, recipe) for fold in study.folds),
            partial(_final, study.task, recipe),
        ]
    tracker.expected, contenders = len(calls), []
    with study.workers.run(calls) as fits:
        for name in recipes:
            finished = []
            for index in range(len(study.folds) + 1):
                tracker.report(VALIDATING, f"{name}: {index} of {len(study.folds)} folds")
                finished.append(next(fits))
                tracker.finished_fit()
            *folds, (panel, genes) = finished
            results, sizes, seconds = zip(*folds, strict=True)
            contenders.append(Contender(name, results, sizes, seconds, panel, set(genes)))
    return contenders


def _fold(task: Task, fold: Fold, recipe: Recipe) -> tuple[FoldResult, pd.DataFrame, float]:
    start = time.perf_counter()
    fit = fit_fold(task, fold, recipe)
    seconds = time.perf_counter() - start
    return score_fold(task, fold, fit), curves.size_scores(task, fold, fit, with_rivals=False), seconds


def _final(task: Task, recipe: Recipe) -> tuple[list[str], list[str]]:
    panel = fit_panel(task, recipe).panel
    return panel.names, panel.gene_names


def _score_table(task: Task, contenders: Sequence[Contender], by_fold: dict[str, Floats], folds: int) -> pd.DataFrame:
    rows = {
        name: {"kind": "baseline", task.outcome.words.key: np.nanmean(scores)}
        | dict(zip(("low", "high"), score_interval(task, scores, folds), strict=True))
        for name, scores in by_fold.items()
    }
    for contender in contenders:
        rows[contender.name] |= summarise(task, contender.results).model_dump(
            include={"balanced_accuracy", "stability"}
        )
        rows[contender.name] |= {
            "kind": "shuffled" if contender.name.endswith(SHUFFLED) else "method",
            "genes": len(contender.genes),
            "seconds": np.median(contender.seconds),
            "panel": ", ".join(contender.panel),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method").reset_index()
    return table.sort_values(task.outcome.words.key, ascending=False, kind="stable")


def _difference_table(by_fold: dict[str, Floats], folds: int) -> pd.DataFrame:
    rows = [
        (a, b, np.nanmean(by_fold[a] - by_fold[b]), *difference_interval(by_fold[a] - by_fold[b], folds))
        for a, b in permutations(by_fold, 2)
    ]
    return pd.DataFrame(rows, columns=["method", "against", "difference", "low", "high"])


def _overlap_table(contenders: Sequence[Contender]) -> pd.DataFrame:
    rows = [(a.name, b.name, len(a.genes & b.genes)) for a, b in product(contenders, repeat=2)]
    return pd.DataFrame(rows, columns=["method", "against", "shared_genes"])


def _conclusion(outcome: Outcome, scores: pd.DataFrame, differences: pd.DataFrame, doubt: str) -> str:
    methods = scores[scores["kind"] == "method"]
    best, lows = methods.iloc[0], differences.set_index(["method", "against"])["low"]
    level = [name for name in methods["method"][1:] if lows[best["method"], name] <= 0]
    sentence = f"{best['method']} scored highest, with {outcome.words.scored(best[outcome.words.key])}"
    if best["low"] <= outcome.chance:
        sentence += ", but its interval reaches down to chance, so no method has shown that it works"
    elif doubt:
        sentence += f", but {doubt}"
    elif level:
        sentence += f", but these folds cannot tell it from {', '.join(level)}"
    elif len(methods) > 1:
        sentence += ", clearly ahead of the others"
    for name in methods["method"]:
        if (name, name + SHUFFLED) in lows:
            helped = "helped" if lows[name, name + SHUFFLED] > 0 else "did not clearly help"
            sentence += f". The prior network {helped} {name}"
    return sentence + "."
