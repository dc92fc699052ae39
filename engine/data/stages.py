"""Tumour stages in their many spellings."""

import pandas as pd

from markerloom.engine.core.errors import InputError, quoted

_STAGE = r"(?i)^(?:stage)?[ _]*(IV|I{1,3}|[1-4]) ?(?:[A-C][1-3]?)?$"
STAGE_GROUPS = {
    "numbered": {numeral: f"Stage {numeral}" for numeral in ("I", "II", "III", "IV")},
    "early-late": {"I": "early", "II": "early", "III": "late", "IV": "late"},
}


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
