"""Every kind of outcome. The first kind that recognises a design reads it, so classes come last."""

import pandas as pd

from markerloom.engine.data.design import Design
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.continuous import Continuous
from markerloom.engine.outcomes.survival.outcome import Survival

OUTCOMES: dict[str, type[Outcome]] = {outcome.kind: outcome for outcome in (Survival, Continuous, Classes)}


def read_outcome(samples: pd.DataFrame, design: Design, notes: list[str]) -> Outcome:
    """Read the outcome that the design names, adding to `notes` what was decided on the way."""
    return next(found for kind in OUTCOMES.values() if (found := kind.read(samples, design, notes)) is not None)
