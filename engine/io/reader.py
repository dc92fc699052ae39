"""From files to a cohort."""

import hashlib
from os import PathLike
from pathlib import Path

import pandas as pd

from markerloom.engine.cohort import Cohort
from markerloom.engine.errors import InputError, quoted
from markerloom.engine.io.barcodes import with_barcode_columns
from markerloom.engine.io.identity import identify_genes
from markerloom.engine.io.numbers import read_numbers
from markerloom.engine.io.samples import align_samples, id_column, read_samples
from markerloom.engine.io.scale import SCALE_REPAIRS, Scale, detect_scale, to_log
from markerloom.engine.io.text import read_table
from markerloom.engine.knowledge.paths import DEMO, DEMO_EXPRESSION, DEMO_NAME, DEMO_SAMPLES

File = str | PathLike[str]


def read_cohort(
    expression: File, samples: File | None = None, platform: File | None = None, *, scale: Scale | None = None
) -> Cohort:
    """Read an expression table with its sample annotations.

    Args:
        expression: A table of features by samples, or "demo" for the bundled leukaemia cohort.
        samples: A table with a row for each sample.
        platform: A table of probes and their gene symbols. The bundled arrays are recognised without one.
        scale: The scale of the values, where the detected one is wrong.

    Raises:
        InputError: If a file cannot be read without guessing.

    Example:
        >>> read_cohort("demo").expression.shape
        (128, 12625)
    """
    name = DEMO_NAME if expression == DEMO else Path(expression).name
    if expression == DEMO:
        expression, samples = DEMO_EXPRESSION, samples or DEMO_SAMPLES
    given = {"expression": expression, "samples": samples, "platform": platform}
    paths = {role: Path(file).expanduser() for role, file in given.items() if file is not None}

    values, repairs = _read_matrix(paths["expression"])
    annotations = read_samples(paths["samples"]) if samples is not None else None
    if (
        annotations is not None
        and not id_column(annotations, values.index)[1]
        and (id_column(annotations, values.columns)[1] > len(values.columns) / 2)
    ):
        values = values.T
        repairs.append("The samples were in rows, so the table was turned.")
    values = _without_empty(values, paths["expression"], repairs)

    if annotations is None:
        annotations = pd.DataFrame(index=values.index)
    else:
        annotations, sample_repairs = align_samples(annotations, values.index, paths["samples"])
        repairs += sample_repairs
    annotations = with_barcode_columns(annotations, repairs)
    scale = scale or detect_scale(values.to_numpy())
    if scale in SCALE_REPAIRS:
        repairs.append(SCALE_REPAIRS[scale])
    genes, gene_repairs = identify_genes(values.columns, paths.get("platform"))
    features = _number_repeats(values.columns, repairs)
    return Cohort(
        expression=pd.DataFrame(to_log(values.to_numpy(), scale), values.index, features, copy=False),
        genes=genes.set_axis(features),
        samples=annotations,
        repairs=repairs + gene_repairs,
        scale=scale,
        name=name,
        checksums={role: checksum(path) for role, path in paths.items()},
    )


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_matrix(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The file's columns as rows, since most files hold one sample a column."""
    table = read_table(path)
    if len(table.header) < 2:
        raise InputError(f"{path.name} has no samples. It needs a column of features, then one for each sample.")
    values, repairs = read_numbers(table)
    return pd.DataFrame(values.T, table.header[1:], table.columns[0].to_pylist(), copy=False), repairs


def _without_empty(values: pd.DataFrame, path: Path, repairs: list[str]) -> pd.DataFrame:
    gaps = pd.isna(values.to_numpy())
    empty_samples, empty_features = gaps.all(axis=1), gaps.all(axis=0)
    # HTSeq ends its counts with totals such as __no_feature, which would distort the library size.
    totals = values.columns.str.fullmatch(r"__.*|(grand )?totals?:?|sum", case=False)
    if (empty_features | totals).all():
        raise InputError(f"{path.name} holds no values.")
    for kind, ids in [
        ("samples with no values", values.index[empty_samples]),
        ("features with no values", values.columns[empty_features]),
        ("rows of totals", values.columns[totals]),
    ]:
        if len(ids):
            repairs.append(f"Left out {kind}: {quoted(ids)}.")
    values = values.loc[~empty_samples, ~(empty_features | totals)]
    if "" in values.index or "" in values.columns:
        raise InputError(f"{path.name} has a row or column of values with no name. Name it or delete it.")
    if values.index.has_duplicates:
        repeated = values.index[values.index.duplicated()].unique()
        raise InputError(f"{path.name} has more than one sample named {quoted(repeated)}. Give each its own id.")
    return values.rename_axis(index="sample", columns="feature")


def _number_repeats(features: pd.Index, repairs: list[str]) -> pd.Index:
    if not features.has_duplicates:
        return features
    repairs.append(
        f"Numbered the repeated features {quoted(features[features.duplicated()].unique())}. "
        "Of a gene's rows, the one with the highest training mean is used."
    )
    copies = features.to_series().groupby(level=0).cumcount()
    return pd.Index([f"{name} ({copy + 1})" if copy else name for name, copy in copies.items()], name=features.name)
