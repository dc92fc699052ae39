"""P-values that are too small to compute."""

import sys

import pandas as pd

SMALLEST_P = sys.float_info.min


def above_zero(table: pd.DataFrame) -> pd.DataFrame:
    """Raise each `p` and `adjusted_p` that underflowed to the smallest float, since no p is truly zero."""
    return table.assign(**{name: table[name].clip(lower=SMALLEST_P) for name in ("p", "adjusted_p")})
