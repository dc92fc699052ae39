"""Choosing the device, and repeatable randomness on it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from markerloom.engine.errors import InputError


def choose_device(requested: str) -> torch.device:
    """`auto` is the GPU where there is one, else the CPU."""
    if requested == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if requested == "cuda" and not torch.cuda.is_available():
        raise InputError("No CUDA GPU is available to PyTorch on this computer. Use the device 'auto' or 'cpu'.")
    return torch.device(requested)


def describe_device(requested: str) -> str:
    device = choose_device(requested)
    return f"GPU ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "CPU"


@contextmanager
def repeatable(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch and give it one thread (see `engine.parallel`), then leave both as the caller had them."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
