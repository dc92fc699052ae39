"""A qPCR instrument's results, with a row for each well."""

import re
from dataclasses import replace
from itertools import takewhile

import numpy as np

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.scale import LAST_CYCLE
from markerloom.engine.io.formats.base import Format, Input, plain_name, position
from markerloom.engine.io.formats.long import spread
from markerloom.engine.io.matrix import Matrix, numbers_of
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.samples import numbered
from markerloom.engine.io.table import as_frame

# Some instruments write the T of CT in Cyrillic.
_CYCLE = "ct|cq|cp|crt|c\N{CYRILLIC SMALL LETTER TE}|c\\(t\\)|(ct|cq) value"
_SAMPLE, _TARGET = "sample|sample ?(name|id)", "target|(target|detector|assay|gene)( name)?"
_NOT_DETECTED = r"(?i)undetermined|undet\.?|no c[tq]|no amp.*|not detected"
_CONTROL = r"(?i)ntc\d*|nrt|no.?rt|std.*|standard|(neg|pos)\w* c(on)?tro?l.*|water|h2o|blank"


def _is_header(row: list[str]) -> bool:
    names = list(map(plain_name, row))
    return all(any(re.fullmatch(pattern, name) for name in names) for pattern in (_CYCLE, _SAMPLE, _TARGET))


def _recognises(source: Input) -> bool:
    lines = source.start.splitlines()[:80]
    is_sectioned = any(line.startswith(("[Sample Setup]", "* Block Type")) for line in lines)
    return is_sectioned or any(_is_header(re.split(r'["\t,;]+', line[:2000])) for line in lines)


def read(source: Input, reading: Reading) -> Matrix:
    rows = source.rows()
    at = next((index for index, row in enumerate(rows) if _is_header(row)), None)
    if at is None:
        raise InputError(f"{source.path.name} has no results with a sample, a target and a Ct. Export the results too.")
    below = takewhile(lambda row: not row[0].startswith("["), filter(any, rows[at + 1 :]))
    cells, names = as_frame(below, numbered(rows[at])), list(map(plain_name, rows[at]))
    sample, target, cycle = (cells.columns[position(names, each, source.path)] for each in (_SAMPLE, _TARGET, _CYCLE))
    wells = cells[(cells[sample] != "") & (cells[target] != "")]
    is_left_out = wells[sample].str.fullmatch(_CONTROL)
    for name, column in zip(names, wells.columns, strict=True):
        if name in ("task", "content", "omit"):
            is_left_out |= wells[column].str.fullmatch("(?i)true" if name == "omit" else rf"{_CONTROL}|ntc.*|nrt.*")
    repairs = [f"Left out {is_left_out.sum()} wells of controls or marked Omit."] * bool(is_left_out.any())
    wells = wells[~is_left_out]

    # Bio-Rad writes NaN or N/A for a well that never crossed the threshold.
    is_absent = wells[cycle].str.fullmatch(rf"{_NOT_DETECTED}|nan|n/a" if "content" in names else _NOT_DETECTED)
    cycles = numbers_of(wells[[cycle]].mask(is_absent, "", axis="index").set_axis(wells[target]), source.path)[:, 0]
    grouped = wells.assign(**{cycle: cycles, "#absent": is_absent}).groupby([sample, target], sort=False)
    means = grouped[cycle].mean().fillna(grouped["#absent"].any().map({True: LAST_CYCLE, False: np.nan}))
    if len(means) < len(wells):
        repairs.append("Averaged the cycles of replicate wells, leaving out those that did not amplify.")
    if is_absent.any():
        words = quoted(wells[cycle][is_absent].unique())
        repairs.append(f"A target that was {words} in all of a sample's wells counts as cycle {LAST_CYCLE}.")
    kept = [
        name for name in wells if name not in (sample, target, cycle) and not re.search(_MEASURED, plain_name(name))
    ]
    # A column describes a sample only if all its wells agree.
    kept = [name for name in kept if (wells.groupby(sample)[name].nunique() == 1).all() and wells[name].nunique() > 1]
    averaged = grouped[kept].first() if kept else means.to_frame()[[]]
    averaged[cycle] = means.astype("str").where(means.notna(), "")
    matrix = spread(averaged.reset_index(), sample, target, cycle, source.path)
    return replace(matrix, repairs=repairs, scale="ct")


_MEASURED = r"\b(well|ct|cq|rq|quantity|threshold|baseline|color|tm\d?)\b"
FORMAT = Format("qpcr", "qPCR results", _recognises, read)
