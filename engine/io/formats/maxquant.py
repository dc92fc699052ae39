"""MaxQuant's proteinGroups.txt."""

import re

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.formats.base import Format, Input, plain_name
from markerloom.engine.io.matrix import Matrix, read_matrix
from markerloom.engine.io.reading import Reading

# The best measure first.
_MEASURES = ["LFQ intensity", "Reporter intensity corrected", "Reporter intensity", "Intensity", "iBAQ"]
_FLAGS = ("reverse", "decoy", "potential contaminant", "contaminant", "only identified by site")


def _columns(source: Input, measure: str) -> dict[int, str]:
    """Return the samples' names for this measure, by column."""
    pattern = re.compile(rf"{measure.replace(' ', '[ ._]')}[ ._](?!(corrected|count|peptides)\b)(.+)", re.IGNORECASE)
    return {at: match[2] for at, name in enumerate(source.table.header) if (match := pattern.fullmatch(name))}


def read(source: Input, reading: Reading) -> Matrix:
    if not (offered := [measure for measure in _MEASURES if _columns(source, measure)]):
        raise InputError(
            f"{source.path.name} has no intensities by sample. Give each sample an experiment in MaxQuant."
        )
    samples = _columns(source, measure := reading.choose("values", offered, offered[0]))
    described = [at for at, name in enumerate(source.names) if name in (*_FLAGS, "gene names")]
    ids = next(at for at, name in enumerate(source.names) if name.endswith("protein ids"))
    matrix = read_matrix(source.table, list(samples), ids, described)
    notes = matrix.rows.rename(columns=plain_name)
    kept = ~(notes.filter(_FLAGS).eq("+").any(axis="columns").to_numpy() | notes.index.str.match("REV__|CON__"))
    # A group is named by its leading protein's gene, or by that protein.
    genes = notes.get("gene names", pd.Series("", notes.index)).to_numpy()
    names = pd.Index(np.where(genes != "", genes, notes.index), dtype="str").str.replace(";.*", "", regex=True)
    repairs = [f"Took the columns '{measure}', and read 0 as missing."]
    repairs += [f"Left out {(~kept).sum():,} decoys, contaminants or proteins known by a site alone."] * (
        not kept.all()
    )
    values = np.where(matrix.values[kept] > 0, matrix.values[kept], np.nan)
    columns = pd.DataFrame(index=pd.Index(samples.values(), dtype="str"))
    return Matrix(values, pd.DataFrame(index=names[kept]), columns, matrix.repairs + repairs, "linear")


def _recognises(source: Input) -> bool:
    has_ids = not {"protein ids", "majority protein ids"}.isdisjoint(source.names)
    return has_ids and any(name.startswith(tuple(map(plain_name, _MEASURES))) for name in source.names)


FORMAT = Format("maxquant", "MaxQuant's protein groups", _recognises, read)
