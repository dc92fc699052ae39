"""Running many fits side by side.

A fit is thousands of small operations, which extra threads barely speed up and, on a busy computer, slow twentyfold.
So each fit gets one thread, and the cores are shared out among fits.
"""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import ThreadpoolController

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.limits import free_memory

MOST_WORKERS = 8
_PROCESS_BYTES = 700e6
_COPIES_OF_THE_DATA = 10
_CONNECT_SECONDS = 10


class Pool(Protocol):
    @property
    def count(self) -> int:
        """How many calls run at once."""

    def run[Result](self, calls: Iterable[partial[Result]]) -> AbstractContextManager[Iterator[Result]]:
        """Give the results in order, as they come. Calls still waiting when the block ends are dropped."""


def one_thread() -> AbstractContextManager[Any]:
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    """Return the controller of the loaded libraries' threads.

    Found once, since the search through the loaded libraries takes as long as a small fit.
    """
    return ThreadpoolController()


@dataclass(frozen=True)
class Workers:
    """Torch methods need processes, since torch's seed is global; the others share the data between threads."""

    count: int = 1
    processes: bool = False
    # Where processes share large arrays. The default, in memory, would keep patients' values after a kill.
    scratch: Path | None = None

    @classmethod
    def available(
        cls, data_bytes: int, processes: bool, requested: int | None = None, scratch: Path | None = None
    ) -> Workers:
        each = _COPIES_OF_THE_DATA * data_bytes + _PROCESS_BYTES * processes
        by_memory = int(0.6 * free_memory() / each)
        return cls(
            requested or max(1, min(cpu_count(only_physical_cores=True), MOST_WORKERS, by_memory)), processes, scratch
        )

    @contextmanager
    def run[Result](self, calls: Iterable[partial[Result]]) -> Iterator[Iterator[Result]]:
        backend: dict[str, Any] = (
            {"backend": "loky", "inner_max_num_threads": 1, "temp_folder": self.scratch}
            if self.processes
            else {"backend": "threading"}
        )
        with one_thread(), parallel_config(**backend), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*tasks.*(cancelled|not used)")
            # Loky renews a worker whose memory has grown, and loses no work by it.
            warnings.filterwarnings("ignore", "A worker stopped while")
            # urllib3 silences this itself on import, but another thread's fit may just then reset the filters.
            warnings.filterwarnings("ignore", "SOCKS support")
            results = Parallel(self.count, return_as="generator", batch_size=1)(delayed(call)() for call in calls)
            try:
                yield results
            except BrokenExecutor:
                raise InputError(
                    "A worker process was stopped, most likely because memory ran out. Start the run again to "
                    "resume it, with fewer --workers if it happens again."
                ) from None
            finally:
                results.close()


class Cluster:
    """The same calls on a Dask cluster. The `shared` arguments are sent to each worker once, and not with each call.

    Dask's own client is used, since joblib's backend would send them again for every batch of calls.
    """

    def __init__(self, address: str, shared: Sequence[object]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("A cluster needs the dask extra. Install it with: pip install distributed") from None
        try:
            self.client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            self.client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except OSError, ValueError:
            raise InputError(
                f"No Dask scheduler with workers answers at {address}. Start them, or check the address."
            ) from None
        self.count = len(self.client.nthreads())
        # Every worker holds a copy, so that losing one loses no data.
        copies = self.client.scatter(list(shared), broadcast=True, hash=False)
        self._shared = {id(original): (original, copy) for original, copy in zip(shared, copies, strict=True)}

    @contextmanager
    def run[Result](self, calls: Iterable[partial[Result]]) -> Iterator[Iterator[Result]]:
        waiting: deque[Any] = deque()

        def in_order() -> Iterator[Result]:
            for call in calls:
                arguments = [self._shared.get(id(value), (value, value))[1] for value in call.args]
                waiting.append(self.client.submit(_on_one_thread, call.func, *arguments, pure=False))
                if len(waiting) > 3 * self.count:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

        try:
            yield in_order()
        finally:
            self.client.cancel(list(waiting))

    def close(self) -> None:
        self.client.close()


def _on_one_thread(function: Any, *arguments: Any) -> Any:
    with one_thread():
        return function(*arguments)
