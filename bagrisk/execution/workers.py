"""Running tasks on this machine's cores."""

import gc
import os
import signal
import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from importlib import import_module
from itertools import islice
from typing import Any, Protocol, TypeVar

import loky
import numpy as np
import psutil

from bagrisk.core.errors import RunError

# Less work than this, two or three seconds', is done before workers would have repaid their start.
LEAST_PARALLEL_OPERATIONS = 6e10
QUEUED_PER_WORKER = 6
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# Otherwise glibc hands each member's matrix back to the system, and faults it in again.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
_IS_WORKER = threading.Event()  # set in our own worker processes, which their parent can kill


class Job(Protocol):
    """Work that can be sent to another process."""

    @property
    def operations(self) -> float:
        """A rough count of the job's floating-point operations, as a measure of its duration."""

    def run(self) -> Any: ...


Task = TypeVar("Task", bound=Job)
Finished = Generator[tuple[Task, Any], None, None]


def needs_workers(tasks: Sequence[Job]) -> bool:
    """Return whether the tasks are enough work to repay starting worker processes."""
    return sum(task.operations for task in tasks) >= LEAST_PARALLEL_OPERATIONS


def run_locally(
    tasks: Sequence[Task], workers: int, imports: Sequence[str] = (), *, is_cost_known: bool = False
) -> Finished[Task]:
    """Run the tasks on this machine, and yield each with its result as it finishes.

    Tasks that are quick in total run in this process. Otherwise they run in `workers` separate
    processes. A lone worker is of use only because a long LAPACK call cannot be interrupted, so
    there is none if every task is known to be short. Closing the generator kills the workers. The
    modules in `imports`, which the caller will need next, are loaded while the workers start.
    """
    are_short = is_cost_known and not any(needs_workers([task]) for task in tasks)
    if not needs_workers(tasks) or (workers == 1 and (are_short or _IS_WORKER.is_set())):
        # Freeing a block of 30 MB has the effect of KEEP_FREED_MEMORY on a process that has begun.
        np.empty(30_000_000, np.uint8)
        yield from ((task, task.run()) for task in tasks)
        return
    pool = loky.ProcessPoolExecutor(
        workers,
        initializer=_follow_parent,
        initargs=(os.getpid(),),
        env=ONE_THREAD | KEEP_FREED_MEMORY,
    )
    waiting = iter(tasks)
    running: dict[Future[Any], Task] = {}

    def submit() -> None:
        for task in islice(waiting, QUEUED_PER_WORKER * workers - len(running)):
            running[pool.submit(task.run)] = task

    try:
        submit()
        for name in imports:
            import_module(name)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
            submit()
    except BrokenExecutor:
        raise RunError(
            "a worker was killed, perhaps for lack of memory (then lower --jobs). "
            "The same command goes on from here"
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Set up a worker process to ignore Ctrl-C, and to exit when the process `parent` ends.

    The parent handles Ctrl-C. The worker exits even if the parent is killed outright.
    """
    _IS_WORKER.set()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(200_000)  # imports and cases make many objects, and few cycles

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
