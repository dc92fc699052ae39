"""What the user says about the sample table's columns."""

from typing import Literal

import pandas as pd
from pydantic import BaseModel, Field

from markerloom.engine.data.columns import column_and_value, column_of


class Design(BaseModel, frozen=True, extra="forbid"):
    """The outcome, the patients, the reference group, and the clinical and technical columns of a study."""

    label: str | None = None
    time: str | None = None
    event: str | None = None
    horizon: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    stages: Literal["numbered", "early-late"] | None = None
    drop: list[str] = []
    merge: dict[str, str] = {}
    positive: str | None = None
    clinical: list[str] = []
    adjust: list[str] = []
    batch: list[str] = []
    not_batch: list[str] = []
    patient: str | None = None
    reference: str | None = None

    @property
    def outcome_name(self) -> str:
        return f"survival ({self.time})" if self.time else str(self.label)

    def outcome_sources(self, samples: pd.DataFrame) -> list[pd.Series]:
        """Return the columns that the outcome is read from."""
        if self.time is None or self.event is None:
            return [column_of(samples, self.label, "label")]
        return [column_of(samples, self.time, "time"), column_and_value(samples, self.event, "event")[0]]
