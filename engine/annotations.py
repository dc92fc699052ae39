"""Reading meaning from the sample table: outcomes, classes and patients."""

import re

import pandas as pd

from markerloom.engine.errors import InputError, quoted
from markerloom.engine.io.barcodes import parse_barcodes
from markerloom.engine.io.samples import PATIENT_COLUMN, PERHAPS_PATIENT_COLUMN
from markerloom.engine.knowledge.paths import DEMO_LABEL
from markerloom.engine.runs.request import Request

MOST_CLASSES = 20
# Given in place of a patient column, these say that each sample is from another patient.
INDEPENDENT = ("sample", "none")
_MOST_USUAL_SAMPLES = 6
_OUTCOME_WORDS = (DEMO_LABEL, "class", "group", "label", "outcome", "condition", "diagnosis", "subtype", "stage")
NORMAL = re.compile(r"(solid tissue |adjacent )?(normal|healthy|control)( tissue)?", re.IGNORECASE)
_STAGE = r"(?i)^(?:stage)?[ _]*(IV|I{1,3}|[1-4]) ?(?:[A-C][1-3]?)?$"
STAGE_GROUPS = {
    "numbered": {numeral: f"Stage {numeral}" for numeral in ("I", "II", "III", "IV")},
    "early-late": {"I": "early", "II": "early", "III": "late", "IV": "late"},
}


def column_of(samples: pd.DataFrame, name: str | None, role: str) -> pd.Series:
    """The column with this name, or the only one that differs from it in letter case alone."""
    alike = [column for column in samples if name and column.casefold() == name.casefold()]
    if name in alike or len(alike) == 1:
        return samples[name if name in alike else alike[0]]
    known = f"Its columns are {quoted(samples, 20)}." if len(samples.columns) else "Give one with --samples."
    raise InputError(f"The sample table has no {role} column '{name}'. {known}")


def outcome_columns(samples: pd.DataFrame) -> list[str]:
    """The columns that split the samples into a few classes."""
    patient = patient_column(samples)
    return [
        column
        for column, values in samples.items()
        if 2 <= values.nunique() <= min(MOST_CLASSES, values.count() / 2) and column != patient
    ]


def as_numbers(values: pd.Series) -> pd.Series | None:
    """The column as numbers, if nearly all its values are."""
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").astype(float)
    return numbers if numbers.count() > 0.8 * values.count() else None


def colour_columns(samples: pd.DataFrame) -> list[str]:
    """The columns that a plot can show: a few classes, or numbers."""
    return [
        name
        for name, values in samples.items()
        if 1 < values.nunique() <= MOST_CLASSES or as_numbers(values) is not None
    ]


def suggested_outcome(samples: pd.DataFrame) -> str | None:
    """The column whose name is most like an outcome's."""
    options = outcome_columns(samples)
    likely = (column for word in _OUTCOME_WORDS for column in options if word in column.casefold())
    return next(likely, options[0] if options else None)


def patient_column(samples: pd.DataFrame) -> str | None:
    """Of several, the one that joins the most samples, as another may number the specimens or be blanked out."""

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


def stage_numerals(labels: pd.Series) -> pd.Series:
    """I to IV, from spellings such as "Stage IIIA" and "3b"; missing for anything else."""
    found = labels.str.extract(_STAGE)[0].str.upper()
    return found.replace({"1": "I", "2": "II", "3": "III", "4": "IV"})


def holds_stages(labels: pd.Series) -> bool:
    """Bare numbers may be grades or batches, so the word "stage" has to appear somewhere."""
    is_named = "stage" in f"{labels.name} {labels.dropna().iloc[:1].tolist()}".casefold()
    return is_named and stage_numerals(labels).count() > labels.count() / 2


def group_stages(labels: pd.Series, grouping: str | None) -> pd.Series:
    if grouping is None:
        return labels
    numerals = stage_numerals(labels)
    if numerals.isna().all():
        raise InputError(
            f"'{labels.name}' holds no stages such as 'Stage IIIA', but {quoted(labels.dropna().unique())}."
        )
    return numerals.map(STAGE_GROUPS[grouping]).astype(labels.dtype).rename(labels.name)


def select_classes(labels: pd.Series, request: Request) -> pd.Series:
    """The labels after grouping stages, then dropping and merging classes."""
    labels = group_stages(labels, request.stages)
    present = labels.dropna().unique()
    if unknown := [name for name in [*request.drop, *request.merge] if name not in present]:
        raise InputError(f"'{labels.name}' has no class {quoted(unknown)}. Its classes are {quoted(present, 20)}.")
    labels = labels.mask(labels.isin(request.drop))
    return labels.map(request.merge).astype(labels.dtype).fillna(labels)
