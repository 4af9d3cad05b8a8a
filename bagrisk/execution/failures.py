"""The record of failed trials, which lets a run go on when one of its trials fails."""

from collections.abc import Iterable

from bagrisk.core.errors import UserCodeError
from bagrisk.core.reasons import Cause, Reason
from bagrisk.montecarlo.trial import Trial

Failure = tuple[int, Exception]  # the number of a replicate, and what it raised


class Failures:
    """A record of the trials that failed in a run, and why.

    Each trial keeps the failure of its lowest-numbered replicate, so that the report is the same
    on any number of workers.
    """

    def __init__(self) -> None:
        self._earliest: dict[Trial, Failure] = {}
        self._working_code: set[str] = set()

    def add(self, trial: Trial, failure: Failure) -> None:
        if trial not in self._earliest or failure[0] < self._earliest[trial][0]:
            self._earliest[trial] = failure

    def reason(self, trial: Trial) -> Reason | None:
        """Return why the trial has no values, or None if it has not failed."""
        if trial not in self._earliest:
            return None
        error = self._earliest[trial][1]
        problem = error.problem if isinstance(error, UserCodeError) else str(error)
        return Cause.FAILED(" ".join(problem.split()))

    def fault_in_code(self, trials: Iterable[Trial]) -> UserCodeError | None:
        """Return the first error that a user's code raised in any of the trials."""
        errors = (self._earliest[trial][1] for trial in trials if trial in self._earliest)
        return next((error for error in errors if isinstance(error, UserCodeError)), None)

    def raise_if_code_is_broken(self, trials: Iterable[Trial]) -> None:
        """Raise the error of a user's code that has worked in no trial, now or earlier.

        Code that fails in only some cases, as where a bag is too small for it, is not broken.
        """
        failed = []
        for trial in trials:
            labels = {code.label for code in trial.user_code}
            if trial in self._earliest:
                failed.append((labels, self._earliest[trial][1]))
            else:
                self._working_code |= labels
        for labels, error in failed:
            if isinstance(error, UserCodeError) and not labels <= self._working_code:
                raise error
