"""From a matrix as it lay in its file to features in rows and samples in columns, with nothing else among them."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.io.label_rows import FEATURE_ID, IDS_TO_INSPECT, as_annotation, is_about_a_sample, label_rows
from markerloom.engine.io.matrix import ANNOTATION, Matrix, not_a_number
from markerloom.engine.io.numbers import NUMBER_LIKE
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.samples import SAMPLE_COLUMN
from markerloom.engine.io.table import MISSING
from markerloom.engine.knowledge.genes import column_symbols, gene_descriptions

GENES_IN_ROWS, SAMPLES_IN_ROWS = "genes-in-rows", "samples-in-rows"
_MANY_COLUMNS = 500
_SAMPLE_ID = r"(?i)TCGA[-._]\w\w[-._]\w{4}|GSM\d+"
_TOTAL = r"(?i:(grand )?totals?:?|sum)"
# HTSeq's and STAR's totals would distort the library size, and the _PAR_Y copies are always zero.
_NOT_A_GENE = rf"__.*|N_(unmapped|multimapping|noFeature|ambiguous)|{_TOTAL}|.*_PAR_Y"
# NanoString's control probes, whose brackets R turns into dots.
_CONTROL = r"(?i)(POS|NEG)[-_. ][A-H]\d?([ _.(|]+[\d.]+\)?)?|NegProbe.*"
_CODE_CLASS = re.compile(r"code[ _.]?class", re.IGNORECASE)
_CONTROL_CLASS = r"(?i)(positive|negative|ligation|spike.?in|binding|purification)\d?"
_STATISTIC = (
    r"(log|log2|log10)?[ _.(]*(fc|fold[ _.-]?change)\)?|lfc(se)?|base[ _.]?mean[ab]?|ave[ _.]?expr|log[ _.]?cpm|"
    r"(adj(usted)?[ _.]?)?[pq][ _.-]?val(ue)?|p[ _.-]?adj(usted)?|fdr|mean|median|average|avg|st[ _.]?dev|variance"
)
# Any of these might name a sample, unless it follows a statistic.
_SHORT_STATISTIC = r"(?i)t|b|f|z|p|lr|se|sd|cv|stat(istic)?|min|max"


def orient(matrix: Matrix, path: Path, reading: Reading, in_sample_table: Callable[[pd.Index], int]) -> Matrix:
    """Turn the matrix if its rows are the samples."""
    found = GENES_IN_ROWS if matrix.is_oriented else _orientation(matrix, in_sample_table)
    doubt = f"Nothing in {path.name} shows whether its rows or its columns are the samples."
    if reading.choose("orientation", [GENES_IN_ROWS, SAMPLES_IN_ROWS], found, doubt) == GENES_IN_ROWS:
        return matrix
    return replace(matrix.turned(), repairs=[*matrix.repairs, "The samples were in rows, so the table was turned."])


def _orientation(matrix: Matrix, in_sample_table: Callable[[pd.Index], int]) -> str | None:
    """Compare how much the rows and the columns look like samples. Return None where the user must say."""

    def like_samples(ids: pd.Index) -> tuple[bool, bool, bool]:
        some = ids[:: 1 + len(ids) // IDS_TO_INSPECT]
        gene_like = some.str.fullmatch(FEATURE_ID) | pd.notna(column_symbols(some.tolist()))
        return 2 * in_sample_table(ids) > len(ids), some.str.match(_SAMPLE_ID).mean() > 0.5, gene_like.mean() < 0.7

    rows, columns = like_samples(matrix.rows.index), like_samples(matrix.columns.index)
    if rows != columns or len(matrix.columns) <= len(matrix.rows):
        return SAMPLES_IN_ROWS if rows > columns else GENES_IN_ROWS
    # Failing all else, a column such as "class" or "age" shows that the rows are samples, and such a row the opposite.
    if sum(map(is_about_a_sample, [*matrix.rows.columns, *matrix.columns.index])) in range(1, 20):
        return SAMPLES_IN_ROWS
    is_labelled = not matrix.columns.columns.empty or any(map(is_about_a_sample, matrix.rows.index))
    may_be_turned = len(matrix.columns) >= _MANY_COLUMNS or SAMPLE_COLUMN.fullmatch(str(matrix.rows.index.name))
    return None if may_be_turned and not is_labelled else GENES_IN_ROWS


def tidy(matrix: Matrix, path: Path, was_turned: bool) -> Matrix:
    """Leave out what is no sample or no gene, and move numbers that describe samples to their annotations."""
    if not matrix.values.size:
        raise InputError(f"{path.name} holds no expression values.")
    _refuse_words_among_numbers(matrix, path, was_turned)
    values, features, samples, repairs = matrix.values, _named_features(matrix.rows), matrix.columns, [*matrix.repairs]
    if (statistics := _statistics(samples.index)).any():
        repairs.append(f"Left out statistics that are no samples: {quoted(samples.index[statistics], 10)}.")
        values[:, statistics] = np.nan
    highest = np.fmax.reduce(values, axis=1, initial=np.nan)
    if np.isinf(highest).any() or np.isinf(np.fmin.reduce(values, axis=None, initial=0)):
        infinite = features.index[np.isinf(values).any(axis=1)]
        raise InputError(f"{path.name} holds infinity for {quoted(infinite)}. Leave such cells empty.")
    empty_features, empty_samples = np.isnan(highest), np.isnan(np.fmax.reduce(values, axis=0, initial=np.nan))
    not_genes, controls = features.index.str.fullmatch(_NOT_A_GENE), _controls(features)
    labels = label_rows(matrix, highest, was_turned) & ~(empty_features | not_genes | controls)
    totals = samples.index.str.fullmatch(_TOTAL)
    for text, ids in [
        ("Left out totals among the samples", samples.index[totals]),
        ("Left out samples with no values", samples.index[empty_samples & ~statistics]),
        ("Left out features with no values", features.index[empty_features]),
        ("Left out totals and other rows that are no gene", features.index[not_genes]),
        ("Left out control probes", features.index[controls]),
        ("Took as annotations of the samples, not as genes", features.index[labels]),
    ]:
        if named := [name for name in ids if name]:
            repairs.append(f"{text}: {quoted(named)}.")
    for row in np.flatnonzero(labels).tolist():
        samples = samples.assign(**{features.index[row]: as_annotation(matrix, row).to_numpy()})
    kept = ~(empty_features | not_genes | controls | labels)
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
    return features.set_axis(features.index.where(~blank, features.iloc[:, 0].fillna("").to_numpy()))


def _statistics(names: pd.Index) -> Flags:
    """The columns that DESeq2, edgeR, limma or a spreadsheet put beside the samples."""
    exact = np.array(names.str.fullmatch(f"(?i){_STATISTIC}"), bool)
    for position in np.flatnonzero(names.str.fullmatch(_SHORT_STATISTIC)):
        exact[position] = position > 0 and exact[position - 1]
    # FC alone is also a tissue or a flow cell. Where all names hold a statistic, as P1_logFC does, they are samples.
    within = names.str.fullmatch(rf"(?i)(.*[ _.:-])?(?!fc|lfc\d)({_STATISTIC})([ _.:(-].*)?")
    return exact if 2 * (within & ~exact).sum() > (~exact).sum() else exact | within


def _controls(features: pd.DataFrame) -> Flags:
    controls = np.array(features.index.str.fullmatch(_CONTROL), bool)
    for name, classes in features.items():
        if _CODE_CLASS.fullmatch(name):
            controls |= classes.str.fullmatch(_CONTROL_CLASS).to_numpy(bool)
    return controls


def _refuse_words_among_numbers(matrix: Matrix, path: Path, was_turned: bool) -> None:
    """A sample or gene whose first cells hold a word was taken for a column of text, and would be lost."""
    for name, cells in (matrix.columns if was_turned else matrix.rows).items():
        is_feature = name in gene_descriptions() or re.fullmatch(FEATURE_ID, name)
        if ANNOTATION.fullmatch(name) or (was_turned and not is_feature):
            continue
        distinct = cells[~cells.isin(MISSING)].dropna().drop_duplicates()
        is_number = distinct.str.fullmatch(NUMBER_LIKE.pattern)
        words, numbers = distinct[~is_number], distinct[is_number]
        # A few small whole numbers are codes, such as chromosomes or staining scores.
        if 1 <= len(words) <= 3 and (numbers.str.len() > 2).sum() >= 3:
            raise not_a_number(path, words.iloc[0], words.index[0], name)


def _keep_rows(values: np.ndarray, kept: Flags) -> np.ndarray:
    """Keep these rows, in place, as a copy would double the memory."""
    rows = np.flatnonzero(kept)
    for start in range(int(np.argmin(kept)) if not kept.all() else len(rows), len(rows), 512):
        chosen = rows[start : start + 512]
        values[start : start + len(chosen)] = values[chosen]
    return values[: len(rows)]
