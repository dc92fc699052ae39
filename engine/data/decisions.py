"""What is decided while a cohort's files are read, and what the user may decide instead."""

from pydantic import BaseModel

# Each decision's title, in the order in which they are shown. Its name is also that of its option.
TITLES = {
    "format": "Format",
    "part": "File, sheet or object",
    "values": "Values",
    "orientation": "Orientation",
    "id_column": "Id column",
    "scale": "Scale",
    "species": "Species",
    "array": "Array",
    "sample_column": "Joined on",
    "patient": "Patient column",
}


class Decision(BaseModel, frozen=True):
    """`value` is one of the `options`, or None where the files leave it open and the user has been asked."""

    value: str | None
    options: list[str]


class Choices(BaseModel, frozen=True, extra="forbid"):
    """The user's word on how to read the files. What is None is found from them."""

    format: str | None = None
    part: str | None = None
    values: str | None = None
    orientation: str | None = None
    id_column: str | None = None
    species: str | None = None
    array: str | None = None
    sample_column: str | None = None


def option_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"
