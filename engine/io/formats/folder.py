"""A folder with one file for each sample, as pipelines and the GDC leave them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.core.limits import check_memory, check_shape
from markerloom.engine.io.formats.base import Format, sample_name
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.table import find_table

_NOT_COUNTS = re.compile(
    r"(manifest|annotations|gdc_manifest|gdc_sample_sheet|clinical|metadata|readme|license).*|.*\.(summary|log|md5)",
    re.IGNORECASE,
)
_GENES_OF_TRANSCRIPTS = re.compile(r".*(tx2gene|t2g|transcripts?_to_genes?).*\.(tsv|csv|txt)(\.gz)?", re.IGNORECASE)
# The tables in which nf-core has already joined the samples, and MaxQuant's.
_JOINED = re.compile(r"\w+\.merged\.gene_counts\.tsv|proteinGroups\.txt")
_GENE_LEVEL = re.compile(r".*\.genes\.(results|sf)(\.gz)?")
_THREADS, _FEWEST_WITHOUT_A_CHOICE = 4, 3


def is_sample_sheet(table: pd.DataFrame) -> bool:
    return {"File Name", "Sample ID"} <= set(table.columns)


def _all_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.is_file() and file.suffix != ".parcel")


def _kinds(folder: Path, formats: Sequence[Format]) -> dict[str, list[Path]]:
    """Return the sets of files that a pipeline's own names show, each under a title. The best comes first."""
    files = _all_files(folder)
    kinds = {file.relative_to(folder).as_posix(): [file] for file in files if _JOINED.fullmatch(file.name)}
    for each in formats:
        if named := [file for file in files if each.files and re.fullmatch(rf"(?i)({each.files})(\.gz)?", file.name)]:
            kinds[f"{each.name} files"] = [file for file in named if _GENE_LEVEL.fullmatch(file.name)] or named
    return kinds


def needed_files(folder: Path, formats: Sequence[Format]) -> list[Path]:
    files, kinds = _all_files(folder), _kinds(folder, formats)
    needed = {file for each in kinds.values() for file in each}
    return [file for file in files if not kinds or file in needed or _GENES_OF_TRANSCRIPTS.fullmatch(file.name)]


def read_folder(
    folder: Path, reading: Reading, formats: Sequence[Format], read: Callable[[Path, Reading], Matrix]
) -> Matrix | Path:
    """Join the samples' files, or return the one file that holds them all.

    The GDC's sample sheet, in the folder or given as the sample table, says which file is which sample.
    """
    given = [path.resolve() for path in (reading.samples, reading.platform) if path]
    files = [file for file in _all_files(folder) if file.resolve() not in given]
    if maps := [file for file in files if _GENES_OF_TRANSCRIPTS.fullmatch(file.name)]:
        reading.transcripts = maps[0]
    sheets = [reading.samples, *(file for file in files if file.name.startswith("gdc_sample_sheet"))]
    tables = (find_table(path).frame() for path in sheets if path and path.suffix.lower() != ".cls")
    if (sheet := next(filter(is_sample_sheet, tables), None)) is not None:
        return _by_sample_sheet(folder, files, sheet, reading, read)
    files = [file for file in files if not _NOT_COUNTS.fullmatch(file.name) and file not in maps]
    if kinds := _kinds(folder, formats):
        is_plain = len(kinds) == 1 or sum(not title.endswith(" files") for title in kinds) == 1
        doubt = f"{folder.name} holds the results of several programs."
        title = next(iter(kinds))
        files = kinds[title if len(kinds) == 1 else reading.choose("part", kinds, title if is_plain else None, doubt)]
    elif len(files) > 1 and (reading.choices.part or not _look_alike(files)):
        inside = {file.relative_to(folder).as_posix(): file for file in files}
        doubt = f"{folder.name} holds several tables, which are not one for each sample."
        return inside[reading.choose("part", inside, None, doubt)]
    if not files:
        raise InputError(f"The folder {folder} holds no files of counts.")
    return files[0] if len(files) == 1 else _joined(folder, files, reading, read)


def _look_alike(files: Sequence[Path]) -> bool:
    """Tell whether these could be one file for each sample, by the shape of the first two tables."""
    try:
        widths = [len(find_table(file).header) for file in files[:2]]
    except InputError:
        return len(files) > _FEWEST_WITHOUT_A_CHOICE
    return widths[0] == widths[1] or len(files) > _FEWEST_WITHOUT_A_CHOICE


def _joined(folder: Path, files: Sequence[Path], reading: Reading, read: Callable[[Path, Reading], Matrix]) -> Matrix:
    first = read(files[0], reading)
    check_shape(len(first.rows), len(files), folder)
    check_memory(4 * len(first.rows) * len(files), f"reading {folder.name}")
    values = np.empty((len(files), len(first.rows)), np.float32)

    def fill(position: int) -> tuple[pd.DataFrame, list[str]]:
        try:
            matrix = read(files[position], replace(reading, decisions={**reading.decisions})) if position else first
        except InputError as error:
            raise InputError(f"In {files[position].relative_to(folder)}: {error}") from None
        order = _order_of(matrix.rows.index, first.rows.index)
        if len(matrix.columns) != 1 or order is None or matrix.scale != first.scale:
            this, that = (file.relative_to(folder) for file in (files[position], files[0]))
            raise InputError(f"{this} does not hold one sample with the genes of {that}. Move it out of {folder.name}.")
        values[position] = matrix.values[order, 0]
        return matrix.columns, matrix.repairs

    pool = ThreadPoolExecutor(_THREADS)
    try:
        columns, notes = zip(*pool.map(fill, range(len(files))), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
    samples, counts = pd.concat(columns), Counter(note for each in notes for note in each)
    if samples.index.has_duplicates:
        samples.index = _distinct_names([file.relative_to(folder).parts for file in files]) or samples.index
    repairs = [note if count == len(files) else f"In {count} files: {note}" for note, count in counts.items()]
    repairs.insert(0, f"Joined {len(files)} files of one sample each.")
    return Matrix(values.T, first.rows, samples, repairs, first.scale, of_transcripts=first.of_transcripts)


def _order_of(ids: pd.Index, wanted: pd.Index) -> np.ndarray | slice | None:
    """Return where each wanted id lies among `ids`, or None if they are not the same ids."""
    if ids.equals(wanted):
        return slice(None)
    order = ids.get_indexer(wanted) if ids.is_unique and wanted.is_unique and len(ids) == len(wanted) else None
    return None if order is None or (order < 0).any() else order


def _distinct_names(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """Return the names of the innermost folders that tell these files apart, or else their own whole names."""
    levels = ([sample_name(parts[: len(parts) - up] or parts) for parts in paths] for up in range(1, len(paths[0])))
    stems = [re.sub(r"(\.(txt|tsv|csv|counts?|htseq|gz))+$", "", parts[-1]) for parts in paths]
    return next((names for names in [*levels, stems] if len(set(names)) == len(names)), [])


def _by_sample_sheet(
    folder: Path, files: Sequence[Path], sheet: pd.DataFrame, reading: Reading, read: Callable[[Path, Reading], Matrix]
) -> Matrix:
    sheet = sheet.drop_duplicates("File Name").set_index("File Name")
    if not (files := [file for file in files if file.name in sheet.index]):
        raise InputError(f"The folder {folder} holds no files of counts that its sample sheet names.")
    matrix = _joined(folder, files, reading, read)
    if absent := sorted(set(sheet.index) - {file.name for file in files}):
        matrix.repairs.append(f"The sample sheet also names files that are not in the folder: {quoted(absent, 2)}.")
    rows = sheet.loc[[file.name for file in files]].reset_index(drop=True)
    # A sample sequenced twice keeps both files; their barcode keeps them with one patient.
    copy = rows.groupby("Sample ID").cumcount()
    ids = rows["Sample ID"].where(copy == 0, rows["Sample ID"] + " (" + (copy + 1).astype(str) + ")")
    notes = rows.drop(columns=["Sample ID", "File ID", "Data Category", "Data Type"], errors="ignore")
    reading.has_used_samples = reading.samples is not None and is_sample_sheet(find_table(reading.samples).frame())
    return replace(matrix, columns=notes.set_axis(pd.Index(ids)))
