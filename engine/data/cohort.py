"""A cohort in memory."""

from dataclasses import dataclass, field

import pandas as pd

from markerloom.engine.data.scale import Scale


@dataclass(frozen=True)
class Cohort:
    """Expression values with their sample annotations.

    Attributes:
        expression: Samples by features, on a log scale.
        genes: Feature to approved symbol, missing where unknown.
        samples: Annotations as text, in the order of `expression`.
        repairs: What was changed on reading, as sentences.
        scale: The scale that the file was on.
        library_sizes: Each sample's total count, where the file held counts.
    """

    expression: pd.DataFrame
    genes: pd.Series
    samples: pd.DataFrame
    repairs: list[str] = field(default_factory=list)
    scale: Scale = "log"
    name: str = "cohort"
    library_sizes: pd.Series | None = None
