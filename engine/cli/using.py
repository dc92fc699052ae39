"""The commands that use a finished run."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from markerloom.engine.cli.common import clear_errors, commands, read_as
from markerloom.engine.cli.options import Event, Time, option, with_source_options
from markerloom.engine.core.errors import InputError, joined
from markerloom.engine.core.storage import write_new_file
from markerloom.engine.core.tables import to_tsv
from markerloom.engine.data.design import Design
from markerloom.engine.io.sheets import WORKBOOKS
from markerloom.engine.io.source import Source
from markerloom.engine.runs.archive import pack

PanelFile = Annotated[Path, typer.Argument(metavar="PANEL", help="The panel.json of a run.")]
NewFile = Annotated[Path, option("A new file for the result.", "FILE")]


@commands.command()
@clear_errors()
@with_source_options
def predict(
    panel: PanelFile,
    out: NewFile,
    source: Source,
    label: Annotated[str | None, option("The true outcome's column, to validate the panel on.", "COLUMN")] = None,
    time: Time = None,
    event: Event = None,
) -> None:
    """Call new samples with a frozen panel. For research use only."""
    from markerloom.engine.models.panel import Panel
    from markerloom.engine.prediction.calls import UNCHECKED
    from markerloom.engine.prediction.new_samples import score_cohort
    from markerloom.engine.runs.training_samples import run_beside, training_note, training_samples

    if out.suffix.lower() in WORKBOOKS:
        raise InputError(f"The calls are written as text, so {out.name} should end in .tsv or .csv.")
    frozen = Panel.load(panel)
    run = run_beside(panel, frozen)
    scored = score_cohort(
        frozen,
        source,
        Design(label=label, time=time, event=event),
        partial(training_samples, run, frozen) if run else None,
    )
    table = scored.calls.table
    write_new_file(out, to_tsv(table, None, "," if out.suffix.lower() == ".csv" else "\t").encode())
    lines = [read_as(scored.cohort.decisions), *(f"Note: {repair}" for repair in scored.cohort.repairs)]
    if laboratory := frozen.recalibration:
        lines.append(f"Called by the panel recalibrated for {laboratory.name}.")
        if laboratory.stand_ins:
            lines.append(f"Note: Stand-ins replace {joined(list(laboratory.stand_ins))}.")
    if scored.training_samples:
        lines.append(f"Note: {training_note(len(scored.training_samples))}")
    if unchecked := len(scored.calls.unchecked):
        lines.append(f"Note: {unchecked} samples have {UNCHECKED}. Their calls hold only on the training scale.")
    lines += [f"{count} called {name}" for name, count in table["call"][table["reason"] == ""].value_counts().items()]
    if advice := scored.advice:
        lines.append(advice.sentence)
        if advice.can_learn:
            lines.append(f"Next: {_learning_command(panel, source, out)}")
    else:
        reasons = table["reason"].value_counts()
        lines += [f"{count} not called, as {why}" for why, count in reasons.items() if why]
    if external := scored.external:
        low, high = external.score_interval
        home = frozen.origin
        earlier = f", against {home.score:.3f} in cross-validation on {home.cohort}" if home else ""
        right = (
            "" if external.accuracy_of_calls is None else f", and {external.accuracy_of_calls:.0%} of calls were right"
        )
        score = f"{frozen.words.title} {external.score:.3f} (95% interval {low:.2f} to {high:.2f})"
        lines.append(f"{score} on {external.samples} samples{earlier}")
        lines += frozen.words.digest(external.metrics) if external.metrics else []
        lines.append(f"{external.called:.0%} of them got a call{right}")
        lines += [f"{external.wrong:.0%} of them got a wrong call"] * bool(right)
    typer.echo("\n".join([*lines, f"Saved in {out}. For research use only."]))


def _learning_command(panel: Path, source: Source, beside: Path) -> str:
    out = beside.with_name(f"{beside.stem}-panel.json")
    return shlex.join(
        ["markerloom", "recalibrate", str(panel), source.expression, *source.options(), "--out", str(out)]
    )


@commands.command()
@clear_errors()
@with_source_options
def recalibrate(
    panel: PanelFile,
    source: Source,
    out: NewFile,
    label: Annotated[str | None, option("The true classes' column, if they are known.", "COLUMN")] = None,
    name: Annotated[str | None, option("The laboratory's name; by default, the file's.", "TEXT")] = None,
    same_tissue: Annotated[
        bool, typer.Option("--same-tissue", help="Vouch for the tissue where the genes cannot show it.")
    ] = False,
) -> None:
    """Make a new panel for another laboratory, from its samples. They need no labels."""
    from markerloom.engine.models.panel import Panel
    from markerloom.engine.prediction import recalibration

    frozen = Panel.load(panel)
    cohort = recalibration.read_laboratory(frozen, source, label)
    learnt = recalibration.recalibrate(frozen, cohort, label, name, same_tissue)
    write_new_file(out, learnt.model_dump_json().encode())
    lines = [read_as(cohort.decisions), *(f"Note: {repair}" for repair in cohort.repairs)]
    lines += learnt.recalibration.findings if learnt.recalibration else []
    use = (
        "Validate it on other samples than these." if label else "Give it to 'markerloom predict' for that laboratory."
    )
    typer.echo("\n".join([*lines, f"Saved in {out}. {use}"]))


@commands.command()
@clear_errors()
def export(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")], out: NewFile) -> None:
    """Pack a run into one zip file. It holds the samples' ids and some of their values."""
    write_new_file(out, pack(folder))
    typer.echo(f"Saved in {out}")
