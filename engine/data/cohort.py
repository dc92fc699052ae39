"""A cohort in memory."""

from dataclasses import dataclass, field

import pandas as pd

from markerloom.engine.data.decisions import Decision
from markerloom.engine.data.scale import Scale


@dataclass(frozen=True)
class Cohort:
    """Expression values with their sample annotations.

    Attributes:
        expression: Samples by features, on a log scale.
        genes: Feature to approved symbol, missing where unknown. A mouse gene has its human orthologue's.
        samples: Annotations as text, in the order of `expression`.
        repairs: What was changed on reading, as sentences.
        scale: The scale that the file was on.
        library_sizes: Each sample's total count, where the file held counts.
        mouse_genes: Feature to mouse symbol, where the cohort is of mice.
        decisions: How the files were read, by the name of the option that changes it.
    """

    expression: pd.DataFrame
    genes: pd.Series
    samples: pd.DataFrame
    repairs: list[str] = field(default_factory=list)
    scale: Scale = "log"
    name: str = "cohort"
    library_sizes: pd.Series | None = None
    mouse_genes: pd.Series | None = None
    decisions: dict[str, Decision] = field(default_factory=dict)

    @property
    def symbols(self) -> pd.Series:
        """Each feature's symbol in the cohort's own species, by which panels name and find their genes."""
        return self.genes if self.mouse_genes is None else self.mouse_genes
