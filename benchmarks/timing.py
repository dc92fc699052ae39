"""Timing rivals side by side, and the peak memory of a command."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time

import psutil


def median_seconds(*rivals, rounds=3):
    """Each rival is warmed up once, then all take turns, so that they share whatever else the machine is doing."""
    times = [[] for _ in rivals]
    for _ in range(rounds + 1):
        for rival, taken in zip(rivals, times, strict=True):
            start = time.perf_counter()
            rival()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def report_ratio(title, ours, peer_name, peer, rounds=3):
    mine, theirs = median_seconds(ours, peer, rounds=rounds)
    print(f"{title}: {mine:.3g} s; {peer_name}: {theirs:.3g} s; ratio {theirs / mine:.1f}", flush=True)


def report_run(title, *arguments):
    """Time `markerloom run`, summing resident memory over all its processes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "markerloom.app", "run", *map(str, arguments), "--out", f"{folder}/run"]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children(True)]))
            time.sleep(0.05)
        seconds = time.perf_counter() - start
    print(f"{title}: {seconds:.1f} s, peak {peak / 1e9:.2f} GB", flush=True)
    print("".join(f"    {line}" for line in process.stdout if not line.startswith(("Note", " ", "Saved"))), end="")
    return seconds


def added_memory(setup, statement):
    """How far a statement raises the peak resident memory of a fresh process, in bytes. Linux only."""
    status = "int(open('/proc/self/status').read().split('{}:')[1].split()[0])"
    script = f"{setup}; before = {status.format('VmRSS')}; {statement}; print({status.format('VmHWM')} - before)"
    return 1024 * int(subprocess.check_output([sys.executable, "-c", script]))
