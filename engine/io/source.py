"""The files that a cohort is read from."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from markerloom.engine.data.cohort import Cohort
from markerloom.engine.data.scale import Scale
from markerloom.engine.io.reader import checksum, cohort_files, read_cohort


class Source(BaseModel, frozen=True, extra="forbid"):
    """The files of a cohort."""

    expression: str
    samples: str | None = None
    platform: str | None = None
    scale: Scale | None = None
    name: str | None = None

    def read(self) -> Cohort:
        cohort = read_cohort(self.expression, self.samples, self.platform, scale=self.scale)
        return replace(cohort, name=self.name or cohort.name)

    def checksums(self) -> dict[str, str]:
        """SHA-256 of each file, by its role."""
        return {
            role: checksum(path) for role, path in cohort_files(self.expression, self.samples, self.platform).items()
        }


def folder_name(path: str) -> str | None:
    """Return the folder's name for a file that is called "expression", as many cohorts' files are."""
    return Path(path).parent.name if Path(path).name.startswith("expression.") else None
