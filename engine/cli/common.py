"""What all commands share: their group, one-line errors and a progress bar."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import typer
from rich import progress as bars
from rich.console import Console

from markerloom.engine.core.errors import InputError
from markerloom.engine.data.decisions import TITLES, Decision, option_of
from markerloom.engine.runs.progress import Progress

commands = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@contextmanager
def clear_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def read_as(decisions: Mapping[str, Decision]) -> str:
    """Return a line with the options that would repeat these decisions."""
    decided = {name: decisions[name].value for name in TITLES if name in decisions}
    return (
        f"Read as: {shlex.join(word for name, value in decided.items() if value for word in (option_of(name), value))}"
    )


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
