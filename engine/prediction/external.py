"""The record of a panel's validation on another cohort."""

from typing import Any

from pydantic import BaseModel


class External(BaseModel):
    """Scores of a frozen panel on another cohort. The score counts all scored samples, called or not."""

    samples: int
    score: float
    score_interval: tuple[float, float]
    called: float
    accuracy_of_calls: float | None
    metrics: dict[str, Any] = {}

    @property
    def wrong(self) -> float:
        """The share of all samples that got a wrong class."""
        return 0 if self.accuracy_of_calls is None else self.called * (1 - self.accuracy_of_calls)
