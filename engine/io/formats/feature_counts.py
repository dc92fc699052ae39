"""featureCounts, whose columns are named by the paths of the alignments."""

import re
from dataclasses import replace

from markerloom.engine.io.formats.base import Format, Input, sample_name
from markerloom.engine.io.matrix import Matrix, is_text, read_matrix
from markerloom.engine.io.reading import Reading

_ANNOTATIONS = ["geneid", "chr", "start", "end", "strand", "length"]


def read(source: Input, reading: Reading) -> Matrix:
    table, count = source.table, len(_ANNOTATIONS)
    numeric = [index for index in range(count, len(table.header)) if not is_text(table.first_columns[index])]
    paths = [tuple(re.split(r"[/\\]", table.header[index])) for index in numeric]
    header = [*table.header]
    # Where every alignment has the same name, its folder names the sample.
    for names in ([sample_name(parts[: len(parts) - up] or parts) for parts in paths] for up in (0, 1)):
        if len(set(names)) == len(names):
            header = [dict(zip(numeric, names, strict=True)).get(index, name) for index, name in enumerate(header)]
            break
    return replace(read_matrix(replace(table, header=header), numeric), scale="counts")


FORMAT = Format(
    "featurecounts",
    "featureCounts",
    lambda source: source.names[: len(_ANNOTATIONS)] == _ANNOTATIONS,
    read,
    r".*featureCounts\.(txt|tsv)",
)
