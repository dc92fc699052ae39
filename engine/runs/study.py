"""A request made ready to compute: its task, folds and recipe, all checked before the first fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.cohort import Cohort
from markerloom.engine.explain.survival import follow_up
from markerloom.engine.io.gene_lists import read_gene_list, read_gene_sets
from markerloom.engine.io.network import read_network
from markerloom.engine.io.reader import checksum
from markerloom.engine.knowledge.layers import bundled_layers
from markerloom.engine.knowledge.paths import DEMO, DEMO_LABEL
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import find_method
from markerloom.engine.outcome import build_task, check_reference, clinical_table, only_outcome
from markerloom.engine.parallel import Cluster, Pool, Workers
from markerloom.engine.runs.cohorts import read_source
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.summary import CohortNote
from markerloom.engine.task import Task
from markerloom.engine.validation.folds import Fold, draw_folds

PACKAGES = ("markerloom", "numpy", "pandas", "scipy", "scikit-learn", "torch", "torch-geometric", "gseapy")


@dataclass(frozen=True)
class Study:
    request: Request
    cohort: CohortNote
    task: Task
    clinical: pd.DataFrame | None
    follow_up: pd.DataFrame | None
    recipe: Recipe
    folds: list[Fold]
    workers: Pool

    @classmethod
    def prepare(cls, request: Request, methods: Sequence[str]) -> "Study":
        cohort = read_source(request.source)
        label = request.label or (DEMO_LABEL if request.source.expression == DEMO else only_outcome(cohort))
        request = request.model_copy(update={"label": label})
        task = build_task(cohort, request)
        if request.candidates:
            task = task.among(read_gene_list(Path(request.candidates)))
        folds = draw_folds(task, request.folds, request.repeats, request.seed)
        for method in methods:
            check_reference(cohort, task, folds, request, find_method(method))
        recipe = Recipe(
            method=request.method,
            size=request.size,
            settings=request.settings,
            seed=request.seed,
            device=request.device,
            own_layers={**bundled_layers(), **read_network(Path(request.network))} if request.network else None,
            gene_sets={Path(file).name.partition(".")[0]: read_gene_sets(Path(file)) for file in request.gene_sets},
            scale=cohort.scale,
            include=task.find_genes(request.include),
            exclude=task.find_genes(request.exclude),
        )
        uses_torch = any(find_method(method).uses_torch for method in methods)
        clinical, note = clinical_table(cohort, task, request), _describe(cohort, task, request)
        workers: Pool = Workers.available(task.values.nbytes, uses_torch, request.workers)
        if request.scheduler:
            workers = Cluster(request.scheduler, [task, recipe], uses_torch)
        return cls(
            request,
            note,
            task,
            clinical,
            follow_up(cohort.samples),
            recipe,
            folds,
            workers,
        )

    def __enter__(self) -> "Study":
        return self

    def __exit__(self, *error: object) -> None:
        self.workers.close()

    def describe_device(self) -> str:
        if not self.workers.processes:
            return "CPU"
        # Asked of a worker, so that this process need not hold torch as well.
        with self.workers.run([partial(_torch_device, self.request.device)]) as answers:
            (description,) = answers
        return description


def package_versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}


def _torch_device(requested: str) -> str:
    from markerloom.engine.nn.device import describe_device

    return describe_device(requested)


def _describe(cohort: Cohort, task: Task, request: Request) -> CohortNote:
    files = {"network": request.network, "candidates": request.candidates} | {
        Path(f).name: f for f in request.gene_sets
    }
    return CohortNote(
        name=cohort.name,
        class_sizes=dict(zip(task.classes, np.bincount(task.labels[task.labelled]).tolist(), strict=True)),
        patients=len(np.unique(task.patients[task.labelled])),
        features=len(task.columns),
        scale=cohort.scale,
        repairs=cohort.repairs,
        checksums=request.source.checksums() | {role: checksum(Path(file)) for role, file in files.items() if file},
    )
