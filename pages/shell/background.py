"""Running background callbacks in spawned processes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dash
import diskcache
import multiprocess


class SpawningManager(dash.DiskcacheManager):
    """Spawn each job, since a forked child can hang on the threads of numerical libraries.

    Dash wraps a callback in a closure, whose code dill 0.4.1 cannot pickle on Python 3.15. So the child is sent the
    callback by name, and has Dash wrap it there.
    """

    def __init__(self, cache: diskcache.Cache) -> None:
        multiprocess.set_start_method("spawn", force=True)
        super().__init__(cache)

    def make_job_fn(self, fn: Callable[..., Any], progress: bool, key: str | None = None) -> Callable[..., None]:
        return partial(_run_job, self.handle, fn, progress)


def _run_job(cache: diskcache.Cache, callback: Callable[..., Any], progress: bool, *args: Any, **options: Any) -> None:
    dash.DiskcacheManager(cache).make_job_fn(callback, progress)(*args, **options)
