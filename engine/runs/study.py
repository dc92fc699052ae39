"""A request made ready to compute: its task, folds and recipe, all checked before the first fit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError, joined, quoted
from markerloom.engine.core.limits import check_memory, memory_errors
from markerloom.engine.core.parallel import Cluster, Pool, Workers
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.design.annotations import suggested_reference
from markerloom.engine.design.building import build_task, clinical_table, only_outcome
from markerloom.engine.design.confounders import find_confounders
from markerloom.engine.design.folds import Fold, validation_folds
from markerloom.engine.design.strata import Strata
from markerloom.engine.design.task import Task
from markerloom.engine.explain.survival import follow_up_of, suggested_follow_up
from markerloom.engine.io.gene_lists import library_files, read_gene_list, read_libraries
from markerloom.engine.io.network import read_network
from markerloom.engine.io.reader import checksum
from markerloom.engine.io.source import Source
from markerloom.engine.knowledge.layers import Layers, bundled_layers
from markerloom.engine.knowledge.paths import DEMO, DEMO_LABEL
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import Method, find_method
from markerloom.engine.outcomes.continuous import Continuous, is_continuous
from markerloom.engine.preparation.alignment import Alignment
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.runs.folder import awaits_verdict
from markerloom.engine.runs.journal import Journal, journal_for
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.summary import CohortNote, Provenance, Studies

PACKAGES = ("markerloom", "numpy", "pandas", "scipy", "scikit-learn", "torch", "torch-geometric", "gseapy")
# A fit holds its training part, a prepared copy and a standardised one.
_COPIES_FOR_A_FIT = 4

type Reader = Callable[[Source], Cohort]


@dataclass(frozen=True)
class Study:
    """`has_results` is true where an earlier attempt wrote the run's folder, and only the verdict is left."""

    provenance: Provenance
    task: Task
    confounders: list[Strata]
    clinical: pd.DataFrame | None
    follow_up: pd.DataFrame | None
    recipe: Recipe
    folds: list[Fold]
    workers: Pool
    has_results: bool

    @property
    def folds_in_a_repeat(self) -> int:
        return sum(fold.repeat == 0 for fold in self.folds)

    @property
    def request(self) -> Request:
        return self.provenance.request


@contextmanager
def open_study(request: Request, methods: Sequence[str], out: Path, read: Reader) -> Iterator[Study]:
    """Claim `out`. If the block does not finish, the next study of the same request and files reuses its fits."""
    with memory_errors("the run"), ExitStack() as stack:
        cohort = read(request.source)
        if not (request.label or request.time or request.event):
            label = DEMO_LABEL if request.source.expression == DEMO else only_outcome(cohort)
            request = request.model_copy(update={"label": label})
        check_memory((_COPIES_FOR_A_FIT + 1) * 4 * cohort.expression.size, f"a run on {cohort.name}")
        task = build_task(cohort, request)
        _check_censoring(cohort, task, request)
        confounders = find_confounders(cohort, task, request)
        folds = validation_folds(task, request.folds, request.repeats, request.seed)
        for method in methods:
            _check_reference(cohort, task, folds, request, find_method(method))
        recipe = _recipe(request, task, cohort)
        clinical = clinical_table(cohort, task, request)
        survival = follow_up_of(task.outcome, cohort.samples.loc[task.samples], request)
        provenance = Provenance(
            outcome=task.outcome.kind,
            cohort=_describe(cohort, task, request, confounders),
            request=request,
            device="CPU",
            created=datetime.now(UTC),
            versions={package: version(package) for package in PACKAGES},
        )
        # The task has its own copy of the values.
        del cohort
        has_results = awaits_verdict(out, provenance.identity)
        fits = stack.enter_context(journal_for(out, f"{provenance.identity}-{crc32(' '.join(methods).encode()):x}"))

        uses_torch = any(find_method(method).uses_torch for method in methods)
        pool: Pool = Workers.available(task.values.nbytes, uses_torch, request.workers, fits.with_name("shared"))
        if request.scheduler:
            pool = stack.enter_context(closing(Cluster(request.scheduler, [task, recipe])))
        if uses_torch:
            # Asked of a worker, so that this process need not hold torch as well.
            with pool.run([partial(_torch_device, request.device)]) as answers:
                (provenance.device,) = answers
        yield Study(provenance, task, confounders, clinical, survival, recipe, folds, Journal(fits, pool), has_results)


def _check_censoring(cohort: Cohort, task: Task, request: Request) -> None:
    """Refuse follow-up as a plain number, since a censored patient's time is not that of the event."""
    if not isinstance(task.outcome, Continuous):
        return
    (label,) = request.outcome_sources(cohort.samples)
    others = [name for name in cohort.samples if name == label.name or not is_continuous(cohort.samples[name])]
    if (found := suggested_follow_up(cohort.samples[others])) and found[0] == label.name:
        raise InputError(
            f"'{label.name}' is a time of follow-up, which for some patients ends without the event. "
            f"Take it as survival, with --time {found[0]} --event {found[1]}."
        )


def _check_reference(cohort: Cohort, task: Task, folds: Sequence[Fold], request: Request, method: Method) -> None:
    """Refuse before any fit if some fold would lack the reference that the method needs."""
    advice = "Choose a larger reference group, or more folds."
    if request.reference is None:
        suggested = suggested_reference(cohort.samples)
        advice = (
            f"This cohort suggests --reference {suggested}." if suggested else "Name it with --reference COLUMN=VALUE."
        )
    method.check_reference(min(task.reference[fold.train].sum() for fold in folds), advice)


def _recipe(request: Request, task: Task, cohort: Cohort) -> Recipe:
    return Recipe(
        method=request.method,
        size=request.size,
        settings=request.settings,
        seed=request.seed,
        device=request.device,
        own_layers={**bundled_layers(), **_own_layers(Path(request.network), task)} if request.network else None,
        gene_sets=read_libraries(request.gene_sets),
        scale=cohort.scale,
        include=_forced_genes(request, task),
        exclude=task.find_genes(request.exclude),
        candidates=_candidates(request, task, cohort),
    )


def _own_layers(file: Path, task: Task) -> Layers:
    layers, names = read_network(file), pd.unique(task.names)
    if not any(len(layer.among(names).weights) for layer in layers.values()):
        examples = quoted(next(iter(layers.values())).genes, 3)
        raise InputError(f"No link of {file.name} joins two genes that the cohort measures. Its genes are {examples}.")
    return layers


def _forced_genes(request: Request, task: Task) -> tuple[str, ...]:
    forced = task.find_genes(request.include)
    if forced and (unusable := sorted(set(forced) - set(TrainingData.prepare(task).names))):
        raise InputError(f"{quoted(unusable)} cannot be forced in, having one value or too many gaps in these samples.")
    return forced


def _candidates(request: Request, task: Task, cohort: Cohort) -> tuple[str, ...]:
    if request.candidates is None:
        return ()
    found, absent = task.look_up(read_gene_list(Path(request.candidates)))
    if not found:
        raise InputError(f"The cohort measures none of the candidate genes, such as {quoted(absent, 3)}.")
    if absent:
        cohort.repairs.append(f"The cohort does not measure {len(absent):,} of the candidates: {quoted(absent, 50)}.")
    return found


def _torch_device(requested: str) -> str:
    from markerloom.engine.nn.device import describe_device

    return describe_device(requested)


def _studies(task: Task, column: str) -> Studies:
    sizes = pd.Series(np.asarray(task.studies)[task.labelled]).value_counts().sort_index()
    return Studies(column=column, sizes=sizes.to_dict(), anchor=str(Alignment.of(task).anchor))


def _describe(cohort: Cohort, task: Task, request: Request, confounders: Sequence[Strata]) -> CohortNote:
    files = {"network": request.network, "candidates": request.candidates} | library_files(request.gene_sets)
    # A held-out study is scored within itself, so the differences between studies cannot raise the score.
    factors = [name for strata in confounders for name in strata.associated if name != f"'{task.study_column}'"]
    groups = task.outcome.groups
    return CohortNote(
        name=cohort.name,
        class_sizes=dict(zip(groups.names, np.bincount(groups.labels[task.labelled]).tolist(), strict=True)),
        outcomes=task.outcome.described(),
        patients=len(np.unique(task.patients[task.labelled])),
        features=len(task.columns),
        scale=cohort.scale,
        repairs=cohort.repairs,
        warnings=[f"The outcome goes with {joined(factors)}, so the scores may be too high."] if factors else [],
        studies=None if task.study_column is None else _studies(task, task.study_column),
        checksums=request.source.checksums() | {role: checksum(Path(file)) for role, file in files.items() if file},
    )
