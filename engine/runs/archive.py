"""A run as one zip file, to open on another computer."""

import io
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from markerloom.engine.core.errors import InputError
from markerloom.engine.runs.folder import open_result

_RUN_FILE = re.compile(r"\w+\.(json|tsv)")
MOST_UNPACKED_BYTES = 2 << 30


def run_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if _RUN_FILE.fullmatch(file.name))


def pack(folder: Path) -> bytes:
    """Return a run's files as a zip.

    A damaged run is refused here, and not on the other computer.
    """
    result, buffer = open_result(folder), io.BytesIO()
    for name in result.table_names:
        result.table(name)
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in run_files(folder):
            archive.write(file, file.name)
    return buffer.getvalue()


def unpack(path: Path, folder: Path) -> None:
    """Extract a run's archive into `folder`.

    Only a run's own kinds of file are taken, and only by their bare names, so nothing can land elsewhere.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            members = {info.filename.rpartition("/")[2]: info for info in archive.infolist()}
            members = {name: info for name, info in members.items() if _RUN_FILE.fullmatch(name)}
            if sum(info.file_size for info in members.values()) > MOST_UNPACKED_BYTES:
                raise InputError(
                    f"{path.name} unpacks to more than {MOST_UNPACKED_BYTES >> 30} GB, too much for a run."
                )
            for name, info in members.items():
                with archive.open(info) as source, (folder / name).open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    except InputError:
        raise
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError:
        raise InputError(f"{path.name} is not a run's archive, or is damaged.") from None
