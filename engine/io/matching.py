"""Finding each sample's row in a sample table, however the two files spell its id."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.io.barcodes import BARCODE
from markerloom.engine.io.formats.base import sample_name
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.samples import ROW_NUMBER_COLUMN, SAMPLE_COLUMN, numbered, without_missing

# A sample sheet has a row for each lane or run in which a sample was sequenced.
_OF_A_LANE = re.compile(
    r"(?i).*(fastq|fq|lane|flow.?cell|md5).*|"
    r"(bam|file|read|r|unit|run|srr)s?[ _.-]*([12]|id|name|path|accession)?|bases|bytes"
)
Key = Callable[[str], str | None]


def _loose(name: str) -> str:
    """Return ids as R and spreadsheets leave them: punctuation as dots, an X before a digit, no leading zeros."""
    name = re.sub(r"^(\d+)\.0$", r"\1", name)
    return re.sub(r"^x(?=\d)", "", re.sub(r"[\W_]", ".", name.casefold())).lstrip("0")


def _of_file(name: str) -> str:
    return sample_name(tuple(re.split(r"[/\\]", name)))


def _barcode(*parts: str, only: Callable[[re.Match[str]], bool] = lambda match: True) -> Key:
    def key(name: str) -> str | None:
        match = BARCODE.match(name)
        return (
            "-".join(match[part] for part in parts).upper()
            if match and only(match) and all(match[p] for p in parts)
            else None
        )

    return key


_VIAL = _barcode("site", "participant", "tissue", "vial")
_TISSUE = _barcode("site", "participant", "tissue")
_PATIENT = _barcode("site", "participant")
_BARE_PATIENT = _barcode("site", "participant", only=lambda match: not match["tissue"])
_PRIMARY_TUMOUR = _barcode("site", "participant", only=lambda match: match["tissue"] in ("01", "03"))
# From the closest match to the loosest: the key of a sample's id, the key of a row's, and what to report.
_LEVELS: Sequence[tuple[Key, Key, str]] = [
    (str, str, ""),
    (_loose, _loose, "by ignoring letter case, punctuation and R's X prefix"),
    (str, _of_file, "by leaving out the folders and endings of file names"),
    (_VIAL, _VIAL, "by their barcodes, up to the vial"),
    (_TISSUE, _TISSUE, "by their barcodes, up to the tissue"),
    (_PATIENT, _BARE_PATIENT, "to their patients' rows"),
    (_BARE_PATIENT, _PRIMARY_TUMOUR, "to the rows of their patients' primary tumours"),
]


def _match(ids: Sequence[str], listed: Sequence[str]) -> dict[str, tuple[list[int], str]]:
    """For each id that is found, its rows and how."""
    found: dict[str, tuple[list[int], str]] = {}
    for of_id, of_row, how in _LEVELS:
        if len(found) == len(ids):
            break
        rows: dict[str | None, list[int]] = {}
        # A row that already names one sample exactly cannot also be a loose spelling of another.
        taken = {row for matched, _ in found.values() for row in matched} if of_row in (_loose, _of_file) else set()
        for row, name in enumerate(listed):
            if name and row not in taken:
                rows.setdefault(of_row(name), []).append(row)
        for name in ids:
            if name not in found and (key := of_id(name)) and key in rows:
                found[name] = rows[key], how
    return found


def id_column(table: pd.DataFrame, ids: pd.Index) -> tuple[str, int]:
    """The column that names the most of these samples, most exactly, and how many it names."""

    def fit(column: str) -> tuple[int, int]:
        found = _match(some, table[column].tolist())
        return len(found), -sum(levels.index(how) for _, how in found.values())

    some, levels = ids[:: 1 + len(ids) // 500].tolist(), [how for *_, how in _LEVELS]
    # An id column is mostly distinct, which passes over the many clinical columns quickly.
    fits = {name: fit(name) for index, name in enumerate(table) if not index or 5 * table[name].nunique() > len(table)}
    column = max(fits, key=fits.__getitem__)
    return column, fits[column][0] * len(ids) // max(len(some), 1)


def with_samples_in_rows(table: pd.DataFrame, ids: pd.Index, path: Path, repairs: list[str]) -> pd.DataFrame:
    """Turn a design table whose headings, and none of whose columns, name these samples."""
    named = {row for rows, _ in _match(ids.tolist(), table.columns.tolist()).values() for row in rows}
    if len(named) < 2 or len(named) == len(table.columns) or id_column(table, ids)[1]:
        return table
    repairs.append(f"{path.name} had its samples in columns, so it was turned.")
    titles = table.columns[-1 if 0 in named else 0]
    turned = table[[titles, *table.columns.drop(titles)]].T.reset_index()
    return (
        turned.iloc[1:]
        .set_axis(numbered(name or "unnamed" for name in turned.iloc[0]), axis="columns")
        .reset_index(drop=True)
    )


def _column_to_join_on(table: pd.DataFrame, ids: pd.Index) -> tuple[str | None, str]:
    """Return the column of ids or, where two have an equal claim, None and the doubt.

    Where the ids are bare numbers, any column that counts or ranks the rows matches them too.
    """

    def rows(cells: pd.Series) -> dict[str, list[int]]:
        return {name: found for name, (found, _) in _match(ids.tolist(), cells.tolist()).items()}

    def standing(name: str) -> int:
        return 2 if SAMPLE_COLUMN.fullmatch(name) else int(name.casefold() == "id")

    best, _ = id_column(table, ids)
    if not table[best].str.fullmatch(r"\d*(\.0)?").all() or not (joined := rows(table[best])):
        return best, ""
    joins = {name: rows(cells) for name, cells in table.items() if 2 * cells.nunique() > table[best].nunique()}
    column = max([best, *(name for name, join in joins.items() if 2 * len(join) >= len(joined))], key=standing)
    joined = joins[column]
    for name, join in joins.items():
        is_rival = standing(name) == standing(column) and len(join) >= len(joined)
        if standing(name) > standing(column) and ROW_NUMBER_COLUMN.fullmatch(column):
            # The expression file may hold only a few of these ids, or only their numbers, as 3 for S3.
            join = rows(table[name].str.replace(r"^\D+", "", regex=True))
            is_rival = bool(join)
        if is_rival and not join.items() <= joined.items():
            return None, f"both '{column}' and '{name}' hold ids such as {quoted(join, 3)}, in different rows."
    return column, ""


def align_samples(table: pd.DataFrame, ids: pd.Index, path: Path, repairs: list[str], reading: Reading) -> pd.DataFrame:
    """Return one row for each id, empty where the table has none."""
    best, doubt = _column_to_join_on(table, ids)
    column = reading.choose("sample_column", table.columns, best, f"In {path.name}, {doubt}")
    found = _match(ids.tolist(), table[column].tolist())
    if not found:
        raise InputError(
            f"No sample of the expression file is in {path.name}. The expression file has {quoted(ids, 3)}; "
            f"{path.name} has {quoted(table[column], 3)}. Use the same ids in both."
        )
    for how in dict.fromkeys(how for _, how in found.values() if how):
        repairs.append(f"Matched {sum(way == how for _, way in found.values())} samples {how}.")
    if len(found) < len(ids):
        repairs.append(f"{path.name} has no row for {quoted(ids[~ids.isin(found)])}.")
    pairs = [(name, row) for name, (rows, _) in found.items() for row in rows]
    rows = table.drop(columns=column).iloc[[row for _, row in pairs]].reset_index(drop=True)
    rows = without_missing(rows).set_axis([name for name, _ in pairs])
    if rows.index.has_duplicates:
        # The GDC repeats a patient for each treatment, and one sample may have several aliquots.
        is_expected = any(name.endswith("case_id") for name in table) or not table[column].duplicated().any()
        lanes = [
            name for name in rows if _OF_A_LANE.fullmatch(name) and rows[name].groupby(level=0).nunique().max() > 1
        ]
        if lanes and not is_expected:
            repairs.append(
                f"Joined each sample's rows in {path.name}, leaving out {quoted(lanes)}, in which they differ."
            )
            rows = rows.drop(columns=lanes)
        rows = _merged(rows, path, repairs, is_expected)
    return rows.reindex(ids)


def _merged(rows: pd.DataFrame, path: Path, repairs: list[str], is_expected: bool) -> pd.DataFrame:
    """What a sample's several rows agree on. Where one row a sample was to be expected, disagreement is an error."""
    groups = rows.groupby(level=0)
    differs = rows.apply(lambda column: column.str.normalize("NFKC").str.casefold()).groupby(level=0).nunique() > 1
    if differs.any(axis=None):
        names, columns = differs.index[differs.any(axis="columns")], differs.columns[differs.any()]
        if not is_expected:
            raise InputError(
                f"{path.name} has differing rows for {quoted(names)}, in {quoted(columns)}. Keep one row for each."
            )
        repairs.append(f"Where a sample has several rows that disagree, {quoted(columns)} were left empty.")
    return groups.first().mask(differs).dropna(axis="columns", how="all")
