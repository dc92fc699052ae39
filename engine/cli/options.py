"""The command-line options that describe a request, declared once for every command that takes them."""

import csv
import functools
import inspect
import io
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from markerloom.engine.core.errors import InputError
from markerloom.engine.data.decisions import Choices
from markerloom.engine.data.scale import Scale
from markerloom.engine.io.source import Source, folder_name
from markerloom.engine.knowledge.paths import DEMO
from markerloom.engine.runs.request import DEFAULT_FOLDS, DEFAULT_REPEATS

type Command = Callable[..., None]


def option(description: str, metavar: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(help=description, metavar=metavar)


Time = Annotated[str | None, option("For survival: the time to the event or to the last follow-up.", "COLUMN")]
Patient = Annotated[str | None, option("The column of patient ids; found if not given.", "COLUMN")]
Event = Annotated[str | None, option("For survival: whether the event happened.", "COLUMN[=VALUE]")]


def source_fields(
    expression: Annotated[str, typer.Argument(help="An expression file, a pipeline's folder, an archive, or 'demo'.")],
    samples: Annotated[Path | None, option("A table with a row for each sample.", "FILE")] = None,
    platform: Annotated[Path | None, option("A table of probes or transcripts and their genes.", "FILE")] = None,
    scale: Annotated[
        Scale | None,
        option("The values' scale; detected if not given. It vouches for samples with no reference genes."),
    ] = None,
    format: Annotated[str | None, option("The file's format, such as table or long.", "NAME")] = None,
    part: Annotated[str | None, option("The file, sheet or object to read, where there are several.", "NAME")] = None,
    values: Annotated[str | None, option("The column or layer of values, where there are several.", "NAME")] = None,
    orientation: Annotated[Literal["genes-in-rows", "samples-in-rows"] | None, option("How the table lies.")] = None,
    id_column: Annotated[str | None, option("The expression file's column of ids.", "COLUMN")] = None,
    species: Annotated[Literal["human", "mouse"] | None, option("Whose genes these are.")] = None,
    array: Annotated[str | None, option("A bundled array, such as HG_U133A, or none.", "NAME")] = None,
    sample_column: Annotated[str | None, option("The sample table's column of sample ids.", "COLUMN")] = None,
) -> Source:
    path = expression if expression == DEMO else str(absolute(Path(expression)))
    choices = Choices(
        format=format,
        part=part,
        values=values,
        orientation=orientation,
        id_column=id_column,
        species=species,
        array=array,
        sample_column=sample_column,
    )
    return Source(
        name=folder_name(path),
        expression=path,
        samples=absolute(samples),
        platform=absolute(platform),
        scale=scale,
        choices=choices,
    )


def request_fields(
    label: Annotated[
        str | None, option("The outcome's column in the sample table: classes, or numbers.", "COLUMN")
    ] = None,
    time: Time = None,
    event: Event = None,
    horizon: Annotated[
        float | None, option("The time to give survival chances at, in the unit of --time.", "T")
    ] = None,
    adjust: Annotated[
        list[str] | None, option("Choose the genes that add most to these clinical columns.", "COLUMN")
    ] = None,
    patient: Patient = None,
    reference: Annotated[str | None, option("The reference samples, such as tissue=normal.", "COLUMN=VALUE")] = None,
    stages: Annotated[
        Literal["numbered", "early-late"] | None, option("Group tumour stages as I to IV, or I-II against III-IV.")
    ] = None,
    drop: Annotated[list[str] | None, option("Leave a class out. May be repeated.", "CLASS")] = None,
    merge: Annotated[list[str] | None, option("Rename a class or join it to another.", "CLASS=NEW")] = None,
    positive: Annotated[str | None, option("The class that sensitivity is about.", "CLASS")] = None,
    batch: Annotated[
        list[str] | None, option("A column of studies or batches, to correct and hold out in turn.", "COLUMN")
    ] = None,
    not_batch: Annotated[list[str] | None, option("A column that looks technical, but is biology.", "COLUMN")] = None,
    clinical: Annotated[
        list[str] | None, option("Columns such as age, to score alone as a baseline.", "COLUMN")
    ] = None,
    network: Annotated[Path | None, option("A network of your own, added to the bundled layers.", "FILE")] = None,
    gene_sets: Annotated[list[Path] | None, option("A GMT library to add to the enrichment.", "FILE")] = None,
    candidates: Annotated[Path | None, option("A list of the only genes to choose from.", "FILE")] = None,
    prespecified: Annotated[
        bool,
        typer.Option("--prespecified", help="The candidates and forced genes were fixed before seeing these samples."),
    ] = False,
    size: Annotated[int | None, option("The panel's size; the method chooses if not given.", "K")] = None,
    exclude: Annotated[list[str] | None, option("Genes to keep out of the panel.", "GENE,GENE")] = None,
    folds: Annotated[int, option("Folds of the validation.", "N")] = DEFAULT_FOLDS,
    repeats: Annotated[int, option("Repeats of the validation.", "N")] = DEFAULT_REPEATS,
    seed: Annotated[int, option("Seeds the folds and the method.", "N")] = 0,
    device: Annotated[Literal["auto", "cpu", "cuda"], option("Where graph networks are trained.")] = "auto",
    workers: Annotated[int | None, option("Fits at once; by default, as cores and free memory allow.", "N")] = None,
    scheduler: Annotated[str | None, option("A Dask scheduler to send the cohort and the fits to.", "ADDRESS")] = None,
) -> dict[str, Any]:
    return {
        "label": label,
        "time": time,
        "event": event,
        "horizon": horizon,
        "adjust": adjust or [],
        "patient": patient,
        "reference": reference,
        "stages": stages,
        "drop": drop or [],
        "merge": assignments(merge, "--merge"),
        "positive": positive,
        "batch": batch or [],
        "not_batch": not_batch or [],
        "clinical": clinical or [],
        "network": absolute(network),
        "gene_sets": [absolute(path) for path in gene_sets or ()],
        "candidates": absolute(candidates),
        "prespecified": prespecified,
        "size": size,
        "exclude": listed(exclude),
        "folds": folds,
        "repeats": repeats,
        "seed": seed,
        "device": device,
        "workers": workers,
        "scheduler": scheduler,
    }


def with_options(name: str, gather: Callable[..., Any], given_later: str = "") -> Callable[[Command], Command]:
    """Put the options of `gather` in place of a command's parameter, which receives its result.

    If `gather`'s first parameter is `given_later`, the command receives a function of that.
    """

    def decorate(command: Command) -> Command:
        shared = {key: each for key, each in inspect.signature(gather).parameters.items() if key != given_later}
        own = inspect.signature(command).parameters

        @functools.wraps(command)
        def wrapper(**values: Any) -> None:
            gathered = functools.partial(gather, **{key: values.pop(key) for key in shared})
            command(**values, **{name: gathered if given_later else gathered()})

        listed = [each for key, parameter in own.items() for each in (shared.values() if key == name else [parameter])]
        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in listed]
        vars(wrapper)["__signature__"] = inspect.Signature(parameters)
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


with_source_options, with_request_options = (
    with_options("source", source_fields),
    with_options("fields", request_fields),
)


def absolute(path: Path | None) -> str | None:
    return None if path is None else str(path.expanduser().resolve())


def listed(items: list[str] | None) -> list[str]:
    """Return the values of an option that may be repeated, or hold several as a row of CSV."""
    rows = csv.reader((item.replace("\n", ",") for item in items or ()), skipinitialspace=True)
    return list(dict.fromkeys(part.strip() for row in rows for part in row if part.strip()))


def assignments(items: list[str] | None, name: str) -> dict[str, str]:
    """Return NAME=VALUE options as a mapping.

    The last '=' divides each, unless it is inside double quotes, as in CSV.
    """
    pairs = {}
    for item in items or ():
        *before, value = next(csv.reader(io.StringIO(item, newline=None), delimiter="="), [""])
        if not (value and any(before)):
            raise InputError(f"{name} takes two names joined by '=', not '{item}'.")
        pairs["=".join(before).strip()] = value.strip()
    return pairs
