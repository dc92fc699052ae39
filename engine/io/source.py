"""The files that a cohort is read from."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.decisions import Choices, option_of
from markerloom.engine.data.scale import Scale
from markerloom.engine.io.reader import checksum, cohort_files, read_with
from markerloom.engine.io.reading import Reading


class Source(BaseModel, frozen=True, extra="forbid"):
    """The files of a cohort, and how the user chose to read them."""

    expression: str
    samples: str | None = None
    platform: str | None = None
    scale: Scale | None = None
    name: str | None = None
    choices: Choices = Choices()

    def read(self, scale_if_unlogged: Scale | None = None, reading: Reading | None = None) -> Cohort:
        reading = reading or Reading(self.choices)
        cohort = read_with(reading, self.expression, self.samples, self.platform, self.scale, scale_if_unlogged)
        return replace(cohort, name=self.name or cohort.name)

    @property
    def files(self) -> dict[str, Path]:
        return cohort_files(self.expression, self.samples, self.platform)

    def options(self) -> list[str]:
        """Return the words that give these files' other options on the command line."""
        given = {"samples": self.samples, "platform": self.platform, "scale": self.scale} | self.choices.model_dump()
        return [word for name, value in given.items() if value is not None for word in (option_of(name), value)]

    def checksums(self) -> dict[str, str]:
        """SHA-256 of each file, by its role."""
        return {role: checksum(path, self.files.values()) for role, path in self.files.items()}


def folder_name(path: str) -> str | None:
    """Return the folder's name for a file that is called "expression", as many cohorts' files are."""
    return Path(path).parent.name if Path(path).name.startswith("expression.") else None
