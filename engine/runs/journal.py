"""A run's finished fits, kept beside its folder until it ends, so that an interrupted run goes on from them."""

import base64
import contextlib
import io
import json
import shutil
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from pydantic import BaseModel

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.parallel import Pool
from markerloom.engine.core.storage import remove_drafts, write_atomically, write_errors
from markerloom.engine.design.folds import Fold
from markerloom.engine.explain.charts import ChartNote
from markerloom.engine.models.panel import Panel
from markerloom.engine.outcomes.registry import OUTCOMES
from markerloom.engine.runs.folder import journal_folder
from markerloom.engine.validation.cross_validation import FoldResult

# The only classes that a stored fit may name, so that reading one can run no code.
_CLASSES: dict[str, Any] = {kind.__name__: kind for kind in (ChartNote, Fold, FoldResult, Panel, *OUTCOMES.values())}


class Journal:
    """Runs calls as its `pool` does, but each only once. A call is known by its function and its turn."""

    def __init__(self, folder: Path, pool: Pool) -> None:
        self.folder, self.pool, self.count = folder, pool, pool.count
        self._turns: Counter[str] = Counter()

    @contextlib.contextmanager
    def run[Result](self, calls: Iterable[partial[Result]]) -> Iterator[Iterator[Result]]:
        started: deque[tuple[Path, Any]] = deque()

        def unfinished() -> Iterator[partial[Any]]:
            for call in calls:
                self._turns[name := call.func.__name__.strip("_")] += 1
                file = self.folder / f"{name}-{self._turns[name]}.json"
                started.append((file, earlier := _stored(file)))
                # A finished call leaves a blank in the queue, which keeps the results in order.
                yield call if earlier is None else partial(bool)

        def recorded(results: Iterator[Any]) -> Iterator[Result]:
            for result in results:
                file, earlier = started.popleft()
                if earlier is None:
                    write_atomically(file, text := json.dumps(result, default=_encode), durable=False)
                    # New results are read back too, so that a resumed run cannot differ from an unbroken one.
                    earlier = json.loads(text, object_hook=_decode)
                yield earlier

        with self.pool.run(unfinished()) as results:
            yield recorded(results)


@contextlib.contextmanager
def journal_for(out: Path, identity: str) -> Iterator[Path]:
    """The folder for the fits of the study with this `identity`. Only one run at a time may aim at `out`."""
    folder = journal_folder(out)
    with write_errors(out):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / "lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another run is writing to {out}. Wait for it, or choose a new folder.") from None
    fits, is_finished = folder / identity, False
    try:
        with lock:
            with write_errors(out):
                remove_drafts(out)
                for stale in folder.glob("*/"):
                    if stale != fits:
                        shutil.rmtree(stale)
                fits.mkdir(exist_ok=True)
            yield fits
            is_finished = True
    finally:
        if is_finished or not any(fits.glob("*.json")):
            shutil.rmtree(folder, ignore_errors=True)


def _stored(file: Path) -> Any:
    """Return a finished fit, or None where it was not finished or its file did not survive."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads(file.read_bytes(), object_hook=_decode)
    return None


def _encode(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return {"$": "table", "parts": base64.b64encode(value.to_parquet(index=False)).decode()}
    if isinstance(value, np.ndarray):
        return {"$": "array", "parts": value.tolist()}
    if isinstance(value, BaseModel):
        return {"$": type(value).__name__, "parts": value.model_dump()}
    return {"$": type(value).__name__, "parts": {part.name: getattr(value, part.name) for part in fields(value)}}


def _decode(stored: dict[str, Any]) -> Any:
    if stored.keys() != {"$", "parts"}:
        return stored
    kind, parts = stored["$"], stored["parts"]
    if kind == "table":
        return pd.read_parquet(io.BytesIO(base64.b64decode(parts)))
    return np.array(parts) if kind == "array" else _CLASSES[kind](**parts)
