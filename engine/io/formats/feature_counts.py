"""featureCounts, whose columns are named by the paths of the alignments."""

import re
from dataclasses import replace

from markerloom.engine.io.formats.base import Format, Input, sample_name
from markerloom.engine.io.matrix import Matrix, is_text, read_matrix
from markerloom.engine.io.reading import Reading

_ANNOTATIONS = {"geneid", "chr", "start", "end", "strand", "length"}


def read(source: Input, reading: Reading) -> Matrix:
    table = source.table
    others = (index for index, name in enumerate(source.names) if name not in _ANNOTATIONS)
    numeric = [index for index in others if not is_text(table.first_columns[index])]
    paths = [tuple(re.split(r"[/\\]", table.header[index])) for index in numeric]
    header = [*table.header]
    # Where every alignment has the same name, its folder names the sample.
    for names in ([sample_name(parts[: len(parts) - up] or parts) for parts in paths] for up in (0, 1)):
        if len(set(names)) == len(names):
            header = [dict(zip(numeric, names, strict=True)).get(index, name) for index, name in enumerate(header)]
            break
    return replace(
        read_matrix(replace(table, header=header), numeric, source.names.index("geneid"), are_whole=True),
        scale="counts",
    )


FORMAT = Format(
    "featurecounts",
    "featureCounts",
    lambda source: _ANNOTATIONS.issubset(source.names),
    read,
    r".*featureCounts\.(txt|tsv)",
)
