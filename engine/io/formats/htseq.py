"""HTSeq's counts: one sample with no header, and each gene's id, count and any further attributes."""

import re
from dataclasses import replace

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.matrix import Matrix, is_text, read_matrix
from markerloom.engine.io.numbers import NUMBER_LIKE
from markerloom.engine.io.reading import Reading
from markerloom.engine.knowledge.genes import possible_symbols


def lacks_header(source: Input) -> bool:
    """Tell whether the first row is a gene with its values, and perhaps its name, like the rows under it."""
    table = source.table
    first, *rest = table.header
    below = table.first_rows[0] if table.first_rows else [""] * len(table.header)
    numbers = [name for name in rest if NUMBER_LIKE.fullmatch(name)]
    words = [position for position, name in enumerate(rest, 1) if name and not NUMBER_LIKE.fullmatch(name)]
    if not numbers or not all(is_text([row[at] for row in table.first_rows] + [rest[at - 1]]) for at in words):
        return False
    is_like_next_id = bool(re.search(r"\d", first)) and re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", below[0])
    is_gene = bool(possible_symbols(first) or re.match(r"ENS[A-Z]*\d", first)) or is_like_next_id
    return is_gene or (not words and any("." in name or "," in name for name in numbers))


def read(source: Input, reading: Reading) -> Matrix:
    table = source.table
    numeric = [position for position, name in enumerate(table.header) if position and NUMBER_LIKE.fullmatch(name)]
    if len(numeric) > 1:
        raise InputError(
            f"{table.path.name} has no header row: it starts with values for '{table.header[0]}'. Add the samples' ids."
        )
    names = ["gene", *(f"column {position + 1}" for position in range(1, len(table.header)))]
    if described := [position for position in range(1, len(names)) if position not in numeric]:
        names[described[0]] = "gene name"
    names[numeric[0]] = source.one_sample().index[0]
    return replace(read_matrix(table.without_header(names), numeric), columns=source.one_sample())


FORMAT = Format("htseq", "HTSeq", lacks_header, read)
