"""What must be true of every spec. The checks use only the functions that users call."""

import math
from functools import cached_property

import numpy as np
import pandas as pd

import bagrisk
from bagrisk.metrics import METRICS, SOURCES
from bagrisk.spec.settings import SETTINGS, TUNABLE
from tests.audit import specs
from tests.audit.twins import TWINS

REPS = 16
MOST_NUMBERS = 400_000  # in the rows of all the members of one replicate
# A gap beyond this share, and a standard error, is handed to `compare` to settle.
SUSPECT_GAP, BUDGET = 0.2, 2
TWINS_AGREE_TO, BEST_IS_WITHIN = 2e-3, 2e-3
ROUNDING = 1e-9  # as a share of the largest error of a case
# Settings that rightly change nothing in some specs.
NO_EFFECT = {
    "bags": lambda spec: spec["sampling"] == "none" or ignores_weights(spec),  # equal members
    "feature_draw": lambda spec: spec["bags"] == 1,
    "profile": lambda spec: "file" not in spec["profile"],  # two spellings of the same one
    "test_profile": lambda spec: "file" not in spec["test_profile"],
    "weight_profile": lambda spec: "file" not in spec["weight_profile"],
    "features": lambda spec: spec.get("activation") == "identity",  # it is its own surrogate
    # A small fit to labels has no residual beyond Huber's corner.
    "loss": lambda spec: spec.get("response") == "logistic" and spec["loss"] != "logistic",
    "kernel": lambda spec: spec["kernel"] in ("polynomial", {"polynomial": 2}),  # two spellings
    # The first pixels of mnist never vary, and so a signal on them has no effect.
    "r": lambda spec: spec.get("link") == "sign" or {"profile", "signal"} <= spec.keys(),
    "snr": lambda spec: spec.get("link") == "sign",
    "test_n": lambda spec: spec.get("member") is specs.own_ridge,  # its risk is found exactly
    "m": lambda spec: spec.get("member") is specs.nearest_neighbour,  # it may stay the nearest
    "sampling": lambda spec: ignores_weights(spec),
    "minimize": lambda spec: True,  # two metrics can have the same optimum
    "rows": lambda spec: True,  # both values can exceed the table's
    "test_rows": lambda spec: spec["data"]["test_rows"] >= len(spec["data"]["file"]) - spec["n"],
    "standardize": lambda spec: spec.get("ridge") in (0, "best"),  # least squares has no scale
}


def or_none(function, spec, **keywords):
    """Return the first row of the function's table, or None if the spec is refused."""
    try:
        return function(spec, **keywords).iloc[0]
    except bagrisk.InputError:
        return None


def simulate(spec, **keywords):
    return bagrisk.simulate({"reps": REPS} | spec, jobs=1, **keywords)


def values_of(row):
    """Return the metrics that have a value in a row of results."""
    if row is None:
        return {}
    return {name: row[name] for name in METRICS if name in row and not pd.isna(row[name])}


def may_be_negative(metric, command):
    """Whether it is estimated as a difference."""
    return command == "simulate" and METRICS[metric].is_signed


def ignores_weights(spec):
    """Whether the fit is the same at any positive weights, as one that interpolates is."""
    weighs_all_rows = isinstance(spec["sampling"], dict) or spec["sampling"] == "exponential"
    is_nearest = spec.get("member") is specs.nearest_neighbour
    return is_nearest or (weighs_all_rows and spec.get("ridge") == 0)


def is_empty_fit(spec):
    """Whether the lasso leaves no column in the fit, so that most settings cannot matter."""
    given, empty = (values_of(or_none(simulate, each)) for each in (spec, spec | {"lasso": "inf"}))
    return all(math.isclose(given[name], empty[name], rel_tol=1e-6) for name in given)


def is_quick(spec):
    """Whether the spec is small enough to be simulated in the time that one spec can have."""
    n = spec["n"]
    d = spec.get("d", spec.get("gamma", 1) * n)
    if "data" in spec:
        d = spec["data"]["file"].shape[1]
    if profile := spec.get("profile"):
        columns = profile["file"].shape[1] if "file" in profile else 784
        d = columns * (profile.get("tile", 1) if isinstance(profile, dict) else 1)
    columns = spec.get("m", spec.get("width", 0) * n)
    members = 50 if spec["bags"] == "inf" else spec["bags"]
    rows = n * (1 + members / 4) + spec.get("test_n", 0)
    return max(rows * (d + columns + 20), d * columns, d * d / 4) <= MOST_NUMBERS


class Audit:
    """The checks of one spec. Each method named `check_*` yields a line for each fault."""

    def __init__(self, seed):
        self.seed, self.draw = seed, specs.draw(seed)
        self.spec = self.draw.spec
        self.is_unsettled = False  # whether `compare` could not settle a suspect gap

    @cached_property
    def theory(self):
        of_simulation = [name for name in ("test_n", "seed") if name in self.spec]
        return or_none(bagrisk.theory, self.spec | ({"reps": 1} if of_simulation else {}))

    @cached_property
    def simulation(self):
        return or_none(simulate, self.spec) if is_quick(self.spec) else None

    @property
    def is_accepted(self):
        return self.theory is not None or self.simulation is not None

    @cached_property
    def limits(self):
        return values_of(self.theory)

    @cached_property
    def floor(self):
        errors = [self.limits.get(name, 0) for name in ("risk", "test_error", "train_error")]
        return ROUNDING * max(value for value in (*errors, 1e-20) if math.isfinite(value))

    def leeway(self, metric):
        """A part of the test error or the norm may have a term in 1/n of the whole."""
        wholes = dict.fromkeys(["risk", "bias", "variance", *SOURCES], "test_error")
        whole = (wholes | {"ridge_distance2": "norm2"}).get(metric)
        return self.floor + 2 * self.limits.get(whole, 0.0) / self.spec["n"]

    def check_simulation_against_theory(self):
        if self.spec.get("equivalent") == "gaussian":  # it is there to show how far off it is
            return
        means, suspects = values_of(self.simulation), []
        for name in means.keys() & self.limits.keys():
            limit, mean, error = self.limits[name], means[name], self.simulation[f"{name}_se"]
            if abs(mean - limit) > SUSPECT_GAP * max(mean, limit) + error + self.leeway(name):
                suspects.append(name)
        if self.simulation is not None and self.simulation["reason"]:
            suspects += [name for name in ("test_error",) if name in self.limits.keys() - means]
        if not suspects:
            return
        judged = {"judge": sorted(suspects)[-2:], "reps": 4 * REPS, "budget": BUDGET}
        verdicts = bagrisk.compare(self.spec | judged, jobs=1)
        self.is_unsettled = bool((verdicts["verdict"] == "inconclusive").any())
        for row in verdicts[verdicts["verdict"] == "disagree"].itertuples():
            found = row.simulation if pd.isna(row.limit) else row.limit
            if abs(found - row.theory) > SUSPECT_GAP * max(found, row.theory) + self.leeway(
                row.metric
            ):
                yield f"{row.metric}: {row.reason}"

    def check_sources_add_up(self):
        if self.limits.keys() >= {*SOURCES}:
            bias, of_data, of_members = (self.limits[name] for name in SOURCES)
            bags, whole = (
                float(self.spec["bags"]),
                self.limits.get("risk", self.limits.get("test_error")),
            )
            total = bias + of_data + (of_members / bags if bags < math.inf else 0)
            if not math.isclose(total, whole, rel_tol=1e-9, abs_tol=self.floor):
                yield f"the sources add up to {total:.10g}, and the whole is {whole:.10g}"

    def check_twins(self):
        if not self.limits:
            return
        # Where the optimum is flat, only the metric that was minimised is pinned down.
        is_tuned = any(self.spec.get(name) in ("best", "loo") for name in TUNABLE)
        names = [self.minimised] if is_tuned else list(self.limits)
        twins = [(make.__name__, twin) for make in TWINS if (twin := make(self.spec))]
        chosen = np.random.default_rng(self.seed).permutation(len(twins))[: 1 if is_tuned else 3]
        for kind, twin in (twins[place] for place in chosen):
            row = or_none(bagrisk.theory, twin)
            others = values_of(row)
            for name in (name for name in names if name in others and name in self.limits):
                ours, theirs = self.limits[name], others[name]
                errors = [each.get(f"{name}_se", 0.0) for each in (self.theory, row)]
                slack = self.floor + 5 * np.nansum(errors)
                if not math.isclose(ours, theirs, rel_tol=TWINS_AGREE_TO, abs_tol=slack):
                    yield f"{name} is {ours:.5g}, and {theirs:.5g} by {kind}"
                    break

    @property
    def minimised(self):
        main = "log_loss" if self.spec.get("loss") == "logistic" else "test_error"
        return self.spec.get("minimize", main if "data" in self.spec else "risk")

    def check_best_against_grid(self):
        tuned, metric = [k for k in TUNABLE if self.spec.get(k) == "best"], self.minimised
        if metric not in self.limits or not tuned:
            return
        fixed = {k: v for k, v in self.spec.items() if k != "minimize"}
        fixed |= {name: float(self.theory[f"{name}_used"]) for name in tuned}
        fixed = {k: min(v, 1e30) if k in tuned and v < math.inf else v for k, v in fixed.items()}
        name = tuned[self.seed[-1] % len(tuned)]
        is_share = SETTINGS[name].kind.high == 1
        grid = np.linspace(0.1, 0.99, 7) if is_share else np.geomspace(1e-6, 1e4, 11)
        try:
            table = bagrisk.theory(fixed | {name: grid.tolist()})
        except bagrisk.InputError:
            return
        values = table.get(metric, pd.Series(np.nan, table.index))
        if (values.isna() & (table["reason"] == "")).all():
            yield f"best chose {name} = {fixed[name]:.4g}, though no other value has a {metric}"
        slack = self.floor + 5 * np.nan_to_num(self.theory.get(f"{metric}_se", 0.0))
        if self.limits[metric] > values.min() * (1 + BEST_IS_WITHIN) + slack:
            yield (
                f"best has the {metric} {self.limits[metric]:.5g} at {name} = {fixed[name]:.4g}, "
                f"and {grid[values.argmin()]:.3g} has {values.min():.5g}"
            )

    def check_value_or_reason(self):
        main = self.minimised if "minimize" not in self.spec else None
        asked = [main, self.spec.get("metrics"), self.spec.get("delta") and "adversarial_risk"]
        for command, row in (("theory", self.theory), ("simulate", self.simulation)):
            for name in filter(None, asked):
                if row is not None and name not in values_of(row) and not row["reason"]:
                    yield f"{command} gives no {name}, and no reason"
            if negative := [
                name
                for name, value in values_of(row).items()
                if value < -self.floor and not may_be_negative(name, command)
            ]:
                yield f"{command} gives a negative {negative[0]}"

    def check_settings_have_effect(self):
        """At ordinary numbers, since an infinite penalty rightly hides most other settings."""
        draw = specs.draw(self.seed, moderate=True)
        name = draw.unusual[self.seed[-1] % len(draw.unusual)]
        spec = {k: 0.27 if v == "best" else v for k, v in _plain_items(draw.spec)}
        spec = draw.spec | spec | {"reps": 2}
        if NO_EFFECT.get(name, lambda spec: False)(spec) or not is_quick(spec):
            return
        if "column_share" in spec and "data" in spec and spec["data"]["file"].shape[1] < 9:
            return  # it may round to no column at all
        values = specs.Values(self.seed, moderate=True)
        value = values.of(specs.DRAWN[name], name)
        if str(value) == str(specs.value_of(spec, name)):
            value = specs.default_of(name)
        value = 0.57 if str(value) == "best" else value
        other = specs.with_value(spec, name, value)
        if isinstance(value, float) and isinstance(first := specs.value_of(spec, name), float):
            is_near = abs(value / first - 1) < 0.3  # so that both might round alike
            value = first / 1.7 if is_near else value
            other = specs.with_value(spec, name, value)
        if value is None or str(value) == str(specs.value_of(spec, name)) or not is_quick(other):
            return
        for command in (simulate, bagrisk.theory):
            rows = [or_none(command, each) for each in (spec, other)]
            if command is simulate and any(row is None for row in rows):
                return
            if any(row is not None and row["reason"] for row in rows):
                return
            if values_of(rows[0]) != values_of(rows[1]):
                return
        if "lasso" in spec and is_empty_fit(spec):
            return
        if name != "equivalent" or values_of(rows[0]):
            yield f"{name} changes nothing in {specs.Draw(spec, [])}"

    def check_figure(self):
        """A figure takes as long as ten other checks, and so only some specs get one."""
        is_drawn = self.seed[-1] % 40 == 0 and self.simulation is not None
        if is_drawn and not bagrisk.plot(self.spec | {"reps": 2}, jobs=1).axes:
            yield "the figure has no panel"


def _plain_items(spec):
    return [(name, value) for name, value in spec.items() if isinstance(value, str)]
