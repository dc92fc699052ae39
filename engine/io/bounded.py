"""A file's bytes, unpacked if gzipped, that stop with a clear error at Markerloom's limits."""

import gzip
import io
import re
from pathlib import Path
from typing import Any

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import MOST_BYTES, MOST_LINE_BYTES, check_memory, check_size

BUFFER_BYTES = 1 << 20
_LINE_END = re.compile(rb"[\r\n]")
_BETWEEN_MEMORY_CHECKS = 1 << 24


class Bounded(io.RawIOBase):
    def __init__(self, file: io.BufferedReader, path: Path) -> None:
        self._file, self._path, self._size = file, path, path.stat().st_size
        check_size(self._size, path)
        self._is_measured = file.peek(2)[:2] != b"\x1f\x8b"
        self._stream = file if self._is_measured else gzip.GzipFile(fileobj=file)
        self._given = self._line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._given += count
        # Unpacking alone is far quicker than parsing, so a file that looks set to pass the limit is measured at once.
        if not self._is_measured and self._given * self._size > MOST_BYTES * self._file.tell():
            self._measure()
        self._line = 0 if _LINE_END.search(buffer, 0, count) else self._line + count
        if self._line > MOST_LINE_BYTES:
            raise InputError(f"{self._path.name} has a line of over {MOST_LINE_BYTES / 1e6:g} MB, so it is no table.")
        if self._given % _BETWEEN_MEMORY_CHECKS < count:
            check_memory(0, f"reading the rest of {self._path.name}")
        return count

    def _measure(self) -> None:
        with gzip.open(self._path) as whole:
            while whole.read(BUFFER_BYTES):
                check_size(whole.tell(), self._path, "unpacks to")
        self._is_measured = True
