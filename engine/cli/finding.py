"""The commands that find and compare panels."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from markerloom.engine.cli.common import clear_errors, commands, progress_bar, read_as
from markerloom.engine.cli.options import (
    Patient,
    assignments,
    listed,
    option,
    with_request_options,
    with_source_options,
)
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.decisions import TITLES, Decision, option_of
from markerloom.engine.io.source import Source
from markerloom.engine.methods.registry import DEFAULT_METHOD, METHODS, find_method
from markerloom.engine.runs.describe import adjustment_sentence
from markerloom.engine.runs.folder import Comparison, Run
from markerloom.engine.runs.progress import Progress
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.summary import Summary
from markerloom.engine.workspace.cohorts import read_source
from markerloom.engine.workspace.review import patient_decision, review_source

Destination = Annotated[Path, option("A new folder for the result.", "DIR")]


# The commands import their pipelines when called, so that help and the dashboard start without scikit-learn.
@commands.command()
@clear_errors()
@with_source_options
@with_request_options
def run(
    out: Destination,
    source: Source,
    method: Annotated[str, option(f"One of: {', '.join(METHODS)}.", "NAME")] = DEFAULT_METHOD,
    setting: Annotated[list[str] | None, option("A setting from 'markerloom methods'.", "NAME=VALUE")] = None,
    include: Annotated[list[str] | None, option("Genes to force into the panel.", "GENE,GENE")] = None,
    permutations: Annotated[
        int | None, option("Label shuffles for the verdict: 0 skips it; by default, 19 or 39.", "N")
    ] = None,
    *,
    fields: dict[str, Any],
) -> None:
    """Select a panel, validate it and write a run folder."""
    from markerloom.engine.runs.pipeline import execute

    settings = assignments(setting, "--setting")
    request = Request.checked(
        **fields, source=source, method=method, settings=settings, include=listed(include), permutations=permutations
    )
    with _resumable() as listener, _reader(request.patient) as read:
        summary = execute(request, out.resolve(), listener, read)
    typer.echo(f"{_digest(summary, out)}\nSaved in {out}")


@commands.command()
@clear_errors()
@with_source_options
@with_request_options
def compare(
    out: Destination,
    source: Source,
    method: Annotated[
        list[str] | None,
        typer.Option("--methods", "--method", metavar="NAME,NAME", help="By default, all that can run on the cohort."),
    ] = None,
    *,
    fields: dict[str, Any],
) -> None:
    """Validate several methods on the same folds."""
    from markerloom.engine.runs import comparison

    runnable = [name for name, entry in METHODS.items() if fields["reference"] or not entry.needs_reference]
    chosen = [find_method(name).name for name in listed(method)] or runnable
    with _resumable() as listener, _reader(fields["patient"]) as read:
        summary = comparison.compare(Request.checked(**fields, source=source), chosen, out.resolve(), listener, read)
    scores = Comparison(out).table("scores")[["method", summary.words.key, "low", "high", "stability", "seconds"]]
    table = scores.to_string(index=False, float_format="%.3f", na_rep="")
    typer.echo("\n".join([table, summary.sentence, *summary.cohort.warnings, f"Saved in {out}"]))


@commands.command()
@clear_errors()
@with_source_options
def review(source: Source, patient: Patient = None) -> None:
    """Show how a cohort's files are read, and what else could be chosen."""
    found = review_source(source, patient)
    if found.problem:
        raise InputError(found.problem)
    lines = [
        f"{found.size}. The first values, as the file has them:",
        found.preview.to_string(float_format="{:.6g}".format),
        "",
    ]
    for name, decision in found.decisions.items():
        others = [each for each in decision.options if each != decision.value]
        lines.append(
            f"{TITLES[name]}: {decision.value or 'none found'}"
            + f"  (or {option_of(name)} {quoted(others, 6)})" * bool(others)
        )
    typer.echo("\n".join([*lines, *(f"Note: {repair}" for repair in found.repairs)]))


@commands.command()
@clear_errors()
def download(
    source: Annotated[Literal["tcga", "geo", "string", "genemania", "enrichr"], typer.Argument()],
    name: Annotated[str, typer.Argument(help="Such as LUAD, GSE42872, physical, Pathway or KEGG_2021_Human.")] = "",
) -> None:
    """Download a public cohort, network or gene set library, and print the arguments that use it."""
    from markerloom.engine.io.downloads import SOURCES

    with progress_bar() as show:
        files = SOURCES[source](
            name,
            lambda file, done, size: show(Progress(stage=f"Downloading {file}", fraction=done / (size or done + 1))),
        )
    options = [[str(path)] if role == "expression" else [f"--{role}", str(path)] for role, path in files.items()]
    typer.echo(shlex.join(word for words in options for word in words))


@commands.command()
def methods() -> None:
    """List the selection methods and their settings."""
    for method in METHODS.values():
        typer.echo(f"{method.name}: {method.description}")
        for name, field in method.settings.model_fields.items():
            typer.echo(f"    {name}={field.default}  {field.title}. {field.description}")


@contextmanager
def _reader(patient: str | None) -> Iterator[Callable[[Source], Cohort]]:
    """Give a reader of cohorts, and print its decisions once the work has succeeded."""
    decisions: dict[str, Decision] = {}

    def read(source: Source) -> Cohort:
        cohort = read_source(source)
        decisions.update(cohort.decisions, patient=patient_decision(cohort.samples, patient))
        return cohort

    yield read
    typer.echo(read_as(decisions))


@contextmanager
def _resumable() -> Iterator[Callable[[Progress], None]]:
    try:
        with progress_bar() as listener:
            yield listener
    except KeyboardInterrupt:
        typer.echo("Stopped. Give the same command again to go on from the finished folds.", err=True)
        raise


def _digest(summary: Summary, folder: Path) -> str:
    validation, words = summary.validation, summary.words
    low, high = validation.score_interval
    lines = [
        *(f"Note: {repair}" for repair in summary.cohort.repairs),
        f"Outcome: {summary.request.outcome_name} ({summary.cohort.sizes}), from {summary.cohort.patients} patients",
        f"Device: {summary.device}",
        f"Panel ({len(summary.panel)} {summary.unit}): {', '.join(map(summary.marked, summary.panel))}",
        f"Out-of-fold {words.score} {validation.score:.3f} (95% interval {low:.2f} to {high:.2f}), "
        f"stability {validation.stability:.2f}",
        *words.digest(validation.metrics),
    ]
    if studies := summary.cohort.studies:
        lines.append(f"The panel is on the scale of {studies.anchor}. Recalibrate it for any other laboratory.")
        lines += [
            f"With {row['study']} held out: {words.score} {row[words.key]:.3f}"
            for _, row in Run(folder).table("folds").iterrows()
        ]
    if validation.adjusted:
        lines.append(adjustment_sentence(summary))
    if validation.clinical_score is not None:
        lines.append(f"The clinical columns alone: {words.score} {validation.clinical_score:.3f}")
    if validation.graph_score is not None:
        lines.append(f"The graph network's own out-of-fold {words.score}: {validation.graph_score:.3f}")
    if summary.caveat:
        lines.append(summary.caveat)
    if summary.verdict:
        lines.append(summary.verdict.sentence)
    if summary.withheld:
        lines.append(f"No calls are made, because {summary.withheld}.")
    elif summary.reference_genes:
        lines.append(f"Reference genes to measure with it: {', '.join(summary.reference_genes)}")
    return "\n".join(lines)
