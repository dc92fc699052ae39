"""Every format, in the order in which a file is tried against them."""

from pathlib import Path

from markerloom.engine.io.formats import (
    archive,
    cbioportal,
    feature_counts,
    folder,
    gct,
    geo,
    h5ad,
    htseq,
    illumina,
    long,
    maxquant,
    nanostring,
    olink,
    parquet,
    qpcr,
    quantifiers,
    r_data,
    star,
    wide,
    workbook,
)
from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.reading import Reading

_OF_TEXT = [
    geo.SERIES,
    geo.DATASET,
    nanostring.RCC,
    nanostring.COLLECTOR,
    olink.WIDE,
    qpcr.FORMAT,
    gct.FORMAT,
    star.FORMAT,
    star.GDC,
    *quantifiers.FORMATS,
    feature_counts.FORMAT,
    maxquant.FORMAT,
    illumina.FORMAT,
    olink.LONG,
    long.FORMAT,
    htseq.FORMAT,
]


def _read_folder(source: Input, reading: Reading) -> Matrix | Path:
    return folder.read_folder(source.path, reading, _OF_TEXT, read_expression)


def files_read(path: Path) -> list[Path]:
    """Return the files of a folder that reading it may need, which leaves out a pipeline's alignments and logs."""
    return cbioportal.study_files(path) or folder.needed_files(path, _OF_TEXT)


FOLDER = Format("folder", "A folder with a file for each sample", lambda source: source.path.is_dir(), _read_folder)
# These need no look at the text, and leave no choice.
_BY_NAME = [cbioportal.FORMAT, FOLDER, archive.FORMAT, r_data.FORMAT, h5ad.FORMAT, parquet.FORMAT, workbook.FORMAT]
FORMATS = {each.name: each for each in [*_BY_NAME, *_OF_TEXT, wide.FORMAT]}


def read_expression(path: Path, reading: Reading) -> Matrix:
    """Read a file or folder by the format that recognises it, or by the one that the user chose."""
    source = Input(path)
    if chosen := next((each for each in _BY_NAME if each.recognises(source)), None):
        matrix = chosen.read(source, reading)
        if isinstance(matrix, Path):
            return read_expression(matrix, reading)
        if "format" not in reading.decisions:
            reading.choose("format", [chosen.name])
        return matrix
    # A folder's later files are first tried against the format of the first.
    earlier = reading.decisions["format"].value if "format" in reading.decisions else None
    found = next(
        (each for each in sorted(_OF_TEXT, key=lambda each: each.name != earlier) if each.recognises(source)),
        wide.FORMAT,
    )
    name = reading.choose("format", [found.name, wide.FORMAT.name, long.FORMAT.name], found.name)
    matrix = FORMATS[name].read(source, reading)
    assert isinstance(matrix, Matrix)
    return matrix
