"""Markerloom's entry point: the dashboard, and beside it the engine's commands."""

import errno
import webbrowser
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from markerloom.engine.cli import finding, using  # noqa: F401 - importing them declares their commands
from markerloom.engine.cli.common import clear_errors, commands
from markerloom.engine.cli.options import Event, Time, option, source_fields, with_options
from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import MOST_BYTES
from markerloom.engine.core.storage import write_new_file
from markerloom.engine.data.design import Design
from markerloom.engine.io.source import Source
from markerloom.engine.runs.folder import Run

HOST = "127.0.0.1"
DEFAULT_PORT = 8050


@commands.callback(invoke_without_command=True)
def dashboard(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="8050, or a free one.")] = None,
    browser: Annotated[bool, option("Open the dashboard in the default browser.")] = True,
) -> None:
    """Find small biomarker panels and validate them honestly. With no command, start the dashboard."""
    if context.invoked_subcommand is None:
        with clear_errors():
            serve(port, browser)


@commands.command()
@clear_errors()
@with_options("source_of", source_fields, given_later="expression")
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    out: using.NewFile,
    patient_ids: Annotated[bool, option("Also list every sample's call, under its id.")] = False,
    external: Annotated[str | None, option("Another cohort's expression, to validate the panel on.", "FILE")] = None,
    label: Annotated[str | None, option("That cohort's known outcome.", "COLUMN")] = None,
    time: Time = None,
    event: Event = None,
    panel: Annotated[Path | None, option("The panel that was recalibrated for its laboratory.", "FILE")] = None,
    *,
    source_of: Callable[[str], Source],
) -> None:
    """Write a run as one HTML file that works offline."""
    from markerloom.components.report import report_html
    from markerloom.engine.workspace.batches import score_batch

    run, design, validations = Run(folder), Design(label=label, time=time, event=event), []
    if bool(external) != bool(label or time or event):
        raise InputError("To validate on another cohort, give --external with --label, or with --time and --event.")
    with TemporaryDirectory() as scratch:
        if external:
            source = source_of(external)
            validations.append(batch := score_batch(run, source, design, panel, Path(scratch, "external")))
            if batch.note.external is None:
                advice = batch.note.advice
                raise InputError(
                    advice.sentence if advice else "Those samples trained the panel, so cannot validate it."
                )
        write_new_file(out, report_html(run, patient_ids, validations).encode())
    typer.echo(f"Saved in {out}")


def serve(port: int | None, open_browser: bool) -> None:
    # Imported here so that the other commands do not load Dash.
    from waitress import create_server

    from markerloom.pages.shell.access import launch_token, single_use_token
    from markerloom.pages.shell.application import create_app

    app = create_app()
    for candidate in [DEFAULT_PORT, 0] if port is None else [port]:
        try:
            server = create_server(app.server, host=HOST, port=candidate, threads=8, max_request_body_size=MOST_BYTES)
            break
        except OSError as error:
            reason = "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
    else:
        raise InputError(f"Port {port} cannot be opened: {reason}. Choose another with --port.")
    address = f"http://{HOST}:{server.effective_port}/?token="
    typer.echo(
        f"Markerloom is running at {address}{launch_token()}\nPress Ctrl+C to stop it. Runs in progress will carry on."
    )
    if open_browser:
        webbrowser.open(address + single_use_token())
    server.run()


def main() -> None:
    commands(prog_name="markerloom")


if __name__ == "__main__":
    main()
