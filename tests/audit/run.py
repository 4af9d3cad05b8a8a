"""Running the audit on many specs. Its checks are in `checks.py`.

    python -m tests.audit.run SEED COUNT [FIRST]

It prints each finding with the number of its spec, which `FIRST` and a `COUNT` of 1 repeat.
"""

import itertools
import math
import resource
import signal
import sys
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import bagrisk
from tests.audit.checks import Audit

MOST_SECONDS = 3  # of CPU time, for one check
MOST_BYTES = 4_000_000_000  # so that a missing limit on memory is a finding, and harms nothing
# A worker process would escape the timer.
IN_THIS_PROCESS = patch("bagrisk.execution.workers.LEAST_PARALLEL_OPERATIONS", math.inf)


class OutOfTime(BaseException):
    """A check has used up its time. It is no `Exception`, so that the product cannot catch it."""


@contextmanager
def time_limit(seconds):
    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def audit_one(seed, counts):
    """Return the findings of one spec, and add to the `counts` what was done with it."""
    audit, findings = Audit(seed), []

    def attempt(name, check):
        try:
            with time_limit(MOST_SECONDS), IN_THIS_PROCESS, warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)  # NumPy's, of an overflow or a NaN
                warnings.simplefilter("ignore", bagrisk.Note)
                findings.extend(f"{name}: {line}" for line in check())
            return True
        except OutOfTime:
            counts[f"out of time in {name}"] += 1
        except bagrisk.InputError:
            counts[f"refused in {name}"] += 1
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            findings.append(f"{name}: {error!r:.200} at {place.name}:{place.lineno}")
        return False

    if not attempt("theory", lambda: [] if audit.theory is None else ()):
        audit.theory = None
    if not attempt("simulate", lambda: [] if audit.simulation is None else ()):
        audit.simulation = None
    if audit.is_accepted:
        for name in (name for name in dir(Audit) if name.startswith("check_")):
            attempt(name.removeprefix("check_"), getattr(audit, name))
    counts["accepted" if audit.is_accepted or findings else "not run"] += 1
    counts["with a theory"] += bool(audit.limits)
    counts["simulated"] += audit.simulation is not None
    counts["both"] += bool(audit.limits) and audit.simulation is not None
    counts["unsettled"] += audit.is_unsettled
    return [f"spec {seed[1]}: {finding}\n    {audit.draw}" for finding in findings]


def audit_many(seed, count, counts, first=0):
    """Yield the findings of specs from that seed, until `count` of them have been accepted."""
    for number in itertools.count(first):
        if counts["accepted"] >= count:
            return
        yield from audit_one((seed, number), counts)


if __name__ == "__main__":
    seed, count, *first = map(int, sys.argv[1:])
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    totals, found = Counter(), 0
    for line in audit_many(seed, count, totals, *first):
        print(line, flush=True)
        found += 1
    print(f"{found} finding(s).", ", ".join(f"{name}: {n}" for name, n in sorted(totals.items())))
    sys.exit(found > 0)
