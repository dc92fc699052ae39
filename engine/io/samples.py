"""Sample tables: annotations as text, with one spelling for each value and for "missing"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.io.table import find_table
from markerloom.engine.io.text import open_text

_MISSING = (
    r"(?i)(|n/?a|nan|null|#n/a|'?--|\.|\?|unknown|not (reported|available|applicable|evaluated)|"
    r"\[(not .*|unknown|discrepancy|pending|completed)\])"
)
_PERSON = "patient|subject|donor|participant|individual"
_ALSO_A_CLASS = "case|person|volunteer|pat|pt|subj|indiv|animal|mouse|rat"
PATIENT_COLUMN = re.compile(
    rf"_?({_PERSON})[ _.-]*|mrn|pid|u?subjid|"
    rf"(\w+[ _.])?_?({_PERSON}|{_ALSO_A_CLASS}|cases?[_.]submitter)"
    r"[ _.-]*(id|no\.?|nr\.?|num|number|#|code|barcode|identifier|uuid|name)",
    re.IGNORECASE,
)
# These may also head a few classes, such as case and control, or the stages pT1 to pT4.
PERHAPS_PATIENT_COLUMN = re.compile(rf"(?!(?-i:pT))({_ALSO_A_CLASS}|{_PERSON})s?", re.IGNORECASE)
SAMPLE_COLUMN = re.compile(r"(sample|specimen|array|library)[ _.-]*(id|name|no\.?|nr\.?|number|#|code)?", re.IGNORECASE)
ROW_NUMBER_COLUMN = re.compile(
    r"|#|x|n|((s|sr|sl|serial|row|line)[ _.]*)?(no|nr|num|number)\.?|row|index|unnamed(: 0)?|\.\.\.1", re.IGNORECASE
)
ABOUT_THE_TUMOUR = re.compile(
    r"stage|grade|subtype|pam50|histolog|(patholog(ic)?|clinical|path)_[tnm](_|$)|msi", re.IGNORECASE
)


def read_samples(path: Path) -> pd.DataFrame:
    """Every column as text, the ids among them. A CLS file has no ids."""
    if is_cls(path):
        return _read_cls(path)
    table = find_table(path).frame()
    return table.set_axis(numbered(name or "unnamed" for name in table.columns), axis="columns")


def is_cls(path: Path) -> bool:
    return path.suffix.lower() == ".cls"


def numbered(names: Iterable[str]) -> list[str]:
    """Make names unique, so that repeats become "name (2)", "name (3)" and so on."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result


def without_missing(table: pd.DataFrame) -> pd.DataFrame:
    """Blank the words for a missing value, and drop columns that say nothing about any sample."""
    cleaned = {name: column.astype("str").str.strip() for name, column in table.items()}
    cleaned = {name: column.mask(column.str.fullmatch(_MISSING)) for name, column in cleaned.items()}
    return pd.DataFrame(cleaned, table.index).dropna(axis="columns", how="all")


def without_repeats(table: pd.DataFrame, repairs: list[str]) -> pd.DataFrame:
    """Where a file comes from several aliquots, the GDC's sample sheet repeats each cell's value for each of them."""
    has_cases = any(PATIENT_COLUMN.fullmatch(name) for name in table)
    changed: dict[str, pd.Series] = {}
    for name, cells in table.items() if has_cases else ():
        # Without a space, 1,1 is a number and A,A a genotype.
        gap = r"\s*[,;]\s*" if PATIENT_COLUMN.fullmatch(name) else ", "
        if cells.str.contains("[,;]").any():
            once = cells.str.replace(re.compile(rf"^([^,;]+?)(?:{gap}\1)+$"), r"\1", regex=True)
            changed |= {} if once.equals(cells) else {name: once}
    if changed:
        repairs.append(f"In {quoted(changed)}, a value that a cell repeats after a comma was read once.")
    return table.assign(**changed)


def with_one_spelling(table: pd.DataFrame, repairs: list[str]) -> pd.DataFrame:
    """Values that differ only in case, spacing or the way an accent is stored take their commonest spelling."""
    table = table.copy()
    for name, values in table.items():
        spellings: dict[str, str] = {}
        counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        respelled = {value: spellings.setdefault(_plain(value), value) for value in counts.index}
        if changed := [value for value, spelling in respelled.items() if value != spelling]:
            repairs.append(f"In '{name}', {quoted(changed)} took the commonest spelling of the same value.")
            table[name] = values.map(respelled).astype("str")
    return table


def _plain(value: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


def _read_cls(path: Path) -> pd.DataFrame:
    with open_text(path) as file:
        lines = [line.replace("#", " ").split() for line in file if line.strip()]
    if len(lines) < 3 or not lines[0] or not lines[0][0].isdecimal():
        raise InputError(f"{path.name} is not a categorical CLS file: a line of sizes, one of names and one of labels.")
    names, labels = lines[1], [label for line in lines[2:] for label in line]
    distinct = list(dict.fromkeys(labels))
    if len(labels) != int(lines[0][0]) or len(distinct) > len(names):
        raise InputError(
            f"{path.name} announces {lines[0][0]} samples of {len(names)} classes, "
            f"but lists {len(labels)} of {len(distinct)}."
        )
    if set(distinct) <= set(names):
        return pd.DataFrame({"class": labels})
    # GenePattern reads label 0 as the first name, and GSEA the first label to appear; they agree only in this order.
    if all(label.isdecimal() for label in distinct) and distinct != sorted(distinct, key=int):
        raise InputError(
            f"In {path.name} the labels first appear in the order {' '.join(distinct)}, so programs disagree on which "
            f"is '{names[0]}'. Write the classes' names in place of the numbers."
        )
    return pd.DataFrame({"class": [names[distinct.index(label)] for label in labels]})
