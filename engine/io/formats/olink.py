"""Olink's NPX values, wide and long. They are on a log scale already."""

import re
from dataclasses import replace

import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.io.formats.base import Format, Input, plain_name, position
from markerloom.engine.io.formats.long import spread
from markerloom.engine.io.matrix import Matrix, numbers_of
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.samples import numbered
from markerloom.engine.io.table import as_frame

_BELOW_THE_SAMPLES = r"(?i)((max|plate)[ _]?)?lod|missing data.*|normali[sz]ation|assay warning|[lu]loq|lowest quant.*"
_CONTROL_SAMPLE = r"(?i)(control_sample|(neg|plate)[ _]?(ctrl|control)|negative control|ipc)([ _-].*|\d*)"
_OF_AN_ASSAY = r".*lod|missing ?freq|uniprot|panel.*|normali[sz]ation"
_CONTROL_ASSAY = r"(?i).*\b(ctrl|control)\b.*"


def _without_controls(matrix: Matrix, is_control: pd.Series | bool = False) -> Matrix:
    samples, assays = matrix.columns.index, matrix.rows.index
    kept, measured = ~(samples.str.fullmatch(_CONTROL_SAMPLE) | is_control), ~assays.str.fullmatch(_CONTROL_ASSAY)
    controls = [*samples[~kept], *assays[~measured]]
    repairs = matrix.repairs + [f"Left out Olink's controls: {quoted(controls)}."] * bool(controls)
    return Matrix(matrix.values[measured][:, kept], matrix.rows[measured], matrix.columns[kept], repairs, "log")


def read_wide(source: Input, reading: Reading) -> Matrix:
    rows = source.rows()
    titles = [plain_name(row[0]) if row else "" for row in rows]
    assays, last = rows[position(titles, "assay", source.path)], position(titles, "olinkid", source.path)
    kind = next((row[0] for row in rows[:last] if row and re.fullmatch(r"(?i).* data", row[0])), "NPX data")
    if not kind.upper().startswith("NPX"):
        raise InputError(f"{source.path.name} holds Olink's {kind}. Export the NPX values.")
    cells = as_frame(filter(any, rows[last + 1 :]), assays)
    cells = cells[(cells.iloc[:, 0] != "") & ~cells.iloc[:, 0].str.fullmatch(_BELOW_THE_SAMPLES)]
    cells = cells.set_axis(pd.Index(cells.iloc[:, 0], name=None)).replace({"No Data": ""})
    is_assay = as_frame([rows[last]], assays).iloc[0].str.startswith("OID").to_numpy()
    notes = cells.loc[:, ~is_assay & cells.columns.str.fullmatch(r"(?i)plate ?id|qc warning")]
    values = numbers_of(cells.loc[:, is_assay].T, source.path)
    features = pd.DataFrame(index=cells.columns[is_assay].rename("Assay"))
    return _without_controls(Matrix(values, features, notes.set_axis(numbered(notes), axis="columns")))


def read_long(source: Input, reading: Reading) -> Matrix:
    table, names = source.table, source.names
    cells = table.frame(list(range(len(names)))).set_axis(numbered(table.header), axis="columns")
    sample, assay = (cells.columns[position(names, name, source.path)] for name in ("sampleid|sample id", "assay"))
    offered = [name for name in cells if plain_name(name).endswith("npx")]
    values = reading.choose("values", offered, cells.columns[names.index("npx")])
    is_control = cells[sample].str.fullmatch(_CONTROL_SAMPLE)
    for name, column in cells.items():
        if plain_name(name) in ("sampletype", "sample type", "assaytype", "assay type"):
            is_control |= column.str.contains(r"(?i)control|ctrl")
    # A protein may be on several panels, each time under another id.
    ids = cells.columns[names.index("olinkid")] if "olinkid" in names else assay
    cells = cells.drop(columns=[name for name in cells if re.fullmatch(_OF_AN_ASSAY, plain_name(name))])
    matrix = spread(cells[~is_control].replace({values: {"No Data": ""}}), sample, ids, values, source.path)
    proteins = cells.drop_duplicates(ids).set_index(ids, drop=False)[assay][matrix.rows.index]
    repairs = matrix.repairs + [f"Left out {is_control.sum():,} rows of Olink's controls."] * bool(is_control.any())
    return _without_controls(replace(matrix, rows=pd.DataFrame(index=pd.Index(proteins)), repairs=repairs))


def _is_wide(source: Input) -> bool:
    return all(re.search(rf'(?im)^[" ]*{title}[" ]*[\t,;]', source.start) for title in ("Panel", "Assay")) and (
        "olink" in source.start.casefold() and not re.match(r"(?i).*[\t,;]\"?NPX\b", source.start)
    )


WIDE = Format("olink", "Olink, wide", _is_wide, read_wide)
LONG = Format("olink-long", "Olink, long", lambda source: {"npx", "assay"} <= set(source.names), read_long)
