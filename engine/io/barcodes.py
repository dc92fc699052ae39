"""What a TCGA barcode says about its sample."""

import re

import pandas as pd

from markerloom.engine.core.errors import quoted
from markerloom.engine.io.samples import ABOUT_THE_TUMOUR

BARCODE = re.compile(
    r"TCGA[-._ ](?P<site>[^\W_]{2})[-._ ](?P<participant>[^\W_]{4})(?:[-._ ](?P<tissue>\d\d)(?P<vial>[A-Z])?|$)",
    re.IGNORECASE,
)
_TISSUES = {"0": "tumor", "1": "normal"}


def parse_barcodes(ids: pd.Index) -> pd.DataFrame:
    """`patient` and `tissue` for each id, missing where it does not say."""
    rows = [
        (f"TCGA-{m['site']}-{m['participant']}".upper(), _TISSUES.get((m["tissue"] or "")[:1])) if m else (None, None)
        for m in map(BARCODE.match, ids)
    ]
    return pd.DataFrame(rows, ids, ["patient", "tissue"], dtype="str")


def with_hyphens(ids: pd.Index, repairs: list[str]) -> pd.Index:
    """Barcodes as TCGA writes them, where R has put dots."""
    restored = ids.where(~ids.str.match(r"TCGA\.\w\w\.\w{4}"), ids.str.replace(".", "-"))
    if restored.equals(ids) or restored.has_duplicates:
        return ids
    repairs.append("Restored the hyphens in the TCGA barcodes.")
    return restored


def with_barcode_columns(samples: pd.DataFrame, repairs: list[str]) -> pd.DataFrame:
    """Add the patient and the tissue unless the user has such columns, and keep tumour traits off normal tissue."""
    derived = parse_barcodes(samples.index)
    is_normal = derived["tissue"] == "normal"
    inherited = [
        name
        for name, values in samples.items()
        if ABOUT_THE_TUMOUR.search(name) and values[is_normal].isin(values[~is_normal].dropna()).any()
    ]
    if inherited:
        samples = samples.assign(**{name: samples[name].mask(is_normal) for name in inherited})
        repairs.append(f"Normal tissue does not take its patient's {quoted(inherited)}.")
    derived = derived.dropna(axis="columns", how="all")
    derived = derived.loc[:, ~derived.columns.isin([name.casefold() for name in samples])]
    if len(derived.columns):
        repairs.append(f"Took {' and '.join(derived.columns)} from the TCGA barcodes.")
    return samples.join(derived)
