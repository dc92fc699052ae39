"""Numbers from cells of text, whichever marks they use for decimals and thousands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerloom.engine.core.arrays import Floats
from markerloom.engine.core.errors import InputError
from markerloom.engine.io.table import MISSING

NUMBER_LIKE = re.compile(r"[-+−]?[\d.,' \xa0\u202f]*\d[.,]?([eE][-+]?\d+)?")
# What people and spreadsheets put in place of a measurement that was not made.
NO_VALUE = r"(?i)\s*(n[./]?[ad]\.?|not (determined|done|measured|available)|missing|failed|#(value|div/0|num|ref)!)\s*"
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_OTHER_GROUPING = "' \xa0\u202f"
# So many values with exactly three digits after the mark are no accident, unless the decimals were fixed at three.
_TOO_MANY_FOR_CHANCE = 60


@dataclass(frozen=True)
class Marks:
    decimal: str = "."
    thousands: str = ""

    @property
    def repairs(self) -> list[str]:
        grouping = {",": "commas", ".": "points"}.get(self.thousands)
        return ["Read commas as decimal marks."] * (self.decimal == ",") + (
            [f"Read {grouping} as thousands separators."] if grouping else []
        )

    def numbers(self, cells: pa.Array) -> tuple[Floats, int | None]:
        """The values, and the position of the first cell that is neither a number nor missing."""
        text = pc.replace_substring(cells, "−", "-")
        text = pc.if_else(pc.or_(pc.is_in(text, pa.array(MISSING)), is_no_value(text)), None, text)
        text = pc.replace_substring_regex(text, f"[{_OTHER_GROUPING}{self.thousands}](\\d\\d\\d)", r"\1")
        if self.decimal == ",":
            # A point that is left is no decimal mark here, and must not pass for one.
            text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
        is_number = pc.match_substring_regex(text, _PLAIN_NUMBER)
        values = pc.cast(pc.if_else(is_number, text, None), pa.float32()).to_numpy(zero_copy_only=False)
        bad = ~is_number.fill_null(True).to_numpy(zero_copy_only=False) | np.isinf(values)
        return values, int(bad.argmax()) if bad.any() else None


def is_no_value(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, f"^{NO_VALUE}$")


def find_marks(cells: Iterable[str], path: Path, are_whole: bool = False) -> Marks:
    """Find the marks of these numbers. Where the format says that they `are_whole`, 1.540 can only be grouped."""
    numbers = {cell.lstrip("+-−") for cell in cells if NUMBER_LIKE.fullmatch(cell)}
    with_comma, with_point = (sorted(cell for cell in numbers if mark in cell) for mark in ",.")
    if both := next((cell for cell in with_comma if "." in cell), None):
        return Marks(",", ".") if both.rindex(",") > both.rindex(".") else Marks(".", ",")
    commas_group, points_group = (
        all(re.fullmatch(rf"[1-9]\d{{0,2}}(\{mark}\d{{3}})+", cell) for cell in marked)
        for mark, marked in [(",", with_comma), (".", with_point)]
    )
    # Values under a thousand carry no mark when grouped, but would with three fixed decimals.
    has_bare_hundreds = any(cell.isdecimal() and 30 < int(cell) < 1000 for cell in numbers)

    def surely_groups(mark: str, marked: list[str]) -> bool:
        return (
            (are_whole and bool(marked))
            or any(c.count(mark) > 1 for c in marked)
            or (has_bare_hundreds and len(marked) >= _TOO_MANY_FOR_CHANCE)
        )

    if not with_comma:
        return Marks(",", ".") if points_group and surely_groups(".", with_point) else Marks()
    if not commas_group and points_group:
        return Marks(",", "." if with_point else "")
    if commas_group and (not points_group or surely_groups(",", with_comma)):
        return Marks(".", ",")
    if commas_group:
        raise InputError(
            f"In {path.name}, the comma in '{with_comma[0]}' could mark decimals or thousands. "
            "Save the file with decimal points and no grouping."
        )
    raise InputError(
        f"{path.name} has numbers with points and numbers with commas, such as '{with_point[0]}' and "
        f"'{with_comma[0]}'. Save it with one decimal mark and no grouping."
    )
