"""From files to a cohort."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.core.limits import MOST_SAMPLES, memory_errors
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.decisions import Choices, Decision
from markerloom.engine.data.scale import SCALE_REPAIRS, Scale, to_log
from markerloom.engine.io.barcodes import with_barcode_columns, with_hyphens
from markerloom.engine.io.formats.registry import files_read, read_expression
from markerloom.engine.io.identity import identify_genes
from markerloom.engine.io.matching import align_samples, id_column, with_samples_in_rows
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.samples import (
    is_cls,
    numbered,
    read_samples,
    with_one_spelling,
    without_missing,
    without_repeats,
)
from markerloom.engine.io.scale_detection import detect_scale
from markerloom.engine.io.tidy import orient, tidy
from markerloom.engine.io.transcripts import summed_by_gene
from markerloom.engine.knowledge.paths import DEMO, DEMO_EXPRESSION, DEMO_NAME, DEMO_SAMPLES

File = str | PathLike[str]


def read_cohort(
    expression: File,
    samples: File | None = None,
    platform: File | None = None,
    *,
    scale: Scale | None = None,
    scale_if_unlogged: Scale | None = None,
    **choices: str | None,
) -> Cohort:
    """Read expression values with their sample annotations, in any of the formats of docs/formats.md.

    Args:
        expression: A file, a folder or an archive, or "demo" for the bundled leukaemia cohort.
        samples: A table with a row for each sample or patient, or a CLS file.
        platform: A table of probes or transcripts and their genes. The bundled arrays are recognised without one.
        scale: The scale of the values, where they do not show it or the detected one is wrong.
        scale_if_unlogged: The scale that a panel was trained on. It is assumed unless the values show another, and
            values that might equally be logged are refused.
        **choices: Any of `format`, `part`, `values`, `orientation`, `id_column`, `species`, `array` and
            `sample_column`, where the files leave it open or the cohort's `decisions` show a wrong one.

    Raises:
        InputError: If a file cannot be read without guessing.

    Example:
        >>> from markerloom.engine import read_cohort
        >>> read_cohort("demo").expression.shape
        (128, 12625)
    """
    return read_with(Reading(Choices(**choices)), expression, samples, platform, scale, scale_if_unlogged)


def read_with(
    reading: Reading,
    expression: File,
    samples: File | None,
    platform: File | None,
    scale: Scale | None,
    scale_if_unlogged: Scale | None = None,
) -> Cohort:
    """Read a cohort. The `reading` keeps what was decided, also where the files are refused."""
    name = DEMO_NAME if expression == DEMO else Path(expression).name
    paths = cohort_files(expression, samples, platform)
    reading.samples, reading.platform = paths.get("samples"), paths.get("platform")
    reading.trained_on = scale_if_unlogged
    with memory_errors(f"reading {name}"), reading.cleanup:
        matrix = _annotated_matrix(paths["expression"], reading)
    repairs, scales = matrix.repairs, list(get_args(Scale))
    reading.decisions["scale"] = Decision(value=None, options=scales)
    scale = scale or matrix.scale or detect_scale(matrix, paths["expression"], scale_if_unlogged)
    reading.decisions["scale"] = Decision(value=scale, options=scales)
    if scale in SCALE_REPAIRS:
        repairs.append(SCALE_REPAIRS[scale])
    if scale in ("counts", "linear"):
        _clear_negatives(matrix)
    genes, mouse_genes = identify_genes(matrix.rows, reading, repairs)
    reading.refuse_unused_choices(name)

    ids = matrix.rows.index
    if ids.has_duplicates:
        repairs.append(
            f"Numbered the repeated features {quoted(ids[ids.duplicated()].unique())}. "
            "Of a gene's rows, the one with the highest training mean is used."
        )
        ids = pd.Index(numbered(ids))
    features, annotations = ids.rename("feature"), matrix.columns.rename_axis(index="sample", columns=None)
    totals = np.nansum(matrix.values, axis=0, dtype=np.float64) if scale == "counts" else None
    return Cohort(
        expression=pd.DataFrame(to_log(matrix.values.T, scale), annotations.index, features, copy=False),
        genes=genes.set_axis(features),
        samples=annotations,
        repairs=repairs,
        scale=scale,
        name=name,
        library_sizes=None if totals is None else pd.Series(totals, annotations.index),
        mouse_genes=None if mouse_genes is None else mouse_genes.set_axis(features),
        decisions=reading.decisions,
    )


def cohort_files(expression: File, samples: File | None, platform: File | None) -> dict[str, Path]:
    """The files that are given, by role."""
    if expression == DEMO:
        expression, samples = DEMO_EXPRESSION, samples or DEMO_SAMPLES
    given = {"expression": expression, "samples": samples, "platform": platform}
    return {role: Path(file).expanduser() for role, file in given.items() if file is not None}


def files_in(folder: Path, apart: Iterable[Path]) -> list[Path]:
    """Return the files that reading a folder may need, without those that were given `apart` from it."""
    given = {path.resolve() for path in apart}
    return [file for file in files_read(folder) if file.resolve() not in given]


def checksum(path: Path, apart: Iterable[Path] = ()) -> str:
    """Return the SHA-256 of a file or, for a folder, that of its files' names and checksums."""
    if path.is_dir():
        listed = (f"{file.relative_to(path).as_posix()}{checksum(file)}" for file in files_in(path, apart))
        return hashlib.sha256("".join(listed).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _clear_negatives(matrix: Matrix) -> None:
    """Raise negative amounts to zero, in place, and list them."""
    if np.fmin.reduce(matrix.values, axis=None) >= 0:
        return
    is_negative = matrix.values < 0
    row, column = np.unravel_index(is_negative.argmax(), is_negative.shape)
    others = np.count_nonzero(is_negative) - 1
    matrix.repairs.append(
        f"Read as 0 the negative value {matrix.values[row, column]:g} for {matrix.rows.index[row]} in "
        f"'{matrix.columns.index[column]}'{f', and {others:,} more' if others else ''}."
    )
    matrix.values[is_negative] = 0


def _annotated_matrix(path: Path, reading: Reading) -> Matrix:
    """Return features in rows, and samples in columns with all that is known about them."""
    matrix, samples = read_expression(path, reading), reading.samples
    reading.preview = matrix.preview()
    if matrix.of_transcripts:
        matrix = summed_by_gene(matrix, path, reading)
    as_saved, table = matrix, None if samples is None or reading.has_used_samples else read_samples(samples)
    if samples is not None and table is not None and not is_cls(samples):
        ids = matrix.columns.index.append(matrix.rows.index if len(matrix.rows) <= len(table.columns) else [])
        table = with_samples_in_rows(table, ids, samples, matrix.repairs)

    def in_sample_table(ids: pd.Index) -> int:
        if samples is None or table is None:
            return 0
        return len(ids) * (len(ids) == len(table)) if is_cls(samples) else id_column(table, ids)[1]

    matrix = orient(matrix, path, reading, in_sample_table)
    if samples is not None and table is not None and is_cls(samples):
        named = matrix.columns.index != ""
        if len(table) != named.sum():
            raise InputError(f"{samples.name} has {len(table)} labels, but {path.name} has {named.sum()} samples.")
        matrix.columns.loc[named, "class"] = table["class"].to_numpy()
    matrix = tidy(matrix, path, was_turned=matrix is not as_saved)
    reading.preview = matrix.preview()
    if len(matrix.columns) > MOST_SAMPLES:
        raise InputError(f"{path.name} holds {len(matrix.columns):,} samples. Markerloom reads up to {MOST_SAMPLES:,}.")

    repairs, ids = matrix.repairs, with_hyphens(matrix.columns.index, matrix.repairs)
    annotations = without_missing(matrix.columns.set_axis(numbered(matrix.columns), axis="columns").set_axis(ids))
    if samples is not None and table is not None and not is_cls(samples):
        own = align_samples(table, _names_in(table, annotations, repairs), samples, repairs, reading).set_axis(ids)
        annotations = own.join(annotations.drop(columns=own.columns, errors="ignore"))
    annotations = with_barcode_columns(with_one_spelling(without_repeats(annotations, repairs), repairs), repairs)
    return replace(matrix, columns=annotations)


def _names_in(table: pd.DataFrame, samples: pd.DataFrame, repairs: list[str]) -> pd.Index:
    """Return the samples' ids or, where the table has none of them, the other names that their files give them."""
    for name in samples.columns.intersection(["Sample ID", "title"]):
        names = pd.Index(samples[name])
        if (
            names.is_unique
            and not names.hasnans
            and not id_column(table, samples.index)[1]
            and id_column(table, names)[1]
        ):
            repairs.append(f"Matched the samples by the '{name}' that the expression file gives them.")
            return names
    return samples.index
