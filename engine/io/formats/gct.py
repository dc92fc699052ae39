"""The Broad Institute's GCT 1.3. Version 1.2 is a plain table."""

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.formats.wide import with_notes
from markerloom.engine.io.matrix import Matrix, read_matrix
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.table import find_table


def read(source: Input, reading: Reading) -> Matrix:
    sizes = [cell for cell in [*source.table.preamble, []][1] if cell]
    if len(sizes) != 4 or not all(size.isdecimal() for size in sizes):
        raise InputError(f"The second line of {source.path.name} should hold the four sizes of a GCT 1.3 table.")
    table = find_table(source.path, fewest_rows=(notes := int(sizes[3])) + 10)
    matrix = read_matrix(table.after_rows(notes), range(1 + int(sizes[2]), len(table.header)))
    matrix.is_oriented = False
    return with_notes(matrix, table, notes)


FORMAT = Format("gct", "GCT 1.3", lambda source: source.start.lstrip('"').startswith("#1.3"), read)
