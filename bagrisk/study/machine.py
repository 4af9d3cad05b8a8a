"""What this machine has."""

import platform
import re
from contextlib import suppress
from pathlib import Path
from timeit import repeat

import loky
import numpy as np
import psutil

from bagrisk.estimator.threads import one_thread

WORKER_BYTES = 1e8  # Python, NumPy and SciPy


def usable_cores() -> int:
    return loky.cpu_count()


def memory_bytes() -> float:
    """The machine's memory, or the share of it that a container or a batch job may use."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):
                limits.append(int(Path("/sys/fs/cgroup", level, "memory.max").read_text()))
    return min(limits)


def operations_per_second(size: int = 600) -> float:
    """One core's speed at a matrix product."""
    matrix = np.ones((size, size))
    with one_thread():
        return 2 * size**3 / min(repeat(lambda: matrix @ matrix, number=1, repeat=3))


def description() -> str:
    """The processor and the system, for a table of times."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    return f"{processor}, {platform.system()}, one thread"


def size_in_words(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
