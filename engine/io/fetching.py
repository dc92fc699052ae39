"""Fetching one file from a public service, with patience, and keeping it only if it can be read."""

import contextlib
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pooch
import requests
from urllib3.exceptions import MaxRetryError

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import write_errors

WAITS_IN_SECONDS = (1, 2, 4)
_TIMEOUT_SECONDS = _LONGEST_WAIT = 30
_TOO_MANY_REQUESTS = 429

# Hears a file's name, the bytes received, and its size or 0 if unknown.
type Listener = Callable[[str, int, int], None]
# Reads a file, and raises InputError if it is not what was asked for.
type Parser = Callable[[Path], object]

pooch.get_logger().setLevel(logging.WARNING)


class NotOffered(InputError):
    """The service answered, but has no such file."""


class Unreadable(InputError):
    """The service sent something else than the file."""


@dataclass
class _Bar:
    """The progress bar that pooch expects."""

    name: str
    listener: Listener
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        self.listener(self.name, min(self.done, self.total or self.done), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.listener(self.name, self.total, self.total)


def fetch(url: str, file: Path, listener: Listener, parse: Parser) -> Path:
    """Download to `file`, unless that is there and can be parsed. A reply that cannot be parsed is not kept."""
    with contextlib.suppress(InputError):
        parse(file)
        return file
    host, name = urlsplit(url).netloc, file.name
    if mirror := os.environ.get("MARKERLOOM_MIRROR"):
        url = f"{mirror.rstrip('/')}/{url.partition('://')[2]}"

    def checked(url: str, draft: str, _cache: object) -> None:
        try:
            _download(url, draft, name, listener)
        except requests.RequestException as error:
            raise _explained(error, host, name) from None
        try:
            parse(Path(draft))
        except InputError:
            raise Unreadable(
                f"{host} sent a damaged file or an error page in place of {name}. Try again later."
            ) from None

    with write_errors(file):
        file.unlink(missing_ok=True)
        return Path(pooch.retrieve(url, None, name, file.parent, downloader=checked))


def _download(url: str, draft: str, name: str, listener: Listener) -> None:
    """Try again, after a wait, where the service is busy or the connection drops."""
    for wait in (*WAITS_IN_SECONDS, None):
        try:
            pooch.HTTPDownloader(_Bar(name, listener), 1 << 18, timeout=_TIMEOUT_SECONDS)(url, draft, None)
            return
        except requests.RequestException as error:
            reply = error.response if isinstance(error, requests.HTTPError) else None
            is_final = reply is not None and reply.status_code < 500 and reply.status_code != _TOO_MANY_REQUESTS
            if wait is None or is_final or _is_unreachable(error):
                raise
            asked = "" if reply is None else reply.headers.get("Retry-After", "")
            listener(f"{name}, trying again", 0, 0)
            time.sleep(min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else wait)


def _is_unreachable(error: requests.RequestException) -> bool:
    return isinstance(next(iter(error.args), None), MaxRetryError)


def _explained(error: requests.RequestException, host: str, name: str) -> InputError:
    if _is_unreachable(error):
        return InputError(
            f"{host} cannot be reached. Check the internet connection, or download {name} on another computer."
        )
    if not isinstance(error, requests.HTTPError):
        return InputError(f"The download of {name} from {host} was cut off each time. Try again later.")
    if (status := error.response.status_code) in (403, 404):
        return NotOffered(f"{host} does not have {name}. Check the name.")
    return InputError(f"{host} answered with the error {status}. Try again later.")
