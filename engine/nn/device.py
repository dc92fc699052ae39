"""Choosing the device, and repeatable randomness on it."""

import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch

from markerloom.engine.core.errors import InputError

type Select = Callable[[Any, Any, Any], Any]

# Torch has one random state for the whole process, which fits in other threads would disturb.
_ONE_SEED_AT_A_TIME = threading.RLock()


def choose_device(requested: str) -> torch.device:
    """Return the requested device, where `auto` is the GPU if there is one and else the CPU."""
    if requested == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if requested == "cuda" and not torch.cuda.is_available():
        raise InputError("No CUDA GPU is available to PyTorch on this computer. Use the device 'auto' or 'cpu'.")
    return torch.device(requested)


def describe_device(requested: str) -> str:
    device = choose_device(requested)
    return f"GPU ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "CPU"


def with_cpu_fallback(select: Select) -> Select:
    """Repeat a method's fit on the CPU if the GPU runs out of memory."""

    @functools.wraps(select)
    def guarded(training: Any, recipe: Any, settings: Any) -> Any:
        try:
            return select(training, recipe, settings)
        except torch.OutOfMemoryError:
            warnings.warn("The GPU ran out of memory, so this fit was repeated on the CPU.", stacklevel=2)
        torch.cuda.empty_cache()
        return replace(select(training, replace(recipe, device="cpu"), settings), left_gpu=True)

    return guarded


@contextmanager
def repeatable(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch and give it one thread (see `core.parallel`), then leave both as the caller had them."""
    with _ONE_SEED_AT_A_TIME, torch.random.fork_rng([device] if device.type == "cuda" else []):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
