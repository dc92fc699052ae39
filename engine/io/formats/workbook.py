"""A workbook with several tables, of which one is read."""

import re
from pathlib import Path

from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.sheets import WORKBOOKS, sheet_text, table_sheets
from markerloom.engine.io.text import read_errors

# As qPCR instruments and Olink name the sheet.
_USUAL = re.compile(r"results|npx data", re.IGNORECASE)


def _has_several_tables(source: Input) -> bool:
    with read_errors(source.path):
        return source.has_suffix(*WORKBOOKS) and len(table_sheets(source.path)) > 1


def read(source: Input, reading: Reading) -> Path:
    with read_errors(source.path):
        sheets = table_sheets(source.path)
        is_exported = not {"Sample Setup", "Amplification Data", "Melt Curve Raw Data"}.isdisjoint(sheets)
        usual = next((name for name in sheets if _USUAL.fullmatch(name) and (is_exported or "NPX" in name)), None)
        name = reading.choose("part", sheets, usual, f"{source.path.name} has tables on several sheets.")
        file = reading.scratch() / f"{source.path.stem[:100]}, sheet {list(sheets).index(name) + 1}.tsv"
        file.write_text(sheet_text(sheets[name], source.path), encoding="utf-8")
    return file


FORMAT = Format("workbook", "A workbook", _has_several_tables, read)
