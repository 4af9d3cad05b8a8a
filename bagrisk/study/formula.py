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
    """A user's own formula for the limits of a case's metrics.

    Attributes
    ----------
    code : the user's function.
    settings : the case's settings, which the function may ask for by name.
    own_metrics : the names of the user's own metrics, which the function may also return.
    """

    code: UserCode
    settings: Settings
    own_metrics: Collection[str] = ()

    def __call__(self, scenario: Scenario) -> dict[str, float]:
        """Evaluate the formula, and return its metrics by name.

        Ratios such as γ and θ come from `scenario`, where they may have been rounded or tuned.
        """
        arguments = for_formula(self.code, self.settings, scenario)
        with np.errstate(all="ignore"):  # at the threshold a formula may divide by 0
            result = self.code.run(**arguments)
        metrics = result if isinstance(result, Mapping) else {scenario.main_metric: result}
        return {name: self._checked(name, value) for name, value in metrics.items()}

    def tuned(self, scenario: Scenario, names: Collection[str]) -> Scenario:
        """Return the scenario with the settings in `names` tuned to minimise the formula.

        A formula seldom holds over a whole range, so points where it fails or is negative are
        skipped.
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
        """Return the value, by the user's formula, of the metric that tuning a `best` minimises.

        That is the metric in the setting `minimize`, or else the scenario's main metric. A missing
        risk is taken as bias plus variance. If `minimize` is unset and the formula gives only one
        metric, that metric is used.
        """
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
