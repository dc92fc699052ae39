"""STAR's counts of one sample, as it writes them and as the GDC hands them out."""

from dataclasses import replace

import numpy as np

from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.matrix import Matrix, read_matrix
from markerloom.engine.io.reading import Reading

STRANDS = ["unstranded", "forward", "reverse"]
_GDC_COLUMNS = dict(zip(STRANDS, ["unstranded", "stranded first", "stranded second"], strict=True))
# A stranded library has this share of its reads on one strand. Otherwise the unstranded counts are the safe ones.
_STRANDED = 0.8


def read(source: Input, reading: Reading) -> Matrix:
    matrix = read_matrix(
        source.table.without_header(["gene", *STRANDS, *source.table.header[4:]]), [1, 2, 3], are_whole=True
    )
    totals = np.nansum(matrix.values[~matrix.rows.index.str.match("N_|(?i:total|sum)$"), 1:], axis=0, dtype=float)
    found = STRANDS[1 + totals.argmax()] if totals.max() > _STRANDED * totals.sum() else STRANDS[0]
    column = STRANDS.index(strand := reading.choose("values", STRANDS, found))
    library = f"a {strand}-stranded" if column else "an unstranded"
    note = f"Took STAR's counts for {library} library, in column {column + 2}."
    return Matrix(matrix.values[:, [column]], matrix.rows, source.one_sample(), [note], "counts")


def read_gdc(source: Input, reading: Reading) -> Matrix:
    strand = reading.choose("values", [each for each in STRANDS if _GDC_COLUMNS[each] in source.names], STRANDS[0])
    counts = read_matrix(source.table, [source.names.index(_GDC_COLUMNS[strand])])
    return replace(counts, columns=source.one_sample(), scale="counts", repairs=[f"Took STAR's {strand} counts."])


FORMAT = Format(
    "star",
    "STAR's gene counts",
    lambda source: source.names[0] == "n unmapped" and len(source.names) >= 4,
    read,
    r".*ReadsPerGene\.out\.tab",
)
GDC = Format("gdc", "The GDC's STAR counts", lambda source: "unstranded" in source.names, read_gdc)
