"""How far a run has come."""

import math
import time
from collections.abc import Callable

from pydantic import BaseModel

READING, VALIDATING, FITTING, JUDGING = STAGES = (
    "Reading the cohort",
    "Validating on held-out patients",
    "Final panel, networks and pathways",
    "Comparing with chance",
)
_FITS_TIMED = 17


class Progress(BaseModel):
    stage: str = READING
    detail: str = ""
    fraction: float = 0
    seconds_left: float | None = None
    device: str = ""

    @property
    def time_left(self) -> str:
        if not self.seconds_left:
            return ""
        if self.seconds_left < 90:
            return f"about {5 * math.ceil(self.seconds_left / 5)} s left"
        return f"about {round(self.seconds_left / 60)} min left"


class Tracker:
    """Counts work in fits, and tells a listener about every change."""

    def __init__(self, listener: Callable[[Progress], None]) -> None:
        self.listener = listener
        self.device = ""
        self.expected = 1
        self._finish_times: list[float] = []

    def finished_fit(self) -> None:
        self._finish_times.append(time.monotonic())

    def report(self, stage: str, detail: str = "") -> None:
        times, seconds_left = self._finish_times, None
        remaining = max(self.expected - len(times), 1)
        # Only the latest fits count, as those that a resumed run finds finished take no time.
        if len(latest := times[-_FITS_TIMED:]) > 2:
            seconds_left = remaining * (latest[-1] - latest[0]) / (len(latest) - 1)
        fraction = len(times) / (len(times) + remaining)
        self.listener(
            Progress(stage=stage, detail=detail, fraction=fraction, seconds_left=seconds_left, device=self.device)
        )
