"""The declaration of every setting of a spec: its values, default, help and when it is idle.

The flags, the tables' columns, the figures' labels and the JSON Schema are all built from these.
A new setting needs a line here, and a field of the same name in a part of the scenario. Nothing
heavy is imported, because `--help` reads this list.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

from bagrisk.core.parts import LEARNERS, POPULATIONS, Registry, chosen_part, field_names, names_in
from bagrisk.metrics import MEASURED, ON_REQUEST
from bagrisk.spec.kinds import (
    LARGEST,
    SMALLEST,
    File,
    Form,
    Kind,
    Number,
    OneOf,
    Several,
    Switch,
    Vector,
    one_of,
)
from bagrisk.spec.own import PARAM, PARAM_VALUE, MetricName, Params, is_param
from bagrisk.spec.tables import DATA, TEST_DATA, is_table
from bagrisk.spec.texts import Label
from bagrisk.spec.values import BEST, LOO, Fields, Settings, has_field, lookup


@dataclass(frozen=True)
class Idle:
    """A rule for when a key of a spec plays no part in a case.

    The key is idle if the values of the keys in `given` pass the `test`. `because` tells the user.
    """

    given: str | tuple[str, ...]
    test: Callable[..., bool]
    because: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.given,) if isinstance(self.given, str) else self.given

    def holds(self, values: Settings) -> bool:
        if isinstance(self.given, str):
            return self.test(values[self.given])
        return self.test(*map(values.__getitem__, self.given))


@dataclass(frozen=True)
class Setting:
    """The declaration of one setting, from which its flag, its column and its labels follow.

    Attributes
    ----------
    kind : the values that it takes.
    default : its value where a spec gives none.
    meaning : its line in `--help`.
    idle : the rules for when it plays no part in a case.
    symbol : a figure writes it as symbol = value.
    phrase : a template by which a figure writes it instead, such as "{} covariance".
    axis : the label of an axis along it.
    smooth : whether the theory is drawn between its whole values too.
    simulation_only : whether no limit depends on it.
    of_estimator : whether it says how the rows are fitted, and not how they are drawn.
    """

    kind: Kind
    default: Any
    meaning: str
    idle: tuple[Idle, ...] = ()
    symbol: str | None = None
    phrase: str | None = None
    axis: str | None = None
    smooth: bool = False
    simulation_only: bool = False
    of_estimator: bool = False


def _names_in(module: str, registry: str) -> Callable[[], Iterable[str]]:
    return lambda: getattr(import_module(f"bagrisk.{module}"), registry)


def _count(most: float) -> Number:
    return Number(1, most, integer=True)


def _is_given(value: Any) -> bool:
    return value is not None


def _snr_stands_in(snr: float | None, response: str) -> bool:
    return snr is not None and response != "logistic"


def _has_own_ratio(sampling: Any) -> bool:
    return not import_module("bagrisk.ensembles.samplings").takes_theta(sampling)


def _lacks_field(registry: Registry, field: str, choice: Any) -> bool:
    return field not in field_names(chosen_part(registry, choice))


def _of_population(
    field: str, because: str = "the data stand in place of the linear model"
) -> Idle:
    """Return a rule that makes a setting idle unless the case's population class has `field`.

    `because` is the explanation that the user is given.
    """
    return Idle("data", partial(_lacks_field, POPULATIONS, field), because)


def _of_learner(field: str) -> Idle:
    """Return a rule that makes a setting idle unless the case's learner class has `field`."""
    because = "the member has an objective of its own"
    return Idle("member", partial(_lacks_field, LEARNERS, field), because)


def _takes_no_ridge(member: Any) -> bool:
    if member is None or isinstance(member, str):
        return _lacks_field(LEARNERS, "ridge", member)
    return "ridge" not in member.parameters


_NEEDS_WIDTH = (
    Idle(("width", "m"), lambda width, m: width is m is None, "it needs a width, or m"),
)
_NEEDS_TABLE = (_of_population("data", "it needs a table as data"),)
_TABLE_FIXES_D = Idle("data", is_table, "the table fixes d")
_PROFILE_STANDS_IN = Idle("profile", _is_given, "the profile stands in its place")
_FILE_FIXES_D = Idle("covariance", lambda v: has_field(v, "file"), "the covariance's file fixes d")
_FILE_FIXES_R = Idle("signal", lambda v: has_field(v, "file"), "the signal's file fixes its length")
_LABELS_HAVE_NO_NOISE = (Idle("response", lambda v: v == "logistic", "labels have no added noise"),)
_NOT_SIMULATED = Idle("simulate", lambda simulate: not simulate, "simulate is false")
_TIMED = Idle("timed", bool, "a timed case gets no verdict")

_SHARES = Vector(Number(0, 1), adds_to_one=True)
_FILE = Form({"file": File()}, {}, "{file: PATH}", "{setting} from {file}")
_ROTATE = {"rotate": Switch()}
_COVARIANCES = (
    Form(
        {"eigenvalues": Vector(Number())},
        {"shares": _SHARES, **_ROTATE},
        "{eigenvalues: [2, 1]}",
        "eigenvalues {eigenvalues}",
    ),
    Form({"ar1": Number(-0.999999999, 0.999999999)}, {}, "{ar1: 0.5}", "AR(1) with ρ = {ar1}"),
    Form(
        {"power_law": Number(0, 10)},
        {**_ROTATE, "normalize": Switch()},
        "{power_law: 1}",
        "spectral decay {power_law}",
    ),
    Form(
        {"spikes": Vector(Number(1e-12, 1e12), most=1000)},  # beyond, rounding hides the rest
        {"relative": Switch(), **_ROTATE},
        "{spikes: [16, 4]}",
        "spikes {spikes}",
    ),
    replace(_FILE, optional=_ROTATE),
)
_SIGNALS = (
    Form({"energy": _SHARES}, {}, "{energy: [0.9, 0.1]}", "signal in shares {energy}"),
    Form({"top": _count(1e7)}, {}, "{top: 10}", "signal on the top {top}"),
    Form({"sparse": Number(SMALLEST, 1)}, {}, "{sparse: 0.1}", "sparse signal with s = {sparse}"),
    Form({"power_law": Number(0, 10)}, {}, "{power_law: 1}", "signal decay {power_law}"),
    _FILE,
)
_NOISES = (
    Form({"student": Number(0.5, 1e6)}, {}, "{student: 3}", "Student noise with ν = {student}"),
    Form(
        {"outliers": Number(0, 1), "scale": Number(1e-6, 1e6)},
        {},
        "{outliers: 0.1, scale: 10}",
        "outliers of size {scale} with p = {outliers}",
    ),
)
_HUBER = Form({"huber": Number(SMALLEST)}, {}, "{huber: 1}", "Huber loss with k = {huber}")
_KERNELS = (
    Form({"rbf": Number(SMALLEST)}, {}, "{rbf: 1}", "RBF kernel with g = {rbf}"),
    Form({"laplace": Number(SMALLEST)}, {}, "{laplace: 1}", "Laplace kernel with g = {laplace}"),
    Form({"polynomial": _count(10)}, {}, "{polynomial: 2}", "kernel of degree {polynomial}"),
)
_USUAL_KERNELS = {"rbf": 1.0, "laplace": 1.0, "polynomial": 2}


class _Kernel(OneOf):
    """The reader of the setting `kernel`. A bare name gets a default: `rbf` becomes {rbf: 1}."""

    def read(self, entry: Any) -> Any:
        value = super().read(entry)
        return Fields(((value, _USUAL_KERNELS[value]),)) if value in _USUAL_KERNELS else value


_DISCRETE = Form(
    {"values": Vector(Number(), most=1000), "probabilities": _SHARES},
    {},
    "{values: [0, 1, 3], probabilities: [0.4, 0.5, 0.1]}",
    "weights {values} with chances {probabilities}",
)
_PROFILE_OPTIONS = {"shares": _SHARES, "normalize": Switch(), "tile": _count(10_000)}
_PROFILE = one_of(
    "mnist",
    forms=(
        Form(
            {"name": one_of("mnist")},
            _PROFILE_OPTIONS,
            "{name: mnist, tile: 2}",
            "{name} {setting}",
        ),
        replace(_FILE, optional=_PROFILE_OPTIONS),
    ),
)
_POLYNOMIAL = Form(
    {"polynomial": Vector(Number(-LARGEST), most=11)},
    {},
    "{polynomial: [0, 1, 0.5]}",
    "polynomial {polynomial}",
)
_FUNCTION = OneOf(
    _names_in("populations.activations", "ACTIVATIONS"), (_POLYNOMIAL,), takes_code=True
)
_NEEDS_TEST_ROWS = Idle(
    ("width", "m", "member", "link"),
    lambda width, m, member, link: width is m is member is None and link == "identity",
    "it needs a width, m, a link or a member",
)

SETTINGS = {
    "n": Setting(_count(1e9), 400, "Training rows.", axis="rows $n$", smooth=True),
    "gamma": Setting(
        Number(SMALLEST),
        None,
        "Columns per row, d/n.",
        idle=(
            _PROFILE_STANDS_IN,
            _FILE_FIXES_D,
            _TABLE_FIXES_D,
            Idle("d", _is_given, "d stands in its place"),
        ),
        symbol="γ",
        axis=r"aspect ratio $\gamma = d/n$",
    ),
    "d": Setting(
        _count(1e7),
        None,
        "Columns, in place of gamma.",
        idle=(_PROFILE_STANDS_IN, _FILE_FIXES_D, _TABLE_FIXES_D),
        axis="columns $d$",
        smooth=True,
    ),
    "r": Setting(
        Number(),
        1.0,
        "Length of the signal.",
        idle=(
            _FILE_FIXES_R,
            Idle(("snr", "response"), _snr_stands_in, "snr stands in its place"),
        ),
        axis="signal length $r$",
    ),
    "sigma": Setting(
        Number(),
        1.0,
        "Scale of the noise.",
        _LABELS_HAVE_NO_NOISE,
        symbol="σ",
        axis=r"noise level $\sigma$",
    ),
    "covariance": Setting(
        one_of("identity", forms=_COVARIANCES),
        "identity",
        "A row's covariance.",
        idle=(_PROFILE_STANDS_IN,),
        phrase="{} covariance",
    ),
    "signal": Setting(
        one_of("random", forms=_SIGNALS), "random", "Direction of the signal.", phrase="{} signal"
    ),
    "entries": Setting(
        OneOf(_names_in("populations.entries", "ENTRIES")),
        "gaussian",
        "Law of a row's entries.",
        phrase="{} entries",
        simulation_only=True,
    ),
    "sampling": Setting(
        OneOf(_names_in("ensembles.samplings", "SAMPLINGS"), (_DISCRETE,), takes_code=True),
        "bernoulli",
        "How a member weighs the rows.",
        phrase="{}",
    ),
    "theta": Setting(
        Number(SMALLEST, 1, words=(BEST,)),
        1 - 1 / math.e,
        "Share of rows in a bag, or best.",
        idle=(Idle("sampling", _has_own_ratio, "the sampling has a ratio of its own"),),
        symbol="θ",
        axis=r"sampling ratio $\theta$",
    ),
    "bags": Setting(
        Number(1, 1e9, integer=True, words=("inf",)),
        1,
        "Members B, or inf.",
        symbol="B",
        axis="ensemble size $B$",
        smooth=True,
    ),
    "ridge": Setting(
        Number(-LARGEST, words=(BEST, LOO, "inf")),
        0.0,
        "Penalty, or best; or loo, to tune it on each replicate's own rows.",
        idle=(Idle("member", _takes_no_ridge, "the member has no argument ridge"),),
        symbol="λ",
        axis=r"penalty $\lambda$",
    ),
    "delta": Setting(
        Number(),
        0.0,
        "Radius of the adversary.",
        idle=(
            Idle("profile", _is_given, "there is no adversarial risk with a profile"),
            Idle("width", _is_given, "there is no adversarial risk with a width"),
            Idle("m", _is_given, "there is no adversarial risk with random features"),
            Idle("link", lambda v: v != "identity", "there is no adversarial risk with a link"),
            Idle("noise", lambda v: v != "gaussian", "the adversarial risk needs normal noise"),
            Idle("response", lambda v: v != "linear", "there is no adversarial risk with labels"),
        ),
        symbol="δ",
        axis=r"adversary's radius $\delta$",
    ),
    "profile": Setting(
        _PROFILE, None, "Variances by class, in place of gamma.", phrase="{} profile"
    ),
    "test_profile": Setting(
        _PROFILE,
        None,
        "Variances by class, for the test rows.",
        idle=(Idle("profile", lambda profile: profile is None, "it needs a profile"),),
        phrase="{} test profile",
    ),
    "weight_profile": Setting(
        _PROFILE,
        None,
        "Variances by class, for the features' weights.",
        _NEEDS_WIDTH,
        phrase="{} weight profile",
    ),
    "width": Setting(
        Number(SMALLEST),
        None,
        "Random features per row, m/n.",
        idle=(Idle("m", _is_given, "m stands in its place"),),
        symbol="m/n",
        axis="features per row $m/n$",
    ),
    "activation": Setting(
        _FUNCTION,
        "tanh",
        "The features' activation.",
        _NEEDS_WIDTH,
        phrase="{} activation",
    ),
    "features": Setting(
        one_of("exact", "surrogate"),
        "exact",
        "True features, or their surrogate. With data, the columns to fit.",
        _NEEDS_WIDTH,
        phrase="{} features",
    ),
    "test_n": Setting(
        _count(1e9),
        500,
        "Test rows, where the risk needs them.",
        (_NEEDS_TEST_ROWS, Idle("data", is_table, "a table is tested on its other rows")),
        phrase="{} test rows",
        simulation_only=True,
    ),
    "reps": Setting(_count(1e7), 100, "Replicates.", phrase="{} replicates", simulation_only=True),
    "seed": Setting(Number(0, 1e15, integer=True), 0, "Seed.", simulation_only=True),
    "column_share": Setting(
        Number(SMALLEST, 1, words=(BEST,)),
        1.0,
        "Share of columns that a member takes, or best.",
        symbol="α",
        axis=r"share of columns $\alpha$",
    ),
    "column_sampling": Setting(
        OneOf(_names_in("ensembles.column_samplings", "COLUMN_SAMPLINGS")),
        "subsample",
        "How a member takes its columns.",
        phrase="{} columns",
    ),
    "feature_draw": Setting(
        one_of("shared", "independent"),
        "shared",
        "Whether each member has its own features.",
        _NEEDS_WIDTH,
        phrase="{} W",
    ),
    "loss": Setting(
        OneOf(_names_in("learners.losses", "LOSSES"), (_HUBER,)),
        "squared",
        "What a member minimises.",
        (_of_learner("loss"),),
        phrase="{} loss",
    ),
    "lasso": Setting(
        Number(words=(BEST, "inf")),
        0.0,
        "Penalty on absolute values, or best.",
        (_of_learner("lasso"),),
        symbol="λ₁",
        axis=r"lasso penalty $\lambda_1$",
    ),
    "response": Setting(
        one_of("linear", "logistic"), "linear", "Numbers, or labels ±1.", phrase="{} response"
    ),
    "noise": Setting(
        one_of("gaussian", forms=_NOISES),
        "gaussian",
        "Law of the noise.",
        _LABELS_HAVE_NO_NOISE,
        phrase="{} noise",
    ),
    "member": Setting(
        OneOf(partial(names_in, LEARNERS), takes_code=True),
        None,
        "Your own fit, in place of least squares.",
        phrase="{}",
    ),
    "formula": Setting(
        OneOf(tuple, takes_code=True), None, "Your own limit, to judge in place of ours."
    ),
    "data": Setting(
        DATA, None, "A table, in place of the linear model: a file, digits or protein.", phrase="{}"
    ),
    "test_data": Setting(TEST_DATA, None, "Another table to test on.", _NEEDS_TABLE),
    "kernel": Setting(
        _Kernel(lambda: ["linear", *_USUAL_KERNELS], _KERNELS, takes_code=True),
        "linear",
        "A kernel on the table's rows.",
        (_of_population("kernel", "it needs a table as data"),),
        phrase="{} kernel",
    ),
    "equivalent": Setting(
        one_of("rows", "gaussian", "none"),
        "rows",
        "Which theory a table gets.",
        _NEEDS_TABLE,
    ),
    "m": Setting(
        _count(1e7),
        None,
        "Random features, in place of width.",
        axis="random features $m$",
        smooth=True,
    ),
    "test_covariance": Setting(
        one_of("identity", forms=_COVARIANCES),
        None,
        "The covariance of the test rows.",
        idle=(Idle("profile", _is_given, "rows with a profile are shifted by test_profile"),),
        phrase="{} test covariance",
    ),
    "test_signal": Setting(one_of(forms=(_FILE,)), None, "The coefficients of the test rows."),
    "link": Setting(
        _FUNCTION,
        "identity",
        "The function of the score that gives the response.",
        idle=(Idle("response", lambda v: v == "logistic", "labels have a link of their own"),),
        phrase="{} link",
    ),
    "snr": Setting(
        Number(),
        None,
        "The signal's variance over σ², in place of r.",
        (_FILE_FIXES_R, *_LABELS_HAVE_NO_NOISE),
        symbol="SNR",
        axis="signal-to-noise ratio",
    ),
    "params": Setting(Params(), None, "Numbers for your own code, as in {t: [0.1, 1]}."),
    "minimize": Setting(
        MetricName(lambda: (*MEASURED, *ON_REQUEST)),
        None,
        "The metric that best minimises. [default: risk; on a table, test_error]",
        idle=(
            Idle(
                ("theta", "ridge", "lasso", "column_share"),
                lambda *values: BEST not in values,
                "nothing is best",
            ),
        ),
        phrase="tuned by {}",
    ),
}
# Settings of the population, each with the field that a population must have to take it.
_OF_OWN_FIELD = "r sigma covariance signal entries profile response noise test_signal link"
_OF_POPULATION = {name: name for name in _OF_OWN_FIELD.split()} | {
    "test_covariance": "new_rows",
    "weight_profile": "profile",
    "features": "profile",  # the surrogate needs the classes of the rows
    "delta": "signal",
    "snr": "signal",
}
for _name, _field in _OF_POPULATION.items():
    SETTINGS[_name] = replace(SETTINGS[_name], idle=(_of_population(_field), *SETTINGS[_name].idle))
_OF_ESTIMATOR = (
    "sampling theta bags ridge lasso loss member params minimize kernel column_share "
    "column_sampling width m activation feature_draw weight_profile"
)
for _name in _OF_ESTIMATOR.split():
    SETTINGS[_name] = replace(SETTINGS[_name], of_estimator=True)

# These stand beside the settings, but are never swept.
OPTIONS = {
    "label": Setting(Label(), None, "The case's name.", phrase="{}"),
    "simulate": Setting(Switch(), True, "With false, a curve only."),
    "judge": Setting(
        Several(MetricName(lambda: (*MEASURED, *ON_REQUEST))),
        None,
        "The metrics that compare judges. [default: risk; on a table, test_error]",
        idle=(_NOT_SIMULATED, _TIMED),
    ),
    "metrics": Setting(
        Several(OneOf(lambda: ON_REQUEST, takes_code=True)),
        None,
        "Further metrics to measure, such as gcv or squared_bias, or your own.",
        idle=(_NOT_SIMULATED, _TIMED),
    ),
    "at": Setting(
        one_of("size", "limit"),
        None,
        "What a verdict and within speak of: the case's own size, or the limit.",
        idle=(_NOT_SIMULATED, _TIMED),
    ),
    "timed": Setting(Switch(), False, "With true, time whole fits.", idle=(_NOT_SIMULATED,)),
}
KEYS = SETTINGS | OPTIONS
# These hold for a whole run, and so stand only at the top.
RUN_OPTIONS = {
    "within": Setting(Number(1e-4, 0.25), None, "Work until an error of this share would show."),
    "budget": Setting(Number(SMALLEST), None, "Seconds of one core that each verdict may take."),
    "max_inconclusive": Setting(
        Number(0, 1), 0.5, "The largest share of inconclusive verdicts that passes."
    ),
}
FLAGS = KEYS | RUN_OPTIONS
# The settings that may be `best`.
TUNABLE = [
    k
    for k, declared in SETTINGS.items()
    if isinstance(declared.kind, Number) and BEST in declared.kind.words
]
# The number behind each of those, by its name in a table.
RESOLVED = {f"{name}_used": name for name in TUNABLE}
TAKE_CODE = [k for k, setting in SETTINGS.items() if getattr(setting.kind, "takes_code", False)]
TAKE_FILES = (
    "covariance",
    "signal",
    "test_covariance",
    "test_signal",
    "profile",
    "test_profile",
    "weight_profile",
)

# The symbol and the axis of a number inside a setting.
_INNER_LABELS = {
    "covariance.ar1": ("ρ", r"correlation $\rho$"),
    "covariance.power_law": ("a", "spectral decay $a$"),
    "test_covariance.ar1": ("ρ₀", r"test rows' correlation $\rho_0$"),
    "test_covariance.power_law": ("a₀", "test rows' spectral decay $a_0$"),
    "signal.top": ("k", "leading directions $k$"),
    "signal.sparse": ("s", "share $s$ of the signal that is not 0"),
    "signal.power_law": ("b", "decay $b$ of the signal"),
    "kernel.rbf": ("g", "sharpness $g$ of the kernel"),
    "kernel.laplace": ("g", "sharpness $g$ of the kernel"),
    "kernel.polynomial": ("k", "degree $k$ of the kernel"),
    "data.rows": ("N", "rows $N$ of the table"),
    "loss.huber": ("k", "Huber's corner $k$"),
    "noise.student": ("ν", r"degrees of freedom $\nu$"),
    "noise.outliers": ("p", "share $p$ of outliers"),
    "noise.scale": (None, "size of an outlier"),
}


def _with_inner_numbers(name: str, setting: Setting) -> dict[str, Setting]:
    variables = {name: setting}
    for form in setting.kind.forms if isinstance(setting.kind, OneOf) else ():
        for field, kind in form.fields.items():
            if isinstance(kind, Number):
                symbol, axis = _INNER_LABELS.get(f"{name}.{field}", (None, None))
                variables[f"{name}.{field}"] = Setting(kind, None, "", symbol=symbol, axis=axis)
    return variables


# What a sweep, an axis or a `where` can name: each setting, followed by the numbers inside it.
VARIABLES = {
    variable: declared
    for name, setting in SETTINGS.items()
    for variable, declared in _with_inner_numbers(name, setting).items()
}


def declared(name: str) -> Setting:
    """Return the `Setting` that describes `name`: its valid values, default and labels.

    `name` is a key of a spec, a number inside one (`covariance.ar1`), or a user's `params.t`.
    """
    if is_param(name):
        return Setting(PARAM_VALUE, None, "", symbol=name.removeprefix(PARAM))
    return KEYS.get(name) or VARIABLES[name]


def inner_variables(name: str, values: Iterable[Any]) -> list[str]:
    """Return the names of the numbers inside a setting, such as `covariance.ar1`.

    For `params` they are the user's own, and are found in the setting's `values`.
    """
    if name == "params":
        return [
            PARAM + own for own in dict.fromkeys(own for value in values for own in value or ())
        ]
    return [variable for variable in VARIABLES if variable.startswith(f"{name}.")]


def numbers_only(name: str) -> Number:
    """Return the values that the command `fit` accepts for the numeric setting `name`.

    They are the numbers that a spec accepts, but none below 0, and no words such as `best`.
    """
    kind = SETTINGS[name].kind
    assert isinstance(kind, Number)
    return replace(kind, low=max(kind.low, 0), words=())


def why_idle(name: str, values: Settings) -> str | None:
    """Return why the key `name` plays no part in a case with these settings; None if it does."""
    for rule in KEYS[name].idle:
        if rule.holds(values):
            return rule.because
    return None


def is_simulation_only(name: str, values: Settings) -> bool:
    """Return whether the setting `name` changes only the simulation of a case, and not its limit.

    `values` has the case's settings. The seed does change the limit where it picks a subset of a
    table's rows, or rotates a covariance against a given signal or the test rows.
    """
    if name == "seed" and lookup(values, "data.rows"):
        return False
    if name == "seed" and any(
        lookup(values, f"{k}.rotate") for k in ("covariance", "test_covariance")
    ):
        is_shifted = values["test_covariance"] or values["test_signal"]
        return not (is_shifted or has_field(values["signal"], "file"))
    return name in KEYS and KEYS[name].simulation_only


def why_unused(name: str, values: Settings) -> str | None:
    """Return why the key `name` has no effect in a case with the settings `values`; else None.

    Either the key is idle, or it affects only simulation and the case is not simulated.
    """
    is_for_nothing = is_simulation_only(name, values) and not values["simulate"]
    return why_idle(name, values) or (_NOT_SIMULATED.because if is_for_nothing else None)
