"""The commands that find and compare panels."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from markerloom.engine.cli.common import clear_errors, commands, progress_bar
from markerloom.engine.cli.options import assignments, listed, option, with_request_options
from markerloom.engine.methods.registry import DEFAULT_METHOD, METHODS, find_method
from markerloom.engine.runs.describe import adjustment_sentence
from markerloom.engine.runs.folder import Comparison, Run
from markerloom.engine.runs.progress import Progress
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.summary import Summary
from markerloom.engine.workspace.cohorts import read_source

Destination = Annotated[Path, option("A new folder for the result.", "DIR")]


# The commands import their pipelines when called, so that help and the dashboard start without scikit-learn.
@commands.command()
@clear_errors()
@with_request_options
def run(
    fields: dict[str, Any],
    out: Destination,
    method: Annotated[str, option(f"One of: {', '.join(METHODS)}.", "NAME")] = DEFAULT_METHOD,
    setting: Annotated[list[str] | None, option("A setting from 'markerloom methods'.", "NAME=VALUE")] = None,
    include: Annotated[list[str] | None, option("Genes to force into the panel.", "GENE,GENE")] = None,
    permutations: Annotated[
        int | None, option("Label shuffles for the verdict: 0 skips it; by default, 19 or 39.", "N")
    ] = None,
) -> None:
    """Select a panel, validate it and write a run folder."""
    from markerloom.engine.runs.pipeline import execute

    settings = assignments(setting, "--setting")
    request = Request.checked(
        **fields, method=method, settings=settings, include=listed(include), permutations=permutations
    )
    with _resumable() as listener:
        summary = execute(request, out.resolve(), listener, read_source)
    typer.echo(f"{_digest(summary, out)}\nSaved in {out}")


@commands.command()
@clear_errors()
@with_request_options
def compare(
    fields: dict[str, Any],
    out: Destination,
    method: Annotated[
        list[str] | None,
        typer.Option("--methods", "--method", metavar="NAME,NAME", help="By default, all that can run on the cohort."),
    ] = None,
) -> None:
    """Validate several methods on the same folds."""
    from markerloom.engine.runs import comparison

    runnable = [name for name, entry in METHODS.items() if fields["reference"] or not entry.needs_reference]
    chosen = [find_method(name).name for name in listed(method)] or runnable
    with _resumable() as listener:
        summary = comparison.compare(Request.checked(**fields), chosen, out.resolve(), listener, read_source)
    scores = Comparison(out).table("scores")[["method", summary.words.key, "low", "high", "stability", "seconds"]]
    table = scores.to_string(index=False, float_format="%.3f", na_rep="")
    typer.echo("\n".join([table, summary.sentence, *summary.cohort.warnings, f"Saved in {out}"]))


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
