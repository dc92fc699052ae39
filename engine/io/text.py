"""Opening a file as text, whether it is plain, gzipped, a workbook or Parquet."""

import csv
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import memory_errors
from markerloom.engine.io.bounded import BUFFER_BYTES, Bounded
from markerloom.engine.io.sheets import WORKBOOKS, read_parquet, workbook_text

_BARE_RETURN = re.compile(rb"^[^\n]*\r[^\n]")
_ENOUGH_ASCII = 4096
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def read_errors(path: Path) -> Iterator[None]:
    try:
        with memory_errors(f"reading {path.name}"):
            yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file at {path}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path.name} holds bytes that are not text. Save it in UTF-8.") from None
    except (
        OSError,
        EOFError,
        ValueError,
        zlib.error,
        csv.Error,
        CalamineError,
        pa.ArrowException,
        zipfile.BadZipFile,
        tarfile.TarError,
        lzma.LZMAError,
        NotImplementedError,
    ) as error:
        raise InputError(
            f"{path} cannot be read: {str(getattr(error, 'strerror', None) or error).rstrip('.')}."
        ) from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """A stream, so that a large file is never held whole. Workbooks and Parquet arrive as tab-separated text."""
    with read_errors(path):
        if path.suffix.lower() in WORKBOOKS:
            yield io.StringIO(workbook_text(path))
        elif path.suffix.lower() == ".parquet":
            yield io.StringIO(read_parquet(path).to_csv(sep="\t", index=False, lineterminator="\n"))
        else:
            with path.open("rb") as file:
                stream = io.BufferedReader(Bounded(file, path), BUFFER_BYTES)
                head = stream.peek()
                # A character cut in two at the end of the sample would rule out UTF-8.
                head = head.rstrip(bytes(range(128, 256))) if len(head) == BUFFER_BYTES else head
                head = head[:_ENOUGH_ASCII] if head.isascii() else head
                match = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=1).best()
                if match is None or "\0" in str(match):
                    raise InputError(f"{path.name} is not a text file. Save it as CSV or tab-separated text, in UTF-8.")
                yield io.TextIOWrapper(stream, "utf_8_sig" if match.encoding == "utf_8" else match.encoding)


@contextmanager
def open_utf8(path: Path) -> Iterator[IO[bytes]]:
    """Open a file as lines of UTF-8, which spares most files being decoded and encoded again."""
    with open_text(path) as file:
        if (
            isinstance(file, io.TextIOWrapper)
            and file.encoding == "utf_8_sig"
            and not _BARE_RETURN.search(file.buffer.peek())
        ):
            yield file.buffer
        else:
            yield io.BufferedReader(_Encoded(file))


class _Encoded(io.RawIOBase):
    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # A character takes up to four bytes.
        data = self._text.read(len(buffer) // 4).encode()
        buffer[: len(data)] = data
        return len(data)
