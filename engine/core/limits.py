"""How large an input may be, and whether this computer has the memory for it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

from markerloom.engine.core.errors import InputError

# The TCGA pan-cancer matrix is 20,531 by 11,069, which is 227 million values and under 2 GB of text.
MOST_BYTES = 6 * 10**9
MOST_LINE_BYTES = 50 * 10**6
MOST_FEATURES = 1_000_000
MOST_SAMPLES = 30_000
MOST_VALUES = 10**9
_SPARE_BYTES = 250e6
_CONTAINER = Path("/sys/fs/cgroup")


def check_size(size: int, path: Path, verb: str = "is") -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path.name} {verb} more than {MOST_BYTES / 1e9:g} GB, the most that Markerloom reads. "
            "Keep only the samples and genes that you need."
        )


def check_shape(rows: int, columns: int, path: Path) -> None:
    """Refuse a table that is too large.

    The samples may be either, so the shorter side is taken for them.
    """
    if max(rows, columns) > MOST_FEATURES or min(rows, columns) > MOST_SAMPLES or rows * columns > MOST_VALUES:
        raise InputError(
            f"{path.name} holds a table of at least {rows:,} by {columns:,}. Markerloom reads up to "
            f"{MOST_FEATURES:,} features, {MOST_SAMPLES:,} samples and {MOST_VALUES:,} values."
        )


def free_memory() -> int:
    """The least that the computer, a container and `ulimit -v` leave."""
    free, process = [psutil.virtual_memory().available], psutil.Process()
    with contextlib.suppress(OSError, ValueError, KeyError):
        used = dict(line.split() for line in (_CONTAINER / "memory.stat").read_text().splitlines())
        free.append(int((_CONTAINER / "memory.max").read_text()) - int(used["anon"]))
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(cap - process.memory_info().vms)
    return max(min(free), 0)


def check_memory(needed: float, work: str) -> None:
    if (free := free_memory()) < needed + _SPARE_BYTES:
        raise _too_little(f"{work} needs about {(needed + _SPARE_BYTES) / 1e9:.1f} GB, but {free / 1e9:.1f} GB is free")


@contextlib.contextmanager
def memory_errors(work: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise _too_little(f"{work} ran out of it") from None


def _too_little(reason: str) -> InputError:
    return InputError(f"There is too little memory: {reason}. Close other programs, or use fewer samples or genes.")
