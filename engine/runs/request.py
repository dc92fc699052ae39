"""Everything a user decides about a run."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from markerloom.engine.cohort import Cohort
from markerloom.engine.errors import invalid_setting
from markerloom.engine.io.reader import checksum, cohort_files, read_cohort
from markerloom.engine.io.scale import Scale
from markerloom.engine.methods.registry import DEFAULT_METHOD, find_method

Device = Literal["auto", "cpu", "cuda"]
DEFAULT_FOLDS = 5
DEFAULT_REPEATS = 3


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


class Request(BaseModel, frozen=True, extra="forbid"):
    source: Source
    network: str | None = None
    gene_sets: list[str] = []
    candidates: str | None = None
    label: str | None = None
    stages: Literal["numbered", "early-late"] | None = None
    drop: list[str] = []
    merge: dict[str, str] = {}
    positive: str | None = None
    clinical: list[str] = []
    batch: list[str] = []
    not_batch: list[str] = []
    include: list[str] = []
    exclude: list[str] = []
    prespecified: bool = False
    patient: str | None = None
    reference: str | None = None
    method: str = DEFAULT_METHOD
    settings: dict[str, Any] = {}
    size: int | None = Field(default=None, ge=1, le=200)
    folds: int = Field(default=DEFAULT_FOLDS, ge=2, le=50)
    repeats: int = Field(default=DEFAULT_REPEATS, ge=1, le=100)
    permutations: int | None = Field(default=None, ge=0, le=10_000)
    seed: int = Field(default=0, ge=0, lt=2**31)
    device: Device = "auto"
    scheduler: str | None = None
    workers: int | None = Field(default=None, ge=1, le=256)

    @classmethod
    def checked(cls, **values: Any) -> Request:
        """A request with every setting spelled out, or an `InputError` that names the wrong one."""
        try:
            request = cls(**values)
        except ValidationError as error:
            raise invalid_setting(error) from None
        settings = find_method(request.method).parse_settings(request.settings)
        return request.model_copy(update={"settings": settings.model_dump()})
