"""Timing rivals side by side, and peak memory. Memory is read from /proc, so these run on Linux only."""

import contextlib
import ctypes
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil


def resident(field):
    """`VmRSS` is this process's memory now, and `VmHWM` its peak, in bytes."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measured(work):
    """The seconds that it takes, and how far it raises this process's memory at its peak."""
    # Memory that earlier work freed would otherwise be reused unseen.
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = resident("VmRSS"), time.perf_counter()
    work()
    return time.perf_counter() - start, resident("VmHWM") - before


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(*rivals, rounds):
    """Each rival gives its own seconds. They take turns, so that they share whatever else the machine is doing."""
    times = [[rival() for rival in rivals] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def report_ratio(title, ours, peer_name, peer, rounds=3):
    """The first call of each warms it up, and shows the memory that it adds."""
    my_memory, their_memory = (measured(rival)[1] / 1e6 for rival in (ours, peer))
    mine, theirs = medians(lambda: timed(ours), lambda: timed(peer), rounds=rounds)
    print(
        f"{title}: {mine:.3g} s, +{my_memory:.0f} MB; {peer_name}: {theirs:.3g} s, +{their_memory:.0f} MB; "
        f"ratio {theirs / mine:.1f}",
        flush=True,
    )


def report_run(title, *arguments):
    return report_command(title, "run", *arguments)


def report_command(title, *arguments):
    """Time a command that takes `--out`, summing resident memory over all its processes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "markerloom.app", *map(str, arguments), "--out", f"{folder}/run"]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children(True)]))
            time.sleep(0.05)
        seconds = time.perf_counter() - start
    print(f"{title}: {seconds:.1f} s, peak {peak / 1e9:.2f} GB", flush=True)
    print("".join(f"    {line}" for line in process.stdout if line.startswith(("Out-of-fold", "Error"))), end="")
    return seconds
