"""From a matrix as it lay in its file to features in rows and samples in columns, with nothing else among them."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.arrays import Flags, Floats
from markerloom.engine.errors import InputError, quoted
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.samples import PATIENT_COLUMN
from markerloom.engine.knowledge.genes import column_symbols, gene_descriptions, possible_symbols

_SAMPLE_ID = r"(?i)TCGA[-._]\w\w[-._]\w{4}|GSM\d+"
_PROBE_ID = r".*_(at|st)|ILMN_\d+|A_\d+_P\d+|ENS[A-Z]*G\d+.*"
_TOTAL = r"(?i:(grand )?totals?:?|sum)"
# HTSeq's and STAR's totals would distort the library size, and the _PAR_Y copies are always zero.
_NOT_A_GENE = rf"__.*|N_(unmapped|multimapping|noFeature|ambiguous)|{_TOTAL}|.*_PAR_Y"
_ABOUT_A_SAMPLE = re.compile(
    r"y|(.*[ _.])?(class|label|target|group|outcome|status|response|responder|diagnosis|condition|type|subtype|stage|"
    r"grade|age|sex|gender|batch|patient|subject|event|time|days|months|survival|relapse|os|pfs|dfs|rfs)s?([ _.].*)?",
    re.IGNORECASE,
)
_IDS_TO_INSPECT = 300
_ROWS_AT_THE_EDGE = 3


def orient(matrix: Matrix, in_sample_table: Callable[[pd.Index], int]) -> Matrix:
    """Turn the matrix if its rows look more like samples than its columns do."""

    def like_samples(ids: pd.Index) -> tuple[bool, bool, bool]:
        some = ids[:: 1 + len(ids) // _IDS_TO_INSPECT]
        gene_like = some.str.fullmatch(_PROBE_ID) | pd.notna(column_symbols(some.tolist()))
        return 2 * in_sample_table(ids) > len(ids), some.str.match(_SAMPLE_ID).mean() > 0.5, gene_like.mean() < 0.7

    rows, columns = like_samples(matrix.rows.index), like_samples(matrix.columns.index)
    # Failing all else, a column such as "class" or "age" shows that the rows are samples.
    names = [*matrix.rows.columns, *matrix.columns.index]
    is_labelled = matrix.values.shape[1] > matrix.values.shape[0] and sum(map(_is_about_a_sample, names)) in range(
        1, 20
    )
    if rows > columns or (rows == columns and is_labelled):
        matrix = matrix.turned()
        return replace(matrix, repairs=[*matrix.repairs, "The samples were in rows, so the table was turned."])
    return matrix


def _is_about_a_sample(name: str) -> bool:
    is_gene = name.upper() in gene_descriptions() or name.startswith("gene")
    return not is_gene and bool(_ABOUT_A_SAMPLE.fullmatch(name))


def tidy(matrix: Matrix, path: Path, was_turned: bool) -> Matrix:
    """Leave out empty samples and features, and move numbers that describe samples to their annotations."""
    values, features, samples, repairs = matrix.values, _named_features(matrix.rows), matrix.columns, [*matrix.repairs]
    highest = np.fmax.reduce(values, axis=1, initial=np.nan)
    if np.isinf(highest).any() or np.isinf(np.fmin.reduce(values, axis=None, initial=0)):
        infinite = features.index[np.isinf(values).any(axis=1)]
        raise InputError(f"{path.name} holds infinity for {quoted(infinite)}. Leave such cells empty.")
    empty_features, empty_samples = np.isnan(highest), np.isnan(np.fmax.reduce(values, axis=0, initial=np.nan))
    not_genes, labels = features.index.str.fullmatch(_NOT_A_GENE), _label_rows(matrix, was_turned) & ~empty_features
    totals = samples.index.str.fullmatch(_TOTAL)
    for text, ids in [
        ("Left out totals among the samples", samples.index[totals]),
        ("Left out samples with no values", samples.index[empty_samples]),
        ("Left out features with no values", features.index[empty_features]),
        ("Left out totals and other rows that are no gene", features.index[not_genes]),
        ("Took as annotations of the samples, not as genes", features.index[labels]),
    ]:
        if named := [name for name in ids if name]:
            repairs.append(f"{text}: {quoted(named)}.")
    for row in np.flatnonzero(labels):
        samples = samples.assign(**{features.index[row]: [f"{value:.8g}" for value in values[row]]})
    kept = ~(empty_features | not_genes | labels)
    if not kept.any():
        raise InputError(f"{path.name} holds no expression values.")
    dropped = empty_samples | totals
    values, features, samples = _keep_rows(values, kept), features[kept], samples[~dropped]
    if "" in samples.index or "" in features.index:
        raise InputError(f"{path.name} has a row or column of values with no name. Name it or delete it.")
    if samples.index.has_duplicates:
        repeated = samples.index[samples.index.duplicated()].unique()
        raise InputError(f"{path.name} has more than one sample named {quoted(repeated)}. Give each its own id.")
    return Matrix(values[:, ~dropped] if dropped.any() else values, features, samples, repairs, matrix.scale)


def _named_features(features: pd.DataFrame) -> pd.DataFrame:
    """cBioPortal leaves some symbols blank; the next column, the Entrez id, stands in."""
    blank = features.index.isin(["", "NA"])
    if not blank.any() or features.columns.empty:
        return features
    return features.set_axis(features.index.where(~blank, features.iloc[:, 0].fillna("")))


def _label_rows(matrix: Matrix, was_turned: bool) -> Flags:
    """Outcomes coded as numbers. Left among the genes, they would be picked as perfect markers."""
    ids, values = matrix.rows.index, matrix.values
    labels = np.array([_is_about_a_sample(name) for name in ids.tolist()], bool)
    sample = np.nan_to_num(values[:: 1 + len(values) // 50])
    is_whole = (sample != np.rint(sample)).mean() <= 0.5
    some = ids[:: 1 + len(ids) // _IDS_TO_INSPECT]
    words_are_rare = 4 * sum(map(_is_a_word, some)) < len(some)

    def describes_samples(name: str, row: Floats) -> bool:
        # A table with a row for each sample often has clinical columns, and ER or PSA there need not be the gene.
        is_gene = name.upper() in gene_descriptions() if was_turned else possible_symbols(name)
        if is_gene or re.fullmatch(_PROBE_ID, name):
            return False
        distinct, stands_out = np.unique(row[~np.isnan(row)]), words_are_rare and _is_a_word(name)
        is_integer = (distinct == np.rint(distinct)).all()
        numbers_the_rows = is_integer and len(distinct) == len(row) >= 8 and np.ptp(distinct) == len(row) - 1
        if was_turned and (stands_out or numbers_the_rows or (is_integer and PATIENT_COLUMN.fullmatch(name))):
            return True
        # Among counts a rare transcript looks coded too, but its id holds a number.
        may_be_rare = is_whole and re.search(r"\d", name) and not stands_out
        return is_integer and 2 <= len(distinct) <= len(row) // 4 and not may_be_rare

    for inwards in (range(len(ids)), range(len(ids) - 1, -1, -1)):
        misses = 0
        for row in inwards:
            labels[row] |= describes_samples(ids[row], values[row])
            if (misses := misses + (not labels[row])) == _ROWS_AT_THE_EDGE:
                break
    return labels


def _is_a_word(name: str) -> bool:
    """Such as FollowUp or dead_5yr, unlike the ids of genes, probes and transcripts."""
    return bool(re.search("[a-z]{4}", name)) and not possible_symbols(name)


def _keep_rows(values: np.ndarray, kept: Flags) -> np.ndarray:
    """In place, as a copy would double the memory."""
    rows = np.flatnonzero(kept)
    for start in range(int(np.argmin(kept)) if not kept.all() else len(rows), len(rows), 512):
        chosen = rows[start : start + 512]
        values[start : start + len(chosen)] = values[chosen]
    return values[: len(rows)]
