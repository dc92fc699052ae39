"""The record of a method's own plot in a run."""

from pydantic import BaseModel


class ChartNote(BaseModel):
    """Describes one of a method's own plots, whose points are in the table named here."""

    table: str
    page: str
    title: str
    reading: str
    kind: str
    chosen: float | None
