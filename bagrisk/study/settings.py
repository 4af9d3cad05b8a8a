"""Every setting and metric. The spec, the flags, the tables and the schema all follow this list.

Nothing heavy is imported here, because `--help` reads it.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from bagrisk.study.kinds import (
    LARGEST,
    SMALLEST,
    Choice,
    File,
    Form,
    Kind,
    Number,
    Switch,
    Text,
    Vector,
    one_of,
)
from bagrisk.study.values import BEST

ERRORS = ("risk", "bias", "variance", "test_error", "train_error")
SIMULATED = (*ERRORS, "norm2", "adversarial_risk", "ridge_distance2", "rescaled_train_error")
METRICS = (*SIMULATED, "ridge_equivalent")
SECONDS = "seconds"


@dataclass(frozen=True)
class Setting:
    kind: Kind
    default: Any
    meaning: str


def _names_in(module: str, registry: str) -> Callable[[], Iterable[str]]:
    return lambda: getattr(import_module(f"bagrisk.model.{module}"), registry)


def _count(most: float) -> Number:
    return Number(1, most, integer=True)


_SHARES = Vector(Number(0, 1), adds_to_one=True)
_FILE = Form({"file": File()}, {}, "{file: PATH}")
_COVARIANCES = (
    Form({"eigenvalues": Vector(Number())}, {"shares": _SHARES}, "{eigenvalues: [2, 1]}"),
    Form({"ar1": Number(-0.999999999, 0.999999999)}, {}, "{ar1: 0.5}"),
    Form({"power_law": Number(0, 10)}, {}, "{power_law: 1}"),
    _FILE,
)
_SIGNALS = (
    Form({"energy": _SHARES}, {}, "{energy: [0.9, 0.1]}"),
    Form({"top": _count(1e7)}, {}, "{top: 10}"),
    _FILE,
)
_DISCRETE = Form(
    {"values": Vector(Number(), most=1000), "probabilities": _SHARES},
    {},
    "{values: [0, 1, 3], probabilities: [0.4, 0.5, 0.1]}",
)
_PROFILE_OPTIONS = {"shares": _SHARES, "normalize": Switch(), "tile": _count(10_000)}
_PROFILE = one_of(
    "mnist",
    forms=(
        Form({"name": one_of("mnist")}, _PROFILE_OPTIONS, "{name: mnist, tile: 2}"),
        Form({"file": File()}, _PROFILE_OPTIONS, "{file: PATH}"),
    ),
)
_POLYNOMIAL = Form(
    {"polynomial": Vector(Number(-LARGEST), most=11)}, {}, "{polynomial: [0, 1, 0.5]}"
)

SETTINGS = {
    "n": Setting(_count(1e9), 400, "Training rows."),
    "gamma": Setting(Number(SMALLEST), None, "Columns per row, d/n."),
    "r": Setting(Number(), 1.0, "Length of the signal."),
    "sigma": Setting(Number(), 1.0, "Standard deviation of the noise."),
    "covariance": Setting(
        one_of("identity", forms=_COVARIANCES), "identity", "A row's covariance."
    ),
    "signal": Setting(one_of("random", forms=_SIGNALS), "random", "Direction of the signal."),
    "entries": Setting(
        Choice(_names_in("entries", "ENTRIES")), "gaussian", "Law of a row's entries."
    ),
    "sampling": Setting(
        Choice(_names_in("samplings", "SAMPLINGS"), (_DISCRETE,)),
        "bernoulli",
        "How a member weighs the rows.",
    ),
    "theta": Setting(
        Number(SMALLEST, 1, words=(BEST,)), 1 - 1 / math.e, "Share of rows in a bag, or best."
    ),
    "bags": Setting(Number(1, 1e9, integer=True, words=("inf",)), 1, "Members B, or inf."),
    "ridge": Setting(Number(words=(BEST, "inf")), 0.0, "Penalty, or best."),
    "delta": Setting(Number(), 0.0, "Radius of the adversary."),
    "profile": Setting(_PROFILE, None, "Variances by class, in place of gamma."),
    "test_profile": Setting(_PROFILE, None, "The same for test rows."),
    "weight_profile": Setting(_PROFILE, None, "The same for the features' weights."),
    "width": Setting(Number(SMALLEST), None, "Random features per row, m/n."),
    "activation": Setting(
        Choice(_names_in("activations", "ACTIVATIONS"), (_POLYNOMIAL,)),
        "tanh",
        "The features' activation.",
    ),
    "features": Setting(one_of("exact", "surrogate"), "exact", "Simulate exact or surrogate."),
    "test_n": Setting(_count(1e9), 500, "Test rows for random features."),
    "reps": Setting(_count(1e7), 100, "Replicates."),
    "seed": Setting(Number(0, 1e15, integer=True), 0, "Seed."),
}
# These stand beside the settings, but are never swept.
OPTIONS = {
    "label": Setting(Text(), None, "The case's name."),
    "simulate": Setting(Switch(), True, "With false, a curve only."),
    "judge": Setting(one_of(*SIMULATED), ("risk",), "The metrics that compare judges."),
    "timed": Setting(Switch(), False, "With true, time whole fits."),
}
KEYS = SETTINGS | OPTIONS
# These hold for a whole run, and so stand only at the top.
RUN_OPTIONS = {
    "max_inconclusive": Setting(
        Number(0, 1), 0.5, "The largest share of inconclusive verdicts that passes."
    ),
}
FLAGS = KEYS | RUN_OPTIONS


def _numbers_inside(name: str, kind: Kind) -> dict[str, Kind]:
    forms = kind.forms if isinstance(kind, Choice) else ()
    fields = (field for form in forms for field in form.fields.items())
    return {f"{name}.{field}": inner for field, inner in fields if isinstance(inner, Number)}


# What a sweep, an axis or a `where` can name: each setting, followed by the numbers inside it.
VARIABLES: dict[str, Kind] = {
    variable: kind
    for name, setting in SETTINGS.items()
    for variable, kind in {name: setting.kind, **_numbers_inside(name, setting.kind)}.items()
}
