"""Follow-up as sample tables hold it."""

import re

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats
from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.data.columns import as_numbers, column_and_value, column_of, parsed_numbers

DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_UNITS = {"days": "days?", "weeks": "weeks?|wks?", "months": "months?|mos?|mths?", "years": "years?|yrs?"}
_HAPPENED = (
    r"dead|deceased|died|death|event|relapsed?|recurr(ed|ence)|progress(ed|ion)|recurred.progressed|dead with tumou?r"
)
_CENSORED = (
    r"alive|living|censor(ed)?|(no|non).?(event|relapse|recurrence|progression)|"
    r"(event|disease|relapse|recurrence|progression).?free|alive or dead tumou?r free"
)
# Under such a name, yes or 1 may mean either.
_EITHER_WAY = re.compile(r"cens|cnsr|alive|living|survived", re.IGNORECASE)
_GDC_TIME = re.compile(r"(.*\.)?days_to_(?:(death)|(?:last_)?follow_?up)", re.IGNORECASE)


def unit_of(column: str) -> str:
    """Return the unit of time that a column's name gives, or nothing."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).casefold()
    found = [unit for unit, spelled in _UNITS.items() if re.search(rf"(?<![a-z])({spelled})(?![a-z])", words)]
    return found[0] if len(found) == 1 else ""


def read_follow_up(samples: pd.DataFrame, time: str, event: str, notes: list[str]) -> tuple[Floats, Flags, str]:
    """Return each sample's time, missing where it has none that can be used, its event, and the unit of time."""
    written, (status, stated) = column_of(samples, time, "time"), column_and_value(samples, event, "event")
    if written.name == status.name:
        raise InputError(f"'{written.name}' cannot be both the time and the event.")
    happened = _events(status, stated)
    times, unit = _times(samples, written, happened, status.notna(), notes), unit_of(str(written.name))
    is_usable = (times > 0) & status.notna()
    is_normal = _normal_tissue(samples) & is_usable
    if (is_usable & ~is_normal).any() and is_normal.any():
        notes.append(f"Left {is_normal.sum()} samples of normal tissue out of the outcome, which is the tumours'.")
        is_usable &= ~is_normal
    lacking = {
        "a time of zero or less": (times <= 0) & status.notna(),
        "no time or no status": times.isna() | status.isna(),
    }
    for reason, rows in lacking.items():
        if len(listed := samples.index[rows & ~_normal_tissue(samples)]):
            notes.append(f"Left out {len(listed)} samples with {reason}: {quoted(listed, 50)}.")
    taken = quoted(status[happened].unique()) or "no value"
    notes.append(
        f"Took {taken} in '{status.name}' as the event: {(happened & is_usable).sum()} events among {is_usable.sum()} "
        f"samples. Time is in {unit or f'the units of {quoted([written.name])}, which its name does not give'}."
    )
    return times.where(is_usable).to_numpy(), (happened & is_usable).to_numpy(bool), unit


def _events(status: pd.Series, stated: str | None) -> pd.Series:
    """Mark the samples that had the event, or ask which value stands for it."""
    values = status.str.strip().str.casefold().str.replace(r"^(\d)[.,]0+$", r"\1", regex=True)
    found = quoted(sorted(status.dropna().unique()), 8) or "none"
    if stated is not None:
        wanted = {stated.casefold(), *(part.strip() for part in stated.casefold().split(","))}
        if not (happened := values.isin(wanted) | status.str.casefold().isin(wanted)).any():
            raise InputError(f"No sample has '{stated}' in '{status.name}'. Its values are {found}.")
        return happened
    words = values.str.replace(r"^\d+ ?: ?", "", regex=True)
    if words.dropna().str.fullmatch(f"{_HAPPENED}|{_CENSORED}").all():
        return words.str.fullmatch(_HAPPENED, na=False)
    # cBioPortal puts a code before words of its own.
    codes = values.str.replace(r"^(\d) ?:.*", r"\1", regex=True)
    if not _EITHER_WAY.search(str(status.name)):
        for censored, event in [("0", "1"), ("1", "2"), ("no", "yes"), ("false", "true"), ("n", "y")]:
            if codes.dropna().isin([censored, event]).all():
                return codes == event
    raise InputError(
        f"It is not clear which value of '{status.name}' is the event. Its values are {found}. "
        f"Name it, as in --event {status.name}=VALUE, with commas between several."
    )


def _times(
    samples: pd.DataFrame, written: pd.Series, happened: pd.Series, has_status: pd.Series, notes: list[str]
) -> pd.Series:
    """Return the times. The GDC keeps those of the dead and of the living in two columns; either stands for both."""
    if _GDC_TIME.fullmatch(str(written.name)):
        gdc = {name: bool(match[2]) for name in samples if (match := _GDC_TIME.fullmatch(name))}
        deaths, visits = ([name for name in gdc if gdc[name] == is_death] for is_death in (True, False))
        if deaths and visits:
            died, seen = (samples[names].apply(parsed_numbers).max(axis="columns") for names in (deaths, visits))
            notes.append(
                f"Took the time from {quoted(deaths)} for those with the event, and else from {quoted(visits)}."
            )
            return died.where(happened, seen)
    if (times := as_numbers(written)) is None:
        raise InputError(
            f"'{written.name}' must hold each patient's time as a number, but it has "
            f"{quoted(written[parsed_numbers(written).isna()].dropna().unique()) or 'none'}."
        )
    # Leaving out everyone who had the event, or everyone who did not, would bias all that follows.
    for name, rows in {"with": happened, "without": ~happened & has_status}.items():
        if rows.sum() > 2 and times[rows].isna().all():
            raise InputError(
                f"'{written.name}' has no time for any patient {name} the event. It must hold the time of the event, "
                "or else of the last follow-up."
            )
    return times


def _normal_tissue(samples: pd.DataFrame) -> pd.Series:
    columns = samples.filter(regex=r"(?i)tissue|sample[ _.]?type")
    pattern = r"(?i)(solid tissue |adjacent |blood derived )?normal( tissue)?"
    return pd.Series(
        np.any([values.str.fullmatch(pattern, na=False) for _, values in columns.items()], axis=0), samples.index
    )


def gdc_follow_up(samples: pd.DataFrame) -> tuple[str, str] | None:
    """Return the columns of time and event, if the table has the GDC's."""
    times, events = list(filter(_GDC_TIME.fullmatch, samples)), samples.filter(regex="vital_status$").columns
    return (times[0], events[0]) if times and len(events) else None
