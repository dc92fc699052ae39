"""How far a run has come."""

import math
import time
from collections.abc import Callable

from pydantic import BaseModel

READING, VALIDATING, FITTING, EXPLAINING, JUDGING = STAGES = (
    "Reading the cohort",
    "Validating on held-out patients",
    "Fitting the final panel",
    "Networks and pathways",
    "Comparing with chance",
)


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
        self.expected = 1.0
        self._stage, self._part, self._done = READING, "", 0.0
        self._first_done: tuple[float, float] | None = None
        self._seconds_each: float | None = None

    def start(self, stage: str, part: str = "", done: float | None = None) -> None:
        """`done` is the number of fits finished before this part."""
        self._stage, self._part = stage, part
        if done:
            self._done = done
            # The first fit also loads libraries, so timing starts after it.
            self._first_done = self._first_done or (done, time.monotonic())
            if done > self._first_done[0]:
                self._seconds_each = (time.monotonic() - self._first_done[1]) / (done - self._first_done[0])
        self.step("")

    def step(self, name: str) -> None:
        self.listener(
            Progress(
                stage=self._stage,
                detail=": ".join(filter(None, [self._part, name])),
                fraction=min(self._done / self.expected, 1),
                seconds_left=self._seconds_each and self._seconds_each * max(self.expected - self._done, 0),
                device=self.device,
            )
        )
