"""Finding a column of the sample table, and reading it as numbers."""

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError, quoted


def column_of(samples: pd.DataFrame, name: str | None, role: str) -> pd.Series:
    """The column with this name, or the only one that differs from it in letter case alone."""
    alike = [column for column in samples if name and column.casefold() == name.casefold()]
    if name in alike or len(alike) == 1:
        return samples[name if name in alike else alike[0]]
    known = f"Its columns are {quoted(samples, 20)}." if len(samples.columns) else "Give one with --samples."
    raise InputError(f"The sample table has no {role} column '{name}'. {known}")


def column_and_value(samples: pd.DataFrame, typed: str, role: str) -> tuple[pd.Series, str | None]:
    """Return the column and value of COLUMN=VALUE, or of COLUMN alone. A column's name may hold an equals sign."""
    named = max((name for name in samples if f"{typed}=".startswith(f"{name}=")), key=len, default="")
    rest, equals, value = (part.strip() for part in typed[len(named) :].partition("="))
    return column_of(samples, named + rest, role), value if equals else None


def as_numbers(values: pd.Series) -> pd.Series | None:
    """Return the column as numbers, if nearly all its values are."""
    numbers = parsed_numbers(values)
    return numbers if numbers.count() > 0.8 * values.count() else None


def parsed_numbers(values: pd.Series) -> pd.Series:
    """Return the finite numbers in a column of text. A comma is a decimal mark, unless only some thousands have one."""
    with_comma = values[values.str.contains(",", na=False)]
    is_grouping = with_comma.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?").all() and (
        len(with_comma) < 0.9 * values.count() or with_comma.str.contains(r"\.|,.*,").any()
    )
    numbers = pd.to_numeric(values.str.replace(",", "" if is_grouping else "."), errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))
