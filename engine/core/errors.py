"""The one error that users are meant to read."""

from collections.abc import Iterable, Sequence

from pydantic import ValidationError


class InputError(ValueError):
    """A fault in the user's files or settings. The message names the cause and the remedy."""


class Question(InputError):
    """The files are sound, but leave open something that the user has to choose."""


def quoted(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, for use in a message."""
    texts = [f"'{item}'" for item in items]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def joined(words: Sequence[str]) -> str:
    """Join words as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def invalid_setting(error: ValidationError) -> InputError:
    """Pydantic's first complaint, as one sentence."""
    first = error.errors()[0]
    name = ".".join(str(part) for part in first["loc"])
    return InputError(f"Setting '{name}' cannot be {first['input']!r}: {first['msg'][0].lower()}{first['msg'][1:]}.")
