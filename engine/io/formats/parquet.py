"""Parquet files."""

from pathlib import Path

from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.formats.frames import from_frame
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.sheets import read_parquet
from markerloom.engine.io.text import read_errors


def read(source: Input, reading: Reading) -> Matrix | Path:
    with read_errors(source.path):
        table = read_parquet(source.path)
    return from_frame(table, source.path, reading)


FORMAT = Format("parquet", "Parquet", lambda source: source.has_suffix(".parquet"), read)
