"""Measuring a user's own metric, which gives one number for an ensemble fitted to one response."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.streams import borrowed_global_generators, seed_global_generators
from bagrisk.core.user_code import UserCode
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.predictor import Linear, side_by_side
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.sample import Sample

ARGUMENTS = ("X", "y", "beta", "weights", "members", "intercepts", "coefficients")


class FittedEnsemble:
    """An ensemble fitted to one response y, with the values that a user's metric may ask for.

    A user's metric is a function whose parameter names, such as `X` and `y`, say what it needs.
    Each allowed name (see `ARGUMENTS`) is an attribute here, in lower case, which is None if the
    case lacks it. Members are fitted only if they are needed.
    """

    def __init__(self, trial: Trial, sample: Sample, bags: Iterable[Bag], rng: Generator) -> None:
        self.scenario, self.sample, self.bags, self.rng = trial.scenario, sample, list(bags), rng
        self.observed = self.scenario.population.responses(trial.request).observed
        # One member stands for all, where they are the same.
        self.copies = int(self.scenario.ensemble.bags) // len(self.bags)

    def measure(self, code: UserCode) -> float:
        """Call the user's metric with the arguments that it names, and return its checked value."""
        arguments = {}
        for name in code.parameters.keys() & ARGUMENTS:
            if (value := getattr(self, name.lower())) is None:
                raise code.error(f"it asks for {name}, which this case does not have")
            arguments[name] = value.copy()  # it may overwrite them
        with borrowed_global_generators():
            seed_global_generators(0)
            return float(code.checked(code.run(**arguments), (), "one number"))

    @property
    def x(self) -> Array | None:
        is_shared = self.scenario.population.has_columns and not self.scenario.has_own_features
        return self.sample.design.matrix if is_shared else None

    @property
    def y(self) -> Array:
        return self.observed(self.sample.responses)[:, 0]

    @property
    def beta(self) -> Array | None:
        return None if self.sample.truth is None else self.observed(self.sample.truth())[:, 0]

    @property
    def weights(self) -> Array | None:
        if self.scenario.ensemble.sampling.mixes_rows:
            return None
        return np.array([bag.weights for bag in self.bags]).repeat(self.copies, axis=0)

    @property
    def members(self) -> Array | None:
        return None if self._fit is None else self._fit.slopes.T.repeat(self.copies, axis=0)

    @property
    def intercepts(self) -> Array | None:
        return None if self._fit is None else np.repeat(self._fit.intercepts, self.copies)

    @property
    def coefficients(self) -> Array | None:
        return None if self._fit is None else self._fit.slopes.mean(axis=1)

    @cached_property
    def _fit(self) -> Linear | None:
        """The members' linear fits, with a column for each member.

        It is None if the members are not linear in columns that they all share.
        """
        if self.x is None:
            return None
        members = self.scenario.learner.fit(
            self.sample.design, self.y[:, None], self.bags, self.rng
        )
        fit = side_by_side(list(members))
        return fit if isinstance(fit, Linear) else None
