"""From files to a cohort."""

import hashlib
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.core.limits import MOST_SAMPLES, memory_errors
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.scale import SCALE_REPAIRS, Scale, to_log
from markerloom.engine.io.barcodes import with_barcode_columns, with_hyphens
from markerloom.engine.io.folders import files_in, is_sample_sheet, read_folder
from markerloom.engine.io.formats import read_expression_file
from markerloom.engine.io.identity import identify_genes
from markerloom.engine.io.matching import align_samples, id_column
from markerloom.engine.io.matrix import Matrix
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
from markerloom.engine.knowledge.paths import DEMO, DEMO_EXPRESSION, DEMO_NAME, DEMO_SAMPLES

File = str | PathLike[str]


def read_cohort(
    expression: File,
    samples: File | None = None,
    platform: File | None = None,
    *,
    scale: Scale | None = None,
    scale_if_unlogged: Scale | None = None,
) -> Cohort:
    """Read expression values with their sample annotations, in any of the formats of docs/formats.md.

    Args:
        expression: A file, a folder of count files, or "demo" for the bundled leukaemia cohort.
        samples: A table with a row for each sample or patient, or a CLS file.
        platform: A table of probes and their genes. The bundled arrays are recognised without one.
        scale: The scale of the values, where they do not show it or the detected one is wrong.
        scale_if_unlogged: The scale that a panel was trained on. It is assumed unless the values show another, and
            values that might equally be logged are refused.

    Raises:
        InputError: If a file cannot be read without guessing.

    Example:
        >>> from markerloom.engine import read_cohort
        >>> read_cohort("demo").expression.shape
        (128, 12625)
    """
    name = DEMO_NAME if expression == DEMO else Path(expression).name
    paths = cohort_files(expression, samples, platform)
    with memory_errors(f"reading {name}"):
        matrix = _annotated_matrix(paths["expression"], paths.get("samples"))
    repairs = matrix.repairs
    scale = scale or matrix.scale or detect_scale(matrix, paths["expression"], scale_if_unlogged)
    if scale in SCALE_REPAIRS:
        repairs.append(SCALE_REPAIRS[scale])
    if scale in ("counts", "linear"):
        _clear_negatives(matrix)
    genes = identify_genes(matrix.rows, paths.get("platform"), repairs)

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
    )


def cohort_files(expression: File, samples: File | None, platform: File | None) -> dict[str, Path]:
    """The files that are given, by role."""
    if expression == DEMO:
        expression, samples = DEMO_EXPRESSION, samples or DEMO_SAMPLES
    given = {"expression": expression, "samples": samples, "platform": platform}
    return {role: Path(file).expanduser() for role, file in given.items() if file is not None}


def checksum(path: Path) -> str:
    """SHA-256 of a file; of a folder, that of its files' checksums."""
    if path.is_dir():
        return hashlib.sha256("".join(map(checksum, files_in(path))).encode()).hexdigest()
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


def _annotated_matrix(path: Path, samples: Path | None) -> Matrix:
    """Features in rows, and samples in columns with all that is known about them."""
    matrix = as_saved = read_folder(path, samples) if path.is_dir() else read_expression_file(path)
    table = None if samples is None else read_samples(samples)
    has_ids = (
        samples is not None
        and table is not None
        and not is_cls(samples)
        and not (path.is_dir() and is_sample_sheet(table))
    )
    matrix = orient(matrix, lambda ids: id_column(table, ids)[1] if has_ids else 0)
    if samples is not None and table is not None and is_cls(samples):
        named = matrix.columns.index != ""
        if len(table) != named.sum():
            raise InputError(f"{samples.name} has {len(table)} labels, but {path.name} has {named.sum()} samples.")
        matrix.columns.loc[named, "class"] = table["class"].to_numpy()
    matrix = tidy(matrix, path, was_turned=matrix is not as_saved)
    if len(matrix.columns) > MOST_SAMPLES:
        raise InputError(f"{path.name} holds {len(matrix.columns):,} samples. Markerloom reads up to {MOST_SAMPLES:,}.")

    repairs, ids = matrix.repairs, with_hyphens(matrix.columns.index, matrix.repairs)
    annotations = without_missing(matrix.columns.set_axis(numbered(matrix.columns), axis="columns").set_axis(ids))
    if samples is not None and has_ids:
        own = align_samples(table, ids, samples, repairs)
        annotations = own.join(annotations.drop(columns=own.columns, errors="ignore"))
    annotations = with_barcode_columns(with_one_spelling(without_repeats(annotations, repairs), repairs), repairs)
    return Matrix(matrix.values, matrix.rows, annotations, repairs, matrix.scale)
