"""What the user says about the sample table's columns."""

from typing import Literal

from pydantic import BaseModel


class Design(BaseModel, frozen=True, extra="forbid"):
    """The outcome, the patients, the reference group, and the clinical and technical columns of a study."""

    label: str | None = None
    stages: Literal["numbered", "early-late"] | None = None
    drop: list[str] = []
    merge: dict[str, str] = {}
    positive: str | None = None
    clinical: list[str] = []
    batch: list[str] = []
    not_batch: list[str] = []
    patient: str | None = None
    reference: str | None = None
