"""Illumina's tables from GenomeStudio or GEO, in which each sample's signal has detection columns beside it."""

import re
from dataclasses import replace

from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.formats.columns import value_columns
from markerloom.engine.io.matrix import Matrix, read_matrix
from markerloom.engine.io.reading import Reading

_SIGNAL = re.compile(r"[ ._:-]*AVG[ ._]Signal[ ._:-]*", re.IGNORECASE)
_DETECTION = re.compile(r"(.*[ :-])?detection( ?p ?-?val(ue)?s?|[ :-].*)?( ?\d+)?")
_BEADS = re.compile(r".*\b(avg nbeads|bead std(err|ev)|narrays|array stdev|(min|max) signal)\b.*")
_IDS = ("probe id", "id ref", "probeid", "targetid")


def read(source: Input, reading: Reading) -> Matrix:
    table, names = source.table, source.names
    offered = [table.header[names.index(name)] for name in _IDS if name in names] or table.header[:1]
    ids = table.header.index(reading.choose("id_column", offered, offered[0]))
    signals = [at for at, name in enumerate(table.header) if _SIGNAL.search(name)] or [
        at for at in value_columns(table, ids) if not (_is_beside(names[at]) or names[at] in _IDS)
    ]
    header = [_SIGNAL.sub("", name) or source.one_sample().index[0] for name in table.header]
    described = [at for at, name in enumerate(names) if at != ids and name in ("symbol", "targetid", "ilmn gene")]
    for at in described:
        header[at] = f"Symbol ({header[at]})"
    matrix = read_matrix(replace(table, header=header), signals, ids, described)
    return replace(matrix, repairs=[*matrix.repairs, "Left out the columns of detection p-values and bead statistics."])


def _is_beside(name: str) -> bool:
    return bool(_DETECTION.fullmatch(name) or _BEADS.fullmatch(name))


def _recognises(source: Input) -> bool:
    header = source.table.header
    return any(map(_SIGNAL.search, header)) or 4 * sum(map(_is_beside, source.names)) >= max(len(header) - 20, 4)


FORMAT = Format("illumina", "Illumina, with detection columns", _recognises, read)
