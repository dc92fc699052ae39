"""Reading meaning from the sample table: outcomes, classes and patients."""

import re

import pandas as pd

from markerloom.engine.errors import InputError, quoted
from markerloom.engine.knowledge.paths import DEMO_LABEL
from markerloom.engine.runs.request import Request

MOST_CLASSES = 20
_OUTCOME_WORDS = (DEMO_LABEL, "class", "group", "label", "outcome", "condition", "diagnosis", "subtype", "stage")
_PATIENT_COLUMN = re.compile(r"(patient|subject|donor|participant|individual)[ _.-]?(id)?", re.IGNORECASE)
_TCGA_BARCODE = r"(?i)^TCGA[-._](\w\w)[-._](\w{4})[-._](\d\d)"


def column_of(samples: pd.DataFrame, name: str | None, role: str) -> pd.Series:
    """The column with this name, or the only one that differs from it in letter case alone."""
    alike = [column for column in samples if name and column.casefold() == name.casefold()]
    if name in alike or len(alike) == 1:
        return samples[name if name in alike else alike[0]]
    known = f"Its columns are {quoted(samples, 20)}." if len(samples.columns) else "Give one with --samples."
    raise InputError(f"The sample table has no {role} column '{name}'. {known}")


def outcome_columns(samples: pd.DataFrame) -> list[str]:
    """The columns that split the samples into a few classes."""
    return [
        column
        for column, values in samples.items()
        if 2 <= values.nunique() <= min(MOST_CLASSES, values.count() / 2) and column != patient_column(samples)
    ]


def suggested_outcome(samples: pd.DataFrame) -> str | None:
    """The column whose name is most like an outcome's."""
    options = outcome_columns(samples)
    likely = (column for word in _OUTCOME_WORDS for column in options if word in column.casefold())
    return next(likely, options[0] if options else None)


def patient_column(samples: pd.DataFrame) -> str | None:
    return next((column for column in samples if _PATIENT_COLUMN.fullmatch(column)), None)


def patient_ids(samples: pd.DataFrame, column: str | None) -> pd.Series:
    """Each sample's patient, from the named column, else from one called "patient" or from TCGA barcodes."""
    barcodes = samples.index.to_series().str.extract(_TCGA_BARCODE)
    from_barcodes = ("TCGA-" + barcodes[0] + "-" + barcodes[1]).str.upper()
    column = column or patient_column(samples)
    return from_barcodes if column is None else column_of(samples, column, "patient").fillna(from_barcodes)


def select_classes(labels: pd.Series, request: Request) -> pd.Series:
    """The labels after dropping and merging classes."""
    present = labels.dropna().unique()
    if unknown := [name for name in [*request.drop, *request.merge] if name not in present]:
        raise InputError(f"'{labels.name}' has no class {quoted(unknown)}. Its classes are {quoted(present, 20)}.")
    labels = labels.mask(labels.isin(request.drop))
    return labels.map(request.merge).astype(labels.dtype).fillna(labels)
