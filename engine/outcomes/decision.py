"""Decision curves (Vickers and Elkin 2006)."""

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats

THRESHOLDS = np.linspace(0.02, 0.9, 45)


def decision_table(probabilities: Floats, cases: Floats, controls: Floats) -> pd.DataFrame:
    """Return the net benefit at each threshold of acting on the `panel`, and of acting on `everyone`.

    `cases` and `controls` say how much each sample counts as one.
    """
    acted, odds = probabilities >= THRESHOLDS[:, None], THRESHOLDS / (1 - THRESHOLDS)
    cases, controls = (part / (cases.sum() + controls.sum()) for part in (cases, controls))
    benefits = {"panel": acted @ cases - odds * (acted @ controls), "everyone": cases.sum() - odds * controls.sum()}
    return pd.DataFrame({"threshold": THRESHOLDS} | benefits)
