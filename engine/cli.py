"""The commands that need no dashboard."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich import progress as bars
from rich.console import Console

from markerloom.engine.errors import InputError
from markerloom.engine.knowledge.paths import DEMO
from markerloom.engine.methods.registry import DEFAULT_METHOD, METHODS
from markerloom.engine.runs.progress import Progress
from markerloom.engine.runs.request import DEFAULT_FOLDS, DEFAULT_REPEATS, Request
from markerloom.engine.runs.summary import Summary

commands = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def option(description: str, metavar: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(help=description, metavar=metavar)


@commands.command()
def run(
    expression: Annotated[str, typer.Argument(help="A table of features by samples, or 'demo'.")],
    out: Annotated[Path, option("A new folder for the result.", "DIR")],
    samples: Annotated[Path | None, option("A table with a row for each sample.", "FILE")] = None,
    label: Annotated[str | None, option("The outcome's column in the sample table.", "COLUMN")] = None,
    platform: Annotated[Path | None, option("A table of probes and their gene symbols.", "FILE")] = None,
    scale: Annotated[
        Literal["log", "counts", "linear", "intensities"] | None, option("The values' scale; detected if not given.")
    ] = None,
    patient: Annotated[str | None, option("The column of patient ids; found if not given.", "COLUMN")] = None,
    reference: Annotated[str | None, option("The reference samples, such as tissue=normal.", "COLUMN=VALUE")] = None,
    stages: Annotated[
        Literal["numbered", "early-late"] | None, option("Group tumour stages as I to IV, or I-II against III-IV.")
    ] = None,
    drop: Annotated[list[str] | None, option("Leave a class out. May be repeated.", "CLASS")] = None,
    merge: Annotated[list[str] | None, option("Rename a class or join it to another.", "CLASS=NEW")] = None,
    network: Annotated[Path | None, option("An edge list of your own, added as a layer.", "FILE")] = None,
    method: Annotated[str, option(f"One of: {', '.join(METHODS)}.", "NAME")] = DEFAULT_METHOD,
    setting: Annotated[list[str] | None, option("A setting from 'markerloom methods'.", "NAME=VALUE")] = None,
    size: Annotated[int | None, option("The panel's size; the method chooses if not given.", "K")] = None,
    folds: Annotated[int, option("Folds of the validation.", "N")] = DEFAULT_FOLDS,
    repeats: Annotated[int, option("Repeats of the validation.", "N")] = DEFAULT_REPEATS,
    permutations: Annotated[
        int | None, option("Label shuffles for the verdict: 0 skips it; by default, until the answer is clear.", "N")
    ] = None,
    seed: Annotated[int, option("Seeds the folds and the method.", "N")] = 0,
    device: Annotated[Literal["auto", "cpu", "cuda"], option("Where graph networks are trained.")] = "auto",
    workers: Annotated[int | None, option("Fits at once; by default, as cores and free memory allow.", "N")] = None,
) -> None:
    """Select a panel, validate it and write a run folder."""
    with clear_errors():
        request = Request.checked(
            source={
                "expression": expression if expression == DEMO else _absolute(Path(expression)),
                "samples": _absolute(samples),
                "platform": _absolute(platform),
                "scale": scale,
            },
            network=_absolute(network),
            label=label,
            stages=stages,
            drop=drop or [],
            merge=_assignments(merge, "--merge"),
            patient=patient,
            reference=reference,
            method=method,
            settings=_assignments(setting, "--setting"),
            size=size,
            folds=folds,
            repeats=repeats,
            permutations=permutations,
            seed=seed,
            device=device,
            workers=workers,
        )
        # Imported here so that help and the dashboard start without scikit-learn and torch.
        from markerloom.engine.runs.pipeline import execute

        with progress_bar() as listener:
            summary = execute(request, out.resolve(), listener)
    typer.echo(f"{_digest(summary)}\nSaved in {out}")


@commands.command()
def methods() -> None:
    """List the selection methods and their settings."""
    for method in METHODS.values():
        typer.echo(f"{method.name}: {method.description}")
        for name, field in method.settings.model_fields.items():
            typer.echo(f"    {name}={field.default}  {field.title}. {field.description}")


@contextmanager
def clear_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """A bar on a terminal. Elsewhere, a line for each stage once the input has been accepted."""
    console = Console(stderr=True)
    columns = bars.BarColumn(20), bars.TaskProgressColumn(), bars.TextColumn("{task.description}", markup=False)
    announced = {Progress().stage}
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(progress: Progress) -> None:
            text = " | ".join(filter(None, [progress.stage, progress.detail, progress.time_left, progress.device]))
            bar.update(task, completed=progress.fraction, description=text)
            if not console.is_terminal and progress.stage not in announced:
                announced.add(progress.stage)
                typer.echo(f"{progress.fraction:4.0%} {progress.stage}", err=True)

        yield show


def _absolute(path: Path | None) -> str | None:
    return None if path is None else str(path.expanduser().resolve())


def _assignments(items: list[str] | None, name: str) -> dict[str, str]:
    if malformed := [item for item in items or () if not all(item.rpartition("="))]:
        raise InputError(f"{name} takes two names joined by '=', not '{malformed[0]}'.")
    return {key.strip(): value.strip() for key, _, value in (item.rpartition("=") for item in items or ())}


def _digest(summary: Summary) -> str:
    validation = summary.validation
    low, high = validation.auc_interval
    lines = [
        *(f"Note: {repair}" for repair in summary.cohort.repairs),
        f"Panel ({len(summary.panel)} {summary.unit}): {', '.join(summary.panel)}",
        f"Out-of-fold AUC {validation.auc:.3f} (95% interval {low:.2f} to {high:.2f}), "
        f"balanced accuracy {validation.balanced_accuracy:.2f}, stability {validation.stability:.2f}",
    ]
    if validation.graph_auc is not None:
        lines.append(f"The graph network's own out-of-fold AUC: {validation.graph_auc:.3f}")
    if summary.verdict:
        lines.append(summary.verdict.sentence)
    return "\n".join(lines)
