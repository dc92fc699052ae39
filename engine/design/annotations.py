"""Reading meaning from the sample table: outcomes, classes and patients."""

import re

import pandas as pd

from markerloom.engine.data.columns import as_numbers, column_of
from markerloom.engine.io.barcodes import parse_barcodes
from markerloom.engine.io.samples import PATIENT_COLUMN, PERHAPS_PATIENT_COLUMN
from markerloom.engine.knowledge.paths import DEMO_LABEL
from markerloom.engine.outcomes.continuous import is_continuous

MOST_CLASSES = 20
# Given in place of a patient column, these say that each sample is from another patient.
INDEPENDENT = ("sample", "none")
_MOST_USUAL_SAMPLES = 6
# From the plainest names of an outcome to the less plain.
_OUTCOME_NAMES = (
    rf"(?i){DEMO_LABEL}|class|label",
    r"(?i)(sample[ _.]?)?(class|group)|outcome|condition|diagnosis|phenotype|response|disease([ _.]?(state|status))?",
)
_SELDOM_AN_OUTCOME = re.compile(
    r"(?i)(.*[ _.])?(sex|gender|age|race|ethnicity|batch|plate|lane|run|date|year|site|cent(er|re)|study|cartridge|"
    r"platform|replicate|strandedness)([ _.].*)?"
)
NORMAL = re.compile(r"(solid tissue |adjacent )?(normal|healthy|control)( tissue)?", re.IGNORECASE)


def outcome_columns(samples: pd.DataFrame) -> list[str]:
    """The columns that split the samples into a few classes."""
    patient = patient_column(samples)
    return [
        column
        for column, values in samples.items()
        if 2 <= values.nunique() <= min(MOST_CLASSES, values.count() / 2) and column != patient
    ]


def label_columns(samples: pd.DataFrame) -> list[str]:
    """Return the columns that could be an outcome by themselves: those of classes, then those of many numbers."""
    classes, patient = outcome_columns(samples), patient_column(samples)
    return [*classes, *(name for name in samples if name not in (*classes, patient) and is_continuous(samples[name]))]


def colour_columns(samples: pd.DataFrame) -> list[str]:
    """The columns that a plot can show: a few classes, or numbers."""
    return [
        name
        for name, values in samples.items()
        if 1 < values.nunique() <= MOST_CLASSES or as_numbers(values) is not None
    ]


def likely_outcomes(samples: pd.DataFrame) -> list[str]:
    """Return the columns that are named as an outcome or, failing those, all that could well be one."""
    options = label_columns(samples)
    named = ([name for name in options if re.fullmatch(pattern, name)] for pattern in _OUTCOME_NAMES)
    return next(filter(None, named), None) or [name for name in options if not _SELDOM_AN_OUTCOME.fullmatch(name)]


def patient_column(samples: pd.DataFrame) -> str | None:
    """Return the column that names the patients, if there is one.

    Of several, the one that joins the most samples, as another may number the specimens or be blanked out.
    """

    def rank(column: str) -> tuple[bool, int]:
        values = samples[column]
        return values.nunique() <= 2, values.nunique() + values.isna().sum()

    def holds_patients(column: str) -> bool:
        if not PERHAPS_PATIENT_COLUMN.fullmatch(column) or PATIENT_COLUMN.fullmatch(column):
            return bool(PATIENT_COLUMN.fullmatch(column))
        sizes = samples[column].value_counts()
        is_numbered = len(sizes) > 3 and sizes.index.str.contains(r"\d").all()
        return bool((is_numbered or len(sizes) > 5) and sizes.median() <= _MOST_USUAL_SAMPLES)

    return min(filter(holds_patients, samples), key=rank, default=None)


def patient_ids(samples: pd.DataFrame, column: str | None) -> pd.Series:
    """Each sample's patient, from the column if there is one, else from TCGA barcodes."""
    if column in INDEPENDENT and column not in samples:
        return samples.index.to_series()
    from_barcodes = parse_barcodes(samples.index)["patient"]
    return from_barcodes if column is None else column_of(samples, column, "patient").fillna(from_barcodes)


def suggested_reference(samples: pd.DataFrame) -> str | None:
    """The COLUMN=VALUE of normal tissue, if there is any. A tumour subtype that is called Normal does not count."""
    columns = [column for column in outcome_columns(samples) if not re.search("subtype|pam50", column, re.IGNORECASE)]
    for column in sorted(columns, key=lambda name: "tissue" not in name.casefold()):
        for value in samples[column].dropna().unique():
            if NORMAL.fullmatch(value):
                return f"{column}={value}"
    return None
