"""Finding the rows of numbers that describe the samples. Left among the genes, they would be picked as markers."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.samples import PATIENT_COLUMN, PERHAPS_PATIENT_COLUMN
from markerloom.engine.knowledge.genes import ARRAY_PROBE, gene_descriptions, possible_symbols
from markerloom.engine.knowledge.mouse import orthologues

FEATURE_ID = rf"{ARRAY_PROBE}|ENS[A-Z]*G\d+.*"
IDS_TO_INSPECT = 300
_ABOUT_A_SAMPLE = re.compile(
    r"y|(.*[ _.])?(class|label|target|group|outcome|status|response|responder|diagnosis|condition|type|subtype|stage|"
    r"grade|age|sex|gender|batch|patient|subject|event|time|days|months|survival|relapse|os|pfs|dfs|rfs)s?([ _.].*)?|"
    r"(bmi|(?-i:eGFR)|ecog|karnofsky|gleason|hba1c)([ _(\[].*)?",
    re.IGNORECASE,
)
# These are the features of a table of metabolites or serum proteins, but not of a table of genes.
_CLINICAL_MEASURE = re.compile(
    r"(weight|height|waist|[sd]bp|creatinine|albumin|bilirubin|glucose|cholesterol|triglycerides?|ha?emoglobin|"
    r"platelets?|[wr]bc|[hl]dl|gfr|inr|rin|purity)([ _(\[].*)?|.*[ _(\[]([mnpuµ]?(g|mol)|i?u)[/_][dm]?l[)\]]?",
    re.IGNORECASE,
)
# Blood tests whose names are also aliases of genes.
_BLOOD_TEST = re.compile(r"psa|cea|ca.?125|ca.?19.?9|ast|alt|alp|ggt|ldh|hg?b|plt|esr|tsh|bnp|bun", re.IGNORECASE)
_ROWS_AT_THE_EDGE = 3
_LARGEST_LOG = 30


def is_about_a_sample(name: str) -> bool:
    return bool(_ABOUT_A_SAMPLE.fullmatch(name)) and not (_is_approved(name) or name.startswith("gene"))


def label_rows(matrix: Matrix, highest: Floats, was_turned: bool) -> Flags:
    """Mark outcomes, patients' numbers and clinical measures. `highest` holds each row's largest value."""
    names, values = matrix.rows.index.tolist(), matrix.values
    company = _Company.of(matrix, highest, was_turned)
    labels = np.array([is_about_a_sample(name) for name in names], bool)
    if company.are_genes:
        labels |= np.array([bool(_CLINICAL_MEASURE.fullmatch(name)) and not _is_approved(name) for name in names], bool)
    for inwards in (range(len(names)), range(len(names) - 1, -1, -1)):
        missed: list[int] = []
        has_label_outside = False
        for row in inwards:
            labels[row] |= company.describes_samples(names[row], values[row])
            if not labels[row]:
                missed.append(row)
                if len(missed) == _ROWS_AT_THE_EDGE:
                    break
                continue
            # Between two clinical columns, CRP or ALB is the blood test.
            if has_label_outside and was_turned and np.count_nonzero(~labels) > 3 * _ROWS_AT_THE_EDGE:
                labels[missed], missed = True, []
            has_label_outside = has_label_outside or not missed
    return labels


@dataclass(frozen=True)
class _Company:
    """What most rows of a table are like, against which a row at its edge may stand out."""

    was_turned: bool
    are_whole: bool
    are_logged: bool
    are_genes: bool
    are_words: bool

    @classmethod
    def of(cls, matrix: Matrix, highest: Floats, was_turned: bool) -> _Company:
        ids, values = matrix.rows.index, np.nan_to_num(matrix.values[:: 1 + len(matrix.values) // 50])
        names = ids[:: 1 + len(ids) // IDS_TO_INSPECT].tolist()
        inner = highest[len(ids) // 4 : len(ids) - len(ids) // 4]
        are_whole = bool((values != np.rint(values)).mean() <= 0.5)
        return cls(
            was_turned,
            are_whole,
            are_logged=not are_whole and len(inner) >= 5 and not (inner > 20).any(),
            are_genes=sum(map(_names_a_feature, names)) > 0.6 * len(names),
            are_words=4 * sum(map(_is_a_word, names)) >= len(names),
        )

    def describes_samples(self, name: str, row: Floats) -> bool:
        # Once its capitals are lost, only its size tells the kidneys' eGFR from the gene.
        if name.casefold() == "egfr" and self.are_logged and len(np.unique(row[row > _LARGEST_LOG])) >= 3:
            return True
        # A table with a row for each sample often has clinical columns, and ER or PSA there need not be the gene.
        if _names_a_feature(name) or (not self.was_turned and possible_symbols(name)):
            return False
        distinct, stands_out = np.unique(row[~np.isnan(row)]), not self.are_words and _is_a_word(name)
        is_integer = (distinct == np.rint(distinct)).all()
        if is_integer and _names_patients(name):
            return True
        # The ids of transcripts and unnamed genes hold a number.
        is_no_id = self.are_genes and bool(name) and not re.search(r"\d", name)
        is_off_scale = self.are_logged and np.count_nonzero(row > _LARGEST_LOG) > max(1, len(row) / 10)
        if is_off_scale and (is_no_id or (self.are_genes and self.was_turned)):
            return True
        if self.was_turned:
            numbers_the_rows = is_integer and len(distinct) == len(row) >= 8 and np.ptp(distinct) == len(row) - 1
            is_measure = (is_no_id and not possible_symbols(name)) or (self.are_genes and _BLOOD_TEST.fullmatch(name))
            if stands_out or numbers_the_rows or is_measure:
                return True
        # Among counts a rare transcript looks coded too.
        may_be_rare = self.are_whole and re.search(r"\d", name) and not stands_out
        return is_integer and 2 <= len(distinct) <= len(row) // 4 and not may_be_rare


def _names_patients(name: str) -> bool:
    return bool(PATIENT_COLUMN.fullmatch(name) or PERHAPS_PATIENT_COLUMN.fullmatch(name))


def _is_approved(name: str) -> bool:
    is_human = name in gene_descriptions() or (name.upper() in gene_descriptions() and bool(possible_symbols(name)))
    return is_human or (name != name.upper() and name in orthologues())


def _names_a_feature(name: str) -> bool:
    return _is_approved(name) or bool(re.fullmatch(FEATURE_ID, name))


def _is_a_word(name: str) -> bool:
    """Such as FollowUp or dead_5yr, unlike the ids of genes, probes and transcripts."""
    return bool(re.search("[a-z]{4}", name)) and not possible_symbols(name)


def as_annotation(matrix: Matrix, row: int) -> pd.Series:
    """A row's numbers as text. Ids and long numbers come from the file again, as the values hold only seven digits."""
    name, values = matrix.rows.index[row], matrix.values[row]
    cells = pd.Series([np.format_float_positional(value, trim="-") for value in values], matrix.columns.index)
    is_id = _names_patients(name)
    if matrix.typed_row is None or not (is_id or (np.abs(values) >= 2**24).any()):
        return cells
    typed = pd.Series(matrix.typed_row(row), cells.index, dtype="str").str.strip().str.replace(r"\.0$", "", regex=True)
    return typed.where(~np.isnan(values) & (is_id | typed.str.isdecimal()), cells)
