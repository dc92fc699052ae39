"""A zip or tar archive, which is read as the file or the folder that it holds."""

import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import MOST_FEATURES, check_size
from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.text import read_errors

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")


def _members(path: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """Yield each member's name and size, with its content if it is a plain file. Neither library reads past a size."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            check_size(sum(info.file_size for info in archive.infolist()), path, "unpacks to")
            if any(info.flag_bits & 1 for info in archive.infolist()):
                raise InputError(f"{path.name} needs a password. Unpack it yourself, and give what it holds.")
            for info in archive.infolist():
                yield info.filename, info.file_size, None if info.is_dir() else archive.open(info)
    else:
        with tarfile.open(path) as archive:
            for member in archive:
                yield member.name, member.size, archive.extractfile(member) if member.isfile() else None


def unpack(source: Input, reading: Reading) -> Path:
    """Return the archive's one file, or else the folder of its files, in a private place that is deleted later."""
    path, total, files = source.path, 0, []
    folder = reading.scratch() / path.name
    with read_errors(path):
        for count, (name, size, content) in enumerate(_members(path)):
            check_size(total := total + size, path, "unpacks to")
            if count > MOST_FEATURES // 5:
                raise InputError(f"{path.name} holds over {MOST_FEATURES // 5:,} files. Pack only those that you need.")
            # No part of a name may lead outside the folder.
            parts = [
                part for part in PurePosixPath(name.replace("\\", "/").replace(":", "_")).parts if part not in "/.."
            ]
            is_wanted = parts and not any(part.startswith((".", "__MACOSX")) for part in parts)
            if content and is_wanted and not name.lower().endswith(SUFFIXES):
                files.append(file := folder.joinpath(*parts))
                file.parent.mkdir(parents=True, exist_ok=True)
                with content, file.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
    if not files:
        raise InputError(f"{path.name} holds no files, or only further archives. Give the one with the values.")
    while folder.is_dir() and len(inside := list(folder.iterdir())) == 1:
        folder = inside[0]
    return folder


FORMAT = Format("archive", "A zip or tar archive", lambda source: source.has_suffix(*SUFFIXES), unpack)
