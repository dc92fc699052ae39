"""Finding a column of the sample table, and reading it as numbers."""

import pandas as pd

from markerloom.engine.core.errors import InputError, quoted


def column_of(samples: pd.DataFrame, name: str | None, role: str) -> pd.Series:
    """The column with this name, or the only one that differs from it in letter case alone."""
    alike = [column for column in samples if name and column.casefold() == name.casefold()]
    if name in alike or len(alike) == 1:
        return samples[name if name in alike else alike[0]]
    known = f"Its columns are {quoted(samples, 20)}." if len(samples.columns) else "Give one with --samples."
    raise InputError(f"The sample table has no {role} column '{name}'. {known}")


def as_numbers(values: pd.Series) -> pd.Series | None:
    """The column as numbers, if nearly all its values are."""
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").astype(float)
    return numbers if numbers.count() > 0.8 * values.count() else None
