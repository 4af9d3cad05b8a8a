"""The cores, memory and speed of the machine that bagrisk runs on."""

import math
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path
from timeit import repeat

import loky
import numpy as np
import psutil

from bagrisk.core.threads import can_limit_threads, one_thread

WORKER_BYTES = 1e8  # Python, NumPy and SciPy
MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    return loky.cpu_count()


def physical_cores() -> int:
    """Return the number of usable cores, without counting a core's several hardware threads."""
    return loky.cpu_count(only_physical_cores=True)


def workers_for(tasks: int, bytes_each: float, jobs: int | None) -> int:
    """Return how many worker processes to start, each of which needs `bytes_each` of memory.

    It is `jobs`, or else the number of cores, but no more than the `tasks` or than memory allows.
    """
    fitting = int(0.8 * memory_bytes() / bytes_each)
    return max(1, min(jobs or usable_cores(), tasks, fitting))


def memory_bytes() -> float:
    """Return the bytes of memory that this process may use.

    This is the least of the machine's memory and any limit of a container, batch job or `ulimit`.
    """
    return min(psutil.virtual_memory().total, *_cgroup_limits(), *_process_limits(), math.inf)


def _cgroup_limits() -> list[int]:
    """Return the memory limits, in bytes, of this process's Linux control group and its ancestors.

    Both version 1 and version 2 of control groups are read.
    """
    files = []
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            for level in (group, *group.parents):
                if not controllers:
                    files.append(CGROUPS / level / "memory.max")
                elif "memory" in controllers.split(","):
                    files.append(CGROUPS / "memory" / level / "memory.limit_in_bytes")
    limits = []
    for file in files:
        with suppress(OSError, ValueError):  # a level may be hidden, or say "max"
            limits.append(int(file.read_text()))
    return limits


def _process_limits() -> list[int]:
    if sys.platform == "win32":
        return []
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return [limit for limit in limits if limit != resource.RLIM_INFINITY]


def operations_per_second(size: int = 600) -> float:
    """Return one core's floating-point operations per second, timed on a square matrix product."""
    matrix = np.ones((size, size))
    with one_thread():
        return 2 * size**3 / min(repeat(lambda: matrix @ matrix, number=1, repeat=3))


def description() -> str:
    """Return text that names this machine's processor, system and threading, for a timing table."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    threads = "one thread" if can_limit_threads() else "threads not limited"
    return f"{processor}, {platform.system()}, {threads}"
