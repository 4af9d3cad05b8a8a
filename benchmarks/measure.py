"""Time and memory of a command, with all the processes that it starts."""

import subprocess
import sys
from contextlib import suppress
from statistics import median
from time import perf_counter

import psutil


def seconds(function, *arguments, **keywords):
    start = perf_counter()
    function(*arguments, **keywords)
    return perf_counter() - start


def median_and_range(values, places):
    return f"{median(values):.{places}f} ({min(values):.{places}f} to {max(values):.{places}f})"


def command(line, folder):
    """Seconds and peak megabytes of `bagrisk LINE`."""
    arguments = [sys.executable, "-m", "bagrisk", *line.split()]
    start, peak = perf_counter(), 0
    run = psutil.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            processes = [run, *run.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in processes))
        with suppress(subprocess.TimeoutExpired):
            run.communicate(timeout=0.1)
    assert run.returncode == 0, line
    return perf_counter() - start, peak / 1e6
