"""Expanding a spec into its cases: every distinct combination of the settings, once each."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

from bagrisk.core.errors import SettingError, UserCodeError
from bagrisk.core.user_code import UserCode
from bagrisk.files.documents import Place
from bagrisk.metrics import METRICS, ON_REQUEST, SUFFIXES
from bagrisk.spec.document import Spec
from bagrisk.spec.kinds import MOST_CASES, too_many_cases
from bagrisk.spec.levels import Level, first_in, values_in
from bagrisk.spec.settings import KEYS, OPTIONS, RESOLVED, SETTINGS, TAKE_CODE, why_idle, why_unused
from bagrisk.spec.values import Fields, Settings, lookup, yaml_line

# The settings whose values decide which others have any effect.
DECIDING = sorted({name for key in KEYS.values() for rule in key.idle for name in rule.names})
# What a user's code may ask for beside the settings, and other columns of the tables.
RESERVED = (
    *("X", "y", "weights", "rng", "eigenvalues", "beta", "members", "intercepts", "coefficients"),
    *("reason", "near_threshold", "replicate", "seconds", *RESOLVED),
)


@dataclass(eq=False)
class CaseSpec:
    """One case as the spec describes it: a combination of settings, and where each was written.

    Attributes
    ----------
    settings : each setting's value, with None where the setting has no effect in this case.
    written : the combinations of values in the spec that reduce to these settings.
    places : where each key was given, for error messages.
    origin : the place of the whole spec.
    label, simulate, judge, metrics, at, timed : the case's options, which are never swept.
    """

    settings: Settings  # None where a setting has no effect
    written: list[Settings]  # the combinations that reduce to these settings
    places: Mapping[str, Place]  # where each key was given
    origin: Place
    label: str | None = None
    simulate: bool = True
    judge: tuple[str, ...] = ("",)  # empty for the main metric
    metrics: tuple[Any, ...] = ()  # to measure beside the usual ones: our names, or a user's code
    at: str | None = None
    timed: bool = False

    def place_of(self, key: str) -> Place:
        return self.places.get(key) or replace(self.origin, line=None, key=key)

    @contextmanager
    def errors_in_place(self) -> Iterator[None]:
        """Return a context manager that adds a location to the errors raised inside it.

        A `SettingError` gains the place where its setting was written. An error in a user's code
        gains the name of this case.
        """
        try:
            yield
        except SettingError as error:
            raise self.place_of(error.setting).error(error.problem) from None
        except UserCodeError as error:
            raise UserCodeError(error.problem, error.case or self.name()) from error.__cause__

    @property
    def is_simulated(self) -> bool:
        return self.simulate and not self.timed

    def name(self, **changes: Any) -> str:
        """Return the case's name for a message: its label and given settings, as in "n = 100".

        Any `changes` are shown in place of the case's own values.
        """
        settings = {"label": self.label, **self.settings, **changes}
        named = {
            k: v for k, v in settings.items() if k in (*self.places, *changes) and v is not None
        }
        return ", ".join(
            f"{k} = {yaml_line(v, '.6g')}" for k, v in named.items() if k not in ("reps", "formula")
        )

    def matches(self, where: Mapping[str, tuple[Any, ...]]) -> bool:
        """Return whether this case passes `where`, a filter that maps settings to allowed values.

        The case's settings are taken as the spec wrote them, including any that have no effect.
        """
        return any(
            all(lookup(written, name) in values for name, values in where.items())
            for written in self.written
        )

    def why_idle(self, name: str) -> str | None:
        """Return the reason why the setting `name` has no effect in this case, or None."""
        return why_idle(name, self.written[0])

    def with_changes(self, changes: Settings) -> "CaseSpec":
        """Return a copy of the case with new values of some settings. None means the default."""
        written = {**self.written[0], **_with_defaults(changes)}
        settings = _effective(written, _affected(tuple(changes)), self.settings)
        return replace(self, settings=settings, written=[written])


def expand(spec: Spec) -> list[CaseSpec]:
    """Return the spec's cases in the order written, one for each combination of swept values.

    Combinations that differ only in settings with no effect are merged into one case.
    """
    levels = spec.levels
    unflagged = [_deciding(level) for level in spec.written]
    if (count := max(sum(map(_count, levels)), sum(map(_count, unflagged)))) > MOST_CASES:
        raise replace(spec.place, line=None).error(too_many_cases(count))
    _check_all_used(spec)
    drawn = [name for panel in spec.panels for name in panel.metrics]
    cases: dict[tuple[Any, ...], CaseSpec] = {}
    for level in levels:
        places = {name: given.place for name, given in level.items()}
        first = next(_combinations(level))
        shared, options = _effective(first), _options(first, drawn)
        swept = _affected(tuple(_swept(level)))
        for written in _combinations(level):
            settings = _effective(written, swept, shared)
            case = CaseSpec(settings, [written], places, spec.place, **options)
            params = repr(settings["params"])  # to a user's code, 1 and 1.0 may differ
            identity = (case.label, case.timed, case.at, params, *settings.values())
            if (earlier := cases.setdefault(identity, case)) is not case:
                cases[identity] = _merge(earlier, case)
    _check_own_names(spec, cases.values())
    return list(cases.values())


def _options(written: Settings, drawn: list[str]) -> dict[str, Any]:
    """Return a case's options, such as `label`, `judge` and `metrics`, from the keys in `written`.

    Options, unlike settings, are never swept. `drawn` names the metrics that a figure shows. A slow
    metric, which is measured only on request, is added to `metrics` if it is drawn or judged.
    """
    options = {name: written[name] for name in OPTIONS}
    options["judge"] = options["judge"] or ("",)
    asked = [name for name in (*options["judge"], *drawn) if name in ON_REQUEST]
    options["metrics"] = tuple(dict.fromkeys([*(options["metrics"] or ()), *asked]))
    options["timed"] &= options["simulate"]
    options["at"] = None if why_idle("at", written) else options["at"]
    return options


def idle_keys(level: Level) -> dict[str, str]:
    """Return the keys that have no effect in any case that `level` gives, each with the reason.

    `level` maps each key of a spec to its values, whose combinations are the cases. A key that some
    command could use does not count as idle.
    """
    idle = dict.fromkeys(KEYS, "")
    for written in _combinations(_deciding(level)):
        idle = {name: why for name in idle if (why := why_unused(name, written))}
    # A Gaussian sketch mixes even all the columns. Any other way to take all of them is the same.
    has_share = _values(level, "column_share") - {None}
    if not has_share and "gaussian" not in _values(level, "column_sampling"):
        idle["column_sampling"] = "it needs a column_share"
    return idle


def _values(level: Level, name: str) -> set[Any]:
    return set(level[name].values) if name in level else set()


def _deciding(level: Level) -> Level:
    return {name: level[name] for name in DECIDING if name in level}


def _count(level: Level) -> int:
    return math.prod(len(given.values) for given in level.values())


def _with_defaults(values: Settings) -> dict[str, Any]:
    return {name: KEYS[name].default if value is None else value for name, value in values.items()}


def _swept(level: Level) -> dict[str, tuple[Any, ...]]:
    """Return the values of each key that one part of a spec sweeps. Null becomes the default."""
    return {name: values_in(level, name) for name in level if len(level[name].values) > 1}


def _combinations(level: Level) -> Iterator[dict[str, Any]]:
    swept, first = _swept(level), {name: given.values[0] for name, given in level.items()}
    fixed = _with_defaults(dict.fromkeys(KEYS) | first)
    for values in product(*swept.values()):
        yield fixed | dict(zip(swept, values, strict=True))


@cache
def _affected(changed: tuple[str, ...]) -> tuple[str, ...]:
    """Return the names of the settings to check again after the keys in `changed` get new values.

    They are the changed settings themselves, and each setting that those keys can make idle.
    """
    return tuple(
        name
        for name, setting in SETTINGS.items()
        if {name, *(other for rule in setting.idle for other in rule.names)} & {*changed}
    )


def _effective(
    written: Settings, names: Iterable[str] = SETTINGS, others: Settings | None = None
) -> dict[str, Any]:
    """Return a case's settings as `written` in a spec, but with None for each that has no effect.

    To save time, only the settings in `names` are checked. The rest are copied from `others`, an
    earlier result of this function.
    """
    settings = {**(others or {})}
    for name in names:
        settings[name] = None if why_idle(name, written) else written[name]
    if params := written["params"]:
        own = [*(settings[name] for name in TAKE_CODE), *(written["metrics"] or ())]
        codes = [code for code in own if isinstance(code, UserCode)]
        taken = [pair for pair in params.pairs if any(code.takes(pair[0]) for code in codes)]
        settings["params"] = Fields(tuple(taken)) or None
    return settings


def _check_own_names(spec: Spec, cases: Collection[CaseSpec]) -> None:
    """Raise an `InputError` for a bad name among the user's `params` and metrics.

    A parameter must be taken by some code of the user's, and no name may clash with a built-in one.
    """
    taken = {name for case in cases for name in case.settings["params"] or ()}
    metrics = {*METRICS, *(str(metric) for case in cases for metric in case.metrics)}
    columns = {*KEYS, *METRICS, *RESERVED, *(name + end for name in metrics for end in SUFFIXES)}
    for level in spec.levels:
        own = [name for params in values_in(level, "params") for name in params or ()]
        for name in own:
            if name in KEYS or name in RESERVED:
                raise level["params"].place.error(f"{name} is a name of bagrisk's; choose another")
            if name not in taken:
                raise level["params"].place.error(f"no code of yours takes {name} as an argument")
        for metric in first_in(level, "metrics") or ():
            if isinstance(metric, UserCode) and str(metric) in columns:
                raise level["metrics"].place.error(f"{metric} is a name of bagrisk's; rename yours")


def _merge(first: CaseSpec, second: CaseSpec) -> CaseSpec:
    first.written.extend(second.written)
    judged = [metric for case in (first, second) if case.simulate for metric in case.judge]
    judge = tuple(dict.fromkeys(judged)) or first.judge
    metrics = tuple(dict.fromkeys(first.metrics + second.metrics))
    return replace(first, simulate=first.simulate or second.simulate, judge=judge, metrics=metrics)


def _check_all_used(spec: Spec) -> None:
    """Raise an `InputError` for an entry of the spec, or a flag, that has no effect in any case.

    An entry that lost its effect only because of the flags is allowed.
    """
    used: set[Place] = set()
    reasons: dict[Place, str] = {}
    for level in (*spec.written, *spec.levels):
        idle = idle_keys(level)
        used |= {given.place for name, given in level.items() if name not in idle}
        reasons |= {level[name].place: why for name, why in idle.items() if name in level}
    for level in (spec.top, *spec.cases, spec.flags):
        for name, given in level.items():
            if given.place not in used and given.values != (None,):
                why = reasons.get(given.place, f"every case sets its own {name}")
                raise given.place.error(f"no case uses this, because {why}; remove it")
