"""Everything a user decides about a run."""

from typing import Any, Literal

from pydantic import Field, ValidationError

from markerloom.engine.core.errors import invalid_setting, joined
from markerloom.engine.data.design import Design
from markerloom.engine.io.source import Source
from markerloom.engine.methods.registry import DEFAULT_METHOD, find_method

Device = Literal["auto", "cpu", "cuda"]
DEFAULT_FOLDS = 5
DEFAULT_REPEATS = 3


class Request(Design, frozen=True):
    """A design, with the files that it is about and the way to search them."""

    source: Source
    network: str | None = None
    gene_sets: list[str] = []
    candidates: str | None = None
    include: list[str] = []
    exclude: list[str] = []
    prespecified: bool = False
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

    @property
    def picked_genes(self) -> str:
        """Name the genes that the user chose without saying that it was before seeing the samples.

        No shuffle can undo such a choice.
        """
        kinds = {"the forced genes": self.include, "the candidates": self.candidates}
        return "" if self.prespecified else joined([kind for kind, given in kinds.items() if given])

    @classmethod
    def checked(cls, **values: Any) -> Request:
        """A request with every setting spelled out, or an `InputError` that names the wrong one."""
        try:
            request = cls(**values)
        except ValidationError as error:
            raise invalid_setting(error) from None
        settings = find_method(request.method).parse_settings(request.settings)
        return request.model_copy(update={"settings": settings.model_dump()})
