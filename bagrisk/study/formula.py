"""A user's own formula for the limit."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from bagrisk.core.errors import InputError, suggestion
from bagrisk.core.user_code import UserCode
from bagrisk.limits.optimum import tuned
from bagrisk.metrics import METRICS
from bagrisk.scenario import Scenario
from bagrisk.spec.values import Settings
from bagrisk.study.arguments import for_formula


@dataclass(frozen=True)
class Formula:
    """The `code`, in a case with these `settings`. It may also give the user's `own_metrics`."""

    code: UserCode
    settings: Settings
    own_metrics: Collection[str] = ()

    def __call__(self, scenario: Scenario) -> dict[str, float]:
        """Its metrics, from the arguments that it names. Ratios are the `scenario`'s."""
        arguments = for_formula(self.code, self.settings, scenario)
        with np.errstate(all="ignore"):  # at the threshold a formula may divide by 0
            result = self.code.run(**arguments)
        metrics = result if isinstance(result, Mapping) else {scenario.main_metric: result}
        return {name: self._checked(name, value) for name, value in metrics.items()}

    def tuned(self, scenario: Scenario, names: Collection[str]) -> Scenario:
        """The scenario with the named settings where the formula is least.

        A formula seldom holds over a whole range. Where it fails, or is negative, it has no value.
        """

        def value(point: Scenario) -> float:
            try:
                found = self._minimised(point)
            except InputError:
                return math.inf
            return found if found >= 0 else math.inf

        best = tuned(scenario, names, value)
        if self._minimised(best) < 0:
            raise self.code.error(f"it is negative at every {' and '.join(names)}, so none is best")
        return best

    def _minimised(self, scenario: Scenario) -> float:
        """The metric in `minimize`, or the main one, or what stands for that if it is not given."""
        metrics, asked = self(scenario), self.settings["minimize"]
        if (name := asked or scenario.main_metric) in metrics:
            return metrics[name]
        if name == "risk" and {"bias", "variance"} <= metrics.keys():
            return metrics["bias"] + metrics["variance"]
        if asked:
            raise self.code.error(f"it gives no {asked}, which minimize asks for")
        if len(metrics) == 1:
            return next(iter(metrics.values()))
        raise self.code.error(
            f"best minimises the {name}, so return that, or just one other metric"
        )

    def _checked(self, name: object, value: object) -> float:
        known = [*METRICS, *self.own_metrics]
        if name not in known:
            raise self.code.error(f"{name!r} is no metric{suggestion(str(name), known)}")
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value.item()
        if not isinstance(value, Real):
            found = (
                f"the shape {value.shape}" if isinstance(value, np.ndarray) else repr(value)[:40]
            )
            raise self.code.error(
                f"it returned {found}, and must return a number or {{metric: number}}"
            )
        if math.isnan(value):
            raise self.code.error(f"it returned NaN for the {name}")
        return float(value)
