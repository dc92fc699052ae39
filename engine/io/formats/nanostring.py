"""NanoString's nCounter: one lane's RCC file, and the RCC Collector's export of many."""

import re

import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.formats.base import Format, Input, plain_name, sample_name
from markerloom.engine.io.matrix import Matrix, numbers_of
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.table import as_frame

_ATTRIBUTES = {"sample id": "Sample ID", "sample date": "Sample Date", "date": "Sample Date"}
_ATTRIBUTES |= {"cartridgeid": "Cartridge", "cartridge id": "Cartridge"}


def _counts(source: Input, rows: list[list[str]], samples: pd.DataFrame) -> Matrix:
    """Read rows of a code class, a name, an accession and each sample's count."""
    cells = as_frame(rows, ["CodeClass", "Name", "Accession", *samples.index])
    # The names of miRNA probes carry a correction factor.
    cells = cells.set_axis(pd.Index(cells.iloc[:, 1].str.replace(r"\|[\d.]+$", "", regex=True), name="Name"))
    return Matrix(numbers_of(cells.iloc[:, 3:], source.path), cells.iloc[:, :1], samples)


def read_rcc(source: Input, reading: Reading) -> Matrix:
    sections, section = {"": list[list[str]]()}, ""
    for row in filter(any, source.rows()):
        if re.fullmatch(r"</?\w+>", row[0]):
            sections[section := row[0].strip("<>")] = []
        else:
            sections[section].append(row)
    if "/Code_Summary" not in sections or len(sections.get("Code_Summary", ())) < 2:
        raise InputError(f"{source.path.name} has no whole Code_Summary, so it may have been cut short. Copy it again.")
    named = [["sample id" if key == "ID" else key, *rest] for key, *rest in sections.get("Sample_Attributes", ())]
    notes = {
        _ATTRIBUTES[plain_name(row[0])]: row[1]
        for row in [*named, *sections.get("Lane_Attributes", ())]
        if plain_name(row[0]) in _ATTRIBUTES and len(row) > 1
    }
    matrix = _counts(source, sections["Code_Summary"][1:], source.one_sample().assign(**notes))
    matrix.scale = "counts"
    return matrix


def read_collector(source: Input, reading: Reading) -> Matrix:
    rows = list(filter(any, source.rows()))
    titles = [plain_name(row[0]) for row in rows]
    if "code class" not in titles:
        raise InputError(f"{source.path.name} lacks the row 'Code Class' above its counts. Export it again.")
    above, below = rows[: titles.index("code class")], rows[titles.index("code class") + 1 :]
    files = list(filter(None, rows[titles.index("file name")][3:]))
    notes = as_frame(
        [row for row, title in zip(above, titles, strict=False) if title in _ATTRIBUTES], range(3 + len(files))
    )
    samples = notes.iloc[:, 3:].T.set_axis([_ATTRIBUTES[plain_name(name)] for name in notes[0]], axis="columns")
    names = pd.Index([sample_name((file,)) for file in files], dtype="str")
    return _counts(source, [row for row in below if any(row[1:])], samples.set_axis(names))


RCC = Format(
    "rcc",
    "NanoString RCC",
    lambda source: "<Sample_Attributes>" in source.start,
    read_rcc,
    r".*\.rcc",
)
COLLECTOR = Format(
    "nanostring",
    "NanoString's RCC Collector",
    lambda source: bool(re.search(r'(?ims)^"?File Attributes\b.*^"?File name"?\s*[\t,;]', source.start)),
    read_collector,
)
