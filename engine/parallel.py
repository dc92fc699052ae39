"""Running many fits side by side.

A fit is thousands of small operations, which extra threads barely speed up and, on a busy computer, slow twentyfold.
So each fit gets one thread, and the cores are shared out among fits.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

MOST_WORKERS = 8
_PROCESS_BYTES = 700e6
_COPIES_OF_THE_DATA = 10

Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Torch methods need processes, since torch's seed is global; the others share the data between threads."""

    count: int = 1
    processes: bool = False

    @classmethod
    def available(cls, data_bytes: int, processes: bool, requested: int | None = None) -> "Workers":
        each = _COPIES_OF_THE_DATA * data_bytes + _PROCESS_BYTES * processes
        by_memory = int(0.6 * psutil.virtual_memory().available / each)
        return cls(requested or max(1, min(cpu_count(only_physical_cores=True), MOST_WORKERS, by_memory)), processes)

    @contextmanager
    def run(self, calls: Iterable[Callable[[], Result]]) -> Iterator[Iterator[Result]]:
        """The results in order, as they come. Calls still waiting when the block ends are dropped."""
        backend: dict[str, Any] = (
            {"backend": "loky", "inner_max_num_threads": 1} if self.processes else {"backend": "threading"}
        )
        with threadpool_limits(1), parallel_config(**backend), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*tasks.*(cancelled|not used)")
            # Loky renews a worker whose memory has grown, and loses no work by it.
            warnings.filterwarnings("ignore", "A worker stopped while")
            results = Parallel(self.count, return_as="generator", batch_size=1)(delayed(call)() for call in calls)
            try:
                yield results
            finally:
                results.close()
