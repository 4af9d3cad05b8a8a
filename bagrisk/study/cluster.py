"""Running tasks on a Dask cluster. Tasks carry their own data, so no files are shared."""

import logging
import math
import pickle
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from bagrisk.errors import InputError, RunError
from bagrisk.study.machine import size_in_words
from bagrisk.study.tasks import Task
from bagrisk.study.versions import simulator_version
from bagrisk.study.workers import Finished

QUEUED_TASKS = 2000
CONNECT_SECONDS = 30


def check_address(address: str) -> None:
    try:
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise InputError("--scheduler needs the extra cluster: pip install '.[cluster]'") from None
    try:
        get_address_host_port(address)
    except ValueError as error:
        raise InputError(f"--scheduler: {error}; give an address such as tcp://host:8786") from None


def run_on_cluster(
    tasks: Sequence[Task], address: str, needed_bytes: float, tell: Callable[[str], None]
) -> Finished:
    """Each task with its result, as it finishes. Dask reruns those of a worker that is lost."""
    import distributed

    for logger in ("distributed", "distributed.client"):  # failures are reported below
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise RunError(f"no scheduler answers at {address}") from None
    with client:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        if not workers:
            tell(f"Waiting for workers to join {address}.")
        elif needed_bytes > (most := max(w["memory_limit"] or math.inf for w in workers)):
            raise InputError(
                f"a replicate needs about {size_in_words(needed_bytes)} of memory, "
                f"and the largest worker has {size_in_words(most)}"
            )
        try:
            yield from _results(client, distributed.as_completed(loop=client.loop), tasks)
        except distributed.KilledWorker:
            raise RunError("one task killed several workers, perhaps for lack of memory") from None
        except (OSError, distributed.CancelledError):
            raise RunError(f"lost the scheduler at {address}; the same command goes on") from None


def _results(client: Any, completed: Any, tasks: Sequence[Task]) -> Finished:
    version = simulator_version()

    # A nested function travels by value, so it runs even where bagrisk differs or is missing.
    # Every task checks, because workers can join at any time.
    def checked(pickled_task: bytes) -> Any:
        try:
            from bagrisk.study.versions import simulator_version as version_there
        except ImportError:
            return "no bagrisk that fits"
        return pickle.loads(pickled_task).run() if version_there() == version else version_there()

    waiting = iter(tasks)
    running: dict[Any, Task] = {}
    while True:
        for task in islice(waiting, QUEUED_TASKS - len(running)):
            future = client.submit(checked, pickle.dumps(task), pure=False)
            running[future] = task
            completed.add(future)
        if not running:
            return
        future = next(completed)
        if isinstance(result := future.result(), str):
            raise RunError(f"a worker has {result}, but this is {version}; install the same on all")
        yield running.pop(future), result
