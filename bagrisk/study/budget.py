"""The work that one verdict may spend."""

import math

from bagrisk.core.reasons import Cause, Reason
from bagrisk.montecarlo.cost import OPERATIONS_PER_SECOND, operations
from bagrisk.montecarlo.probe import measured_operations
from bagrisk.study.measuring import Request, merged
from bagrisk.verdicts.first_look import rounded_up

MOST_REPS = 2_000_000


class Budget:
    """A limit on CPU time, in `seconds`, and the replicates that have been asked for."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._spent: Request = {}

    def spend(self, request: Request) -> None:
        self._spent = merged([self._spent, request])

    def allows(self, request: Request) -> bool:
        return self.seconds_with(request) <= self.seconds

    def seconds_with(self, request: Request) -> float:
        """The seconds that all requests so far would take, with this one too."""
        total, correction = 0.0, 1.0
        reps = merged([self._spent, request])
        for trial in sorted(reps, key=lambda trial: trial.scenario.population.n):
            rough = operations([trial])
            if total <= self.seconds:  # beyond that, even a probe would be waste
                correction = measured_operations(trial) / rough
            total += reps[trial] * rough * correction / OPERATIONS_PER_SECOND
        if sum(request.values()) > MOST_REPS:
            return max(math.nextafter(self.seconds, math.inf), total)
        return total

    def advice(self, request: Request, factor: float = 1.0) -> Reason:
        """The budget that would pay for that multiple of the request, with some to spare."""
        return Cause.NEEDS_BUDGET(rounded_up(max(1.3 * factor * self.seconds_with(request), 1.0)))
