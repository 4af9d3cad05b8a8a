"""Running tasks on a Dask cluster. Tasks carry their own data, so no files are shared."""

import logging
import math
import pickle
import platform
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from bagrisk.core.errors import InputError, RunError, size_in_words
from bagrisk.execution.tasks import Task
from bagrisk.execution.versions import simulator_version
from bagrisk.execution.workers import Finished

CONNECT_SECONDS = 30
SECONDS_BETWEEN_ROLL_CALLS = 0.5
USABLE_MEMORY = 0.95  # Dask kills a worker that passes this share of its limit
QUEUED_PER_THREAD = 3
MOST_LOSSES = 3  # of workers that were running one task


def check_address(address: str) -> None:
    """Raise an `InputError` if Dask is not installed, or the scheduler's address is malformed."""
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
) -> Finished[Task]:
    """Run the tasks on the Dask cluster at `address`; yield each with its result as it finishes.

    The tasks of a lost worker are run again. `needed_bytes` is the memory that one task needs.
    """
    import distributed

    for logger in ("distributed", "distributed.client"):  # failures are reported below
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client: Any = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise RunError(f"no scheduler answers at {address}") from None
    with client:
        try:
            _check_python("the scheduler", client.sync(client.scheduler.versions))
            yield from _Dispatcher(client, tasks, needed_bytes, tell).results()
        except (OSError, distributed.CancelledError):
            raise RunError(f"lost the scheduler at {address}; the same command goes on") from None


class _Dispatcher:
    """A dispatcher that assigns each task to a particular Dask worker, once that worker is checked.

    Left to itself, Dask would give tasks to a worker the moment it joins, before any check.
    """

    def __init__(
        self, client: Any, tasks: Sequence[Task], needed_bytes: float, tell: Callable[[str], None]
    ) -> None:
        self.client, self.needed_bytes, self.tell = client, needed_bytes, tell
        self.waiting = deque(tasks)
        self.places: dict[str, int] = {}  # how many tasks each worker may hold at once
        self.held: dict[str, dict[Any, Task]] = {}  # by worker, then by future
        self.losses: Counter[Task] = Counter()
        self.has_said_waiting = False

    def results(self) -> Finished[Task]:
        next_roll_call = 0.0
        while self.waiting or any(self.held.values()):
            if time.monotonic() > next_roll_call:
                self._roll_call()
                next_roll_call = time.monotonic() + SECONDS_BETWEEN_ROLL_CALLS
            for worker, held in self.held.items():
                for future in [future for future in held if future.done()]:
                    if (result := _fetched(self.client, future)) is not None:
                        yield held.pop(future), result
                while self.waiting and len(held) < self.places[worker]:
                    task = self.waiting.popleft()
                    held[self._submit(task, worker)] = task
            time.sleep(0.01)

    def _submit(self, task: Task, worker: str) -> Any:
        # A nested function travels by value, so the scheduler needs no bagrisk.
        def run(pickled_task: bytes) -> Any:
            return pickle.loads(pickled_task).run()

        return self.client.submit(run, pickle.dumps(task), workers=[worker], pure=False)

    def _roll_call(self) -> None:
        """Requeue the tasks of workers that have left, and check the workers that have joined."""
        if self.client.status != "running":
            raise ConnectionError
        present = self.client.sync(self.client.scheduler.identity, n_workers=-1)["workers"]
        for worker in self.held.keys() - present.keys():
            self._take_back(worker)
        for worker in present.keys() - self.held.keys():
            if self._passes_checks(worker):
                self.held[worker], self.places[worker] = {}, self._places(present[worker])
        if present and present.keys() == self.places.keys() and not any(self.places.values()):
            largest = max(details["memory_limit"] for details in present.values())
            raise InputError(
                f"a replicate needs about {size_in_words(self.needed_bytes)} of memory, and the "
                f"largest worker may use {size_in_words(USABLE_MEMORY * largest)}"
            )
        if not present and not self.has_said_waiting:
            self.tell(f"Waiting for workers to join {self.client.scheduler.address}.")
        self.has_said_waiting = not present

    def _take_back(self, worker: str) -> None:
        held = self.held.pop(worker)
        del self.places[worker]
        self.client.cancel(list(held))
        self.waiting.extendleft(reversed(held.values()))
        self.losses.update(held.values())
        if max(self.losses.values(), default=0) >= MOST_LOSSES:
            raise RunError(
                f"{MOST_LOSSES} workers were lost while they held the same task. It may outlast "
                "their wall time or Dask's worker-ttl, or exceed their memory. "
                "The same command goes on from here"
            )

    def _passes_checks(self, worker: str) -> bool:
        """Check a new worker's software, and return True; or False if the worker has already left.

        A worker with other versions of Python, bagrisk, NumPy or SciPy raises a `RunError`.
        """

        def version_there() -> str:
            try:
                from bagrisk.execution.versions import simulator_version as version
            except ImportError:
                return "no bagrisk that fits"
            return version()

        # This question carries no code, which would crash another version of Python.
        question = {"msg": {"op": "versions"}, "workers": [worker], "on_error": "ignore"}
        for versions in self.client.sync(self.client.scheduler.broadcast, **question).values():
            _check_python(f"the worker {worker}", versions)
            found = self.client.run(version_there, workers=[worker], on_error="ignore").get(worker)
            if found not in (None, simulator_version()):
                raise RunError(
                    f"a worker has {found}, but this is {simulator_version()}; "
                    "install the same on all"
                )
            return found is not None
        return False

    def _places(self, details: dict[str, Any]) -> int:
        """Return how many tasks a worker may hold at once, given Dask's `details` of that worker.

        If its memory suffices for all its threads, it gets a short queue, which hides the
        network's delay. Otherwise it gets only as many tasks as fit in memory.
        """
        fitting = USABLE_MEMORY * (details["memory_limit"] or math.inf) / self.needed_bytes
        if fitting >= details["nthreads"]:
            return QUEUED_PER_THREAD * details["nthreads"]
        if fitting < 1:
            self.tell(f"The worker {details['name']} has too little memory, and is not used.")
        return int(fitting)


def _fetched(client: Any, future: Any) -> Any:
    """Return the result of a Dask future that is done; or None if its worker has just been lost.

    In that event, a plain `future.result()` would hang. A task's own error is raised.
    """
    from distributed import KilledWorker

    if future.status == "finished":
        reply = client.sync(client.scheduler.gather, keys=[future.key])
        return reply.get("data", {}).get(future.key)
    if future.status in ("error", "cancelled"):
        with suppress(KilledWorker):
            future.result()  # raises the task's own error
    return None


def _check_python(who: str, versions: dict[str, Any]) -> None:
    theirs = versions["host"]["python"].split(".")[:2]
    ours = list(platform.python_version_tuple()[:2])
    if theirs != ours:
        raise RunError(
            f"{who} runs Python {'.'.join(theirs)}, but this is Python {'.'.join(ours)}; "
            "use the same on all"
        )
