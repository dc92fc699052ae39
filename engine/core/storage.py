"""The data folder, and files that are never seen half-written."""

import errno
import glob
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import platformdirs

from markerloom.engine.core.errors import InputError

_DRAFT, _DAY = "????????.draft", 24 * 3600


def data_folder(name: str = "") -> Path:
    """A folder inside the per-user data folder, which only its owner can open."""
    home = Path(os.environ.get("MARKERLOOM_HOME") or platformdirs.user_data_dir("markerloom", appauthor=False))
    with write_errors(home):
        for folder in (home, home / name):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return (home / name).resolve()


def new_id() -> str:
    """Return a new id. Ids sort by age."""
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = (
            "the disk is full. Free some space and try again"
            if error.errno == errno.ENOSPC
            else error.strerror or error
        )
        raise InputError(f"{path} cannot be written: {reason}.") from None


def write_atomically(path: Path, content: str | bytes, durable: bool = True) -> None:
    """Write `path` so that it is never seen half-written.

    A `durable` file also survives a power cut, at the cost of waiting for the disk.
    """
    draft = _draft_of(path)
    with write_errors(path):
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            if durable:
                _flush(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_new_file(path: Path, content: bytes) -> None:
    """Write `path` atomically, refusing to replace an existing file."""
    with write_errors(path):
        if path.exists():
            raise InputError(f"{path} already exists. Choose a new name for the result.")
        path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A hidden draft that takes the name `path` once the block ends without an error."""
    draft = _draft_of(path)
    with write_errors(path):
        try:
            draft.mkdir(parents=True)
            yield draft
            for file in filter(Path.is_file, draft.rglob("*")):
                _flush(file)
            if path.exists():
                path.rmdir()
            draft.rename(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def remove_folder(path: Path) -> None:
    """Delete a folder, hiding it first so that it is never seen half-deleted."""
    with write_errors(path), suppress(FileNotFoundError):
        shutil.rmtree(path.rename(_draft_of(path)))


def remove_drafts(path: Path) -> None:
    """Delete what a killed process left while it was writing the folder `path`, or a file inside it."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{_DRAFT}"):
        shutil.rmtree(draft, ignore_errors=True)
    for draft in path.glob(f".*.json.{_DRAFT}"):
        draft.unlink()


def remove_old_drafts() -> None:
    """Delete the drafts in the data folder that no running server can still be writing."""
    for draft in data_folder().glob(f"*/.*.{_DRAFT}"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _DAY:
                shutil.rmtree(draft)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")


def _flush(file: Path) -> None:
    with file.open("rb+") as opened:
        os.fsync(opened)
