"""A table whose columns have types, as in Parquet and in R."""

from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.matrix import ANNOTATION, Matrix
from markerloom.engine.io.reading import Reading

_MOST_COLUMNS_OF_A_LONG_TABLE = 60


def from_frame(table: pd.DataFrame, path: Path, reading: Reading) -> Matrix | Path:
    """Return the table's matrix or, where its rows have no ids of their own and it may be long, a file of its text."""
    table = table.rename(columns=str)
    is_value = np.array([kind.kind in "fiu" and not ANNOTATION.fullmatch(name) for name, kind in table.dtypes.items()])
    text, numbers = table.loc[:, ~is_value].astype("str"), table.loc[:, is_value]
    if not is_value.any():
        raise InputError(f"{path.name} needs a column of gene or sample names, and columns of numbers.")
    may_be_long = len(table.columns) <= _MOST_COLUMNS_OF_A_LONG_TABLE and len(text.columns) > 1
    if text.columns.empty or reading.choices.id_column or (may_be_long and not text.iloc[:, 0].is_unique):
        table.to_csv(file := reading.scratch() / f"{path.name[:100]}.tsv", sep="\t", index=False)
        return file
    return Matrix(
        numbers.to_numpy(np.float32, na_value=np.nan, copy=True),
        text.iloc[:, 1:].set_axis(pd.Index(text.iloc[:, 0].fillna(""))),
        pd.DataFrame(index=numbers.columns),
        is_oriented=False,
        typed_row=lambda row: list(map(str, numbers.iloc[row])),
        typed_column=lambda column: list(map(str, numbers.iloc[:, column])),
    )
