"""A spec with its cases resolved, and the parts of it that each command needs."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace

from bagrisk.errors import InputError
from bagrisk.limits.optimum import LEAST_THETA
from bagrisk.model.samplings import SAMPLINGS
from bagrisk.study.cases import expand
from bagrisk.study.inputs import Inputs
from bagrisk.study.resolved import Resolved
from bagrisk.study.settings import ERRORS
from bagrisk.study.spec import Spec
from bagrisk.study.values import BEST
from bagrisk.study.versions import source_digest


class Study:
    def __init__(self, spec: Spec) -> None:
        self.spec, inputs = spec, Inputs()
        self.cases = [Resolved(case, inputs) for case in expand(spec)]
        for case in self.cases:
            beyond = [metric for metric in case.case.judge if metric not in ERRORS]
            if beyond and case.is_simulated and not case.population.is_plain:
                raise case.case.place_of("judge").error(
                    f"with a profile or a width there is no {beyond[0]}; "
                    f"give any of {', '.join(ERRORS)}"
                )

    @property
    def simulated(self) -> list[Resolved]:
        return [case for case in self.cases if case.is_simulated]

    @property
    def measured(self) -> list[Resolved]:
        """The cases that are simulated or timed."""
        return [case for case in self.cases if case.case.simulate]

    @property
    def timed(self) -> list[Resolved]:
        return [case for case in self.measured if case.case.timed]

    def comparisons(self) -> list[tuple[Resolved, str]]:
        """Each case with each metric to judge. At θ = 1 there is no rescaled training error."""
        for case in self.simulated:
            case.require_theory()
        return [
            (case, metric)
            for case in self.simulated
            for metric in case.case.judge
            if metric in case.with_rescaled(case.limit_at_size.metrics)
        ]

    def require(self, cases: Sequence[object], verb: str) -> None:
        if not cases:
            raise self.error(
                f"there is nothing to {verb}: every case has simulate: false, is timed, "
                "or lacks the metrics in judge; use theory or plot"
            )

    def error(self, problem: str) -> InputError:
        return replace(self.spec.place, line=None).error(problem)

    def theory_notes(self) -> list[str]:
        """That some cases have no theory, with the first one's reason."""
        reasons = [case.why_theory_fails for case in self.cases if case.why_theory_fails]
        return [f"No theory is given for {len(reasons)} case(s): {reasons[0]}."] if reasons else []

    def boundary_notes(self) -> list[str]:
        """Where a `best` lies at the end of its range."""
        notes = []
        largest = sorted({kind.largest_theta for kind in SAMPLINGS.values()})
        for name, ends in {"theta": (LEAST_THETA, *largest), "ridge": (0.0, math.inf)}.items():
            found = [case.used(name) for case in self.cases if case.settings[name] == BEST]
            notes += [
                f"The best {name} is at the boundary, {end:.10g}, in {found.count(end)} case(s)."
                for end in ends
                if end in found
            ]
        return notes

    def identity(self) -> str:
        """A digest of everything that the results depend on."""
        digest = hashlib.sha256(repr((source_digest(), self.spec.title, self.spec.panels)).encode())
        for resolved in self.cases:
            case = resolved.case
            options = case.label, case.simulate, case.judge, case.timed
            digest.update(repr((case.settings, options, resolved.population)).encode())
        return digest.hexdigest()[:16]
