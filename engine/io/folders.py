"""A folder with one file of counts for each sample, as the GDC and HTSeq give them."""

from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.core.limits import check_memory, check_shape
from markerloom.engine.io.formats import read_expression_file
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.table import find_table

_NOT_COUNTS = ("manifest", "annotations", "gdc_manifest", "gdc_sample_sheet", "clinical", "metadata", "readme")


def files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.is_file() and file.suffix != ".parcel")


def is_sample_sheet(table: pd.DataFrame) -> bool:
    return {"File Name", "Sample ID"} <= set(table.columns)


def read_folder(folder: Path, samples: Path | None) -> Matrix:
    """The GDC's sample sheet, in the folder or given as `samples`, says which file is which sample."""
    files = [file for file in files_in(folder) if not (samples and file.resolve() == samples.resolve())]
    sheets = [samples, *(file for file in files if file.name.startswith("gdc_sample_sheet"))]
    tables = (find_table(path).frame() for path in sheets if path and path.suffix.lower() != ".cls")
    sheet = next(filter(is_sample_sheet, tables), None)
    if sheet is None:
        files = [file for file in files if not file.name.casefold().startswith(_NOT_COUNTS)]
    else:
        sheet = sheet.drop_duplicates("File Name").set_index("File Name")
        files = [file for file in files if file.name in sheet.index]
    if not files:
        raise InputError(
            f"The folder {folder} holds no files of counts{'' if sheet is None else ' that its sample sheet names'}."
        )

    first = read_expression_file(files[0])
    check_shape(len(first.rows), len(files), folder)
    check_memory(4 * len(first.rows) * len(files), f"reading {folder.name}")
    values, names = np.empty((len(files), len(first.rows)), np.float32), []
    for position, file in enumerate(files):
        matrix = read_expression_file(file) if position else first
        if len(matrix.columns) != 1 or not matrix.rows.index.equals(first.rows.index):
            raise InputError(
                f"{file.name} does not hold one sample with the genes of {files[0].name}. Move it out of {folder}."
            )
        values[position] = matrix.values[:, 0]
        names.append(matrix.columns.index[0])
    repairs = [f"Joined {len(files)} files of one sample each.", *first.repairs]
    if sheet is None:
        return Matrix(values.T, first.rows, pd.DataFrame(index=names), repairs, first.scale)
    if absent := sorted(set(sheet.index) - {file.name for file in files}):
        repairs.append(f"The sample sheet also names files that are not in the folder: {quoted(absent, 2)}.")
    rows = sheet.loc[[file.name for file in files]].reset_index(drop=True)
    # A sample sequenced twice keeps both files; their barcode keeps them with one patient.
    copy = rows.groupby("Sample ID").cumcount()
    ids = rows["Sample ID"].where(copy == 0, rows["Sample ID"] + " (" + (copy + 1).astype(str) + ")")
    notes = rows.drop(columns=["Sample ID", "File ID", "Data Category", "Data Type"], errors="ignore")
    return Matrix(values.T, first.rows, notes.set_axis(pd.Index(ids)), repairs, first.scale)
