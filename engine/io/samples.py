"""The sample table: annotations as text, matched to the expression file's samples."""

from pathlib import Path

import pandas as pd

from markerloom.engine.errors import InputError, quoted
from markerloom.engine.io.text import MISSING, read_table


def read_samples(path: Path) -> pd.DataFrame:
    """Every column as text."""
    table = read_table(path).frame()
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"{path.name} has more than one column named {quoted(repeated)}. Rename one of them.")
    return table.mask(table.isin(MISSING))


def id_column(table: pd.DataFrame, ids: pd.Index) -> tuple[str, int]:
    """The column that holds the most of these ids, and how many it holds."""
    matches = {column: int(_keys(ids).isin(_keys(pd.Index(table[column].dropna()))).sum()) for column in table}
    column = max(matches, key=matches.__getitem__)
    return column, matches[column]


def align_samples(table: pd.DataFrame, ids: pd.Index, path: Path) -> tuple[pd.DataFrame, list[str]]:
    """One row for each id, empty where the table has none."""
    column, matched = id_column(table, ids)
    if not matched:
        raise InputError(
            f"No sample of the expression file is in {path.name}. The expression file has {quoted(ids, 3)}; "
            f"{path.name} has {quoted(table[column].dropna(), 3)}. Use the same ids in both."
        )
    table = table.dropna(subset=column).drop_duplicates()
    keys = _keys(pd.Index(table[column]))
    if keys.has_duplicates:
        repeated = table[column][keys.duplicated()].unique()
        raise InputError(f"{path.name} has differing rows for {quoted(repeated)}. Keep one row for each sample.")
    aligned = table.drop(columns=column).set_axis(keys).reindex(_keys(ids)).set_axis(ids)
    repairs = []
    if matched < len(ids):
        absent = ids[~_keys(ids).isin(keys)]
        repairs.append(f"{path.name} has no row for {quoted(absent)}, so they have no annotations.")
    for name in aligned:
        respelled = _commonest_spelling(aligned[name])
        changed = aligned[name][respelled.notna() & (respelled != aligned[name])].unique()
        if len(changed):
            repairs.append(f"In '{name}', {quoted(changed)} took the commonest spelling of the same value.")
            aligned[name] = respelled
    return aligned, repairs


def _keys(ids: pd.Index) -> pd.Index:
    return ids.astype(str).str.casefold()


def _commonest_spelling(values: pd.Series) -> pd.Series:
    keys = values.str.casefold().str.replace(r"\s+", " ", regex=True)
    spellings = pd.DataFrame({"key": keys, "value": values}).groupby(["key", "value"]).size()
    commonest = spellings.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("key")
    return keys.map(commonest.set_index("key")["value"]).astype(values.dtype)
