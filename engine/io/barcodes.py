"""What a TCGA barcode says about its sample."""

import pandas as pd

_BARCODE = r"(?i)^TCGA[-._](\w\w)[-._](\w{4})[-._](\d\d)"
_TISSUES = {"0": "tumor", "1": "normal"}


def parse_barcodes(ids: pd.Index) -> pd.DataFrame:
    """`patient` and `tissue` for each id, missing where it is no barcode of a sample."""
    parts = ids.astype("str").to_series().str.extract(_BARCODE)
    patient = ("TCGA-" + parts[0] + "-" + parts[1]).str.upper()
    return pd.DataFrame({"patient": patient, "tissue": parts[2].str[0].map(_TISSUES).astype("str")}).set_axis(ids)


def with_barcode_columns(samples: pd.DataFrame, repairs: list[str]) -> pd.DataFrame:
    """Add the patient and the tissue, unless the user's own table has columns of those names."""
    derived = parse_barcodes(samples.index).dropna(axis="columns", how="all")
    derived = derived.loc[:, ~derived.columns.isin([name.casefold() for name in samples])]
    if len(derived.columns):
        repairs.append(f"Took {' and '.join(derived.columns)} from the TCGA barcodes.")
    return samples.join(derived)
