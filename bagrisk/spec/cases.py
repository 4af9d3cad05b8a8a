"""From a spec to its cases: every combination of the settings, once each."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from bagrisk.files.documents import Place
from bagrisk.spec.document import Spec
from bagrisk.spec.kinds import MOST_CASES, too_many_cases
from bagrisk.spec.levels import Level
from bagrisk.spec.settings import KEYS, OPTIONS, SETTINGS, why_idle, why_unused
from bagrisk.spec.values import Settings, lookup

# The settings whose values decide which others have any effect.
DECIDING = sorted({name for key in KEYS.values() for rule in key.idle for name in rule.names})


@dataclass(frozen=True, eq=False)
class CaseSpec:
    """One combination of the settings, and where each was written."""

    settings: Settings  # None where a setting has no effect
    written: list[Settings]  # the combinations that came to this
    places: Mapping[str, Place]  # where each key was given
    origin: Place
    label: str | None = None
    simulate: bool = True
    judge: tuple[str, ...] = ("",)  # empty for the main metric
    at: str | None = None
    timed: bool = False

    def place_of(self, key: str) -> Place:
        return self.places.get(key) or replace(self.origin, line=None, key=key)

    def matches(self, where: Mapping[str, tuple[Any, ...]]) -> bool:
        return any(
            all(lookup(written, name) in values for name, values in where.items())
            for written in self.written
        )

    def why_idle(self, name: str) -> str | None:
        """Why that setting plays no part in the case; None if it plays one."""
        return why_idle(name, self.written[0])

    def with_changes(self, changes: Settings) -> "CaseSpec":
        written = {**self.written[0], **_with_defaults(changes)}
        return replace(self, settings=_effective(written), written=[written])


def expand(spec: Spec) -> list[CaseSpec]:
    """The cases in the order written. Those that come to the same thing merge."""
    levels = spec.levels
    unflagged = [_deciding(level) for level in spec.written]
    if (count := max(sum(map(_count, levels)), sum(map(_count, unflagged)))) > MOST_CASES:
        raise replace(spec.place, line=None).error(too_many_cases(count))
    _check_all_used(spec)
    cases: dict[tuple[Any, ...], CaseSpec] = {}
    for level in levels:
        places = {name: given.place for name, given in level.items()}
        for written in _combinations(level):
            settings = _effective(written)
            options = {name: written[name] for name in OPTIONS}
            options["judge"] = options["judge"] or ("",)
            options["timed"] &= options["simulate"]
            options["at"] = None if why_idle("at", written) else options["at"]
            case = CaseSpec(settings, [written], places, spec.place, **options)
            identity = (case.label, case.timed, case.at, *settings.values())
            cases[identity] = _merge(cases[identity], case) if identity in cases else case
    return list(cases.values())


def idle_keys(level: Level) -> dict[str, str]:
    """The keys that none of the level's combinations uses under any command, with the reasons."""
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


def _combinations(level: Level) -> Iterator[dict[str, Any]]:
    for values in product(*(given.values for given in level.values())):
        yield _with_defaults(dict.fromkeys(KEYS) | dict(zip(level, values, strict=True)))


def _effective(written: Settings) -> dict[str, Any]:
    return {name: None if why_idle(name, written) else written[name] for name in SETTINGS}


def _merge(first: CaseSpec, second: CaseSpec) -> CaseSpec:
    first.written.extend(second.written)
    judged = [metric for case in (first, second) if case.simulate for metric in case.judge]
    judge = tuple(dict.fromkeys(judged)) or first.judge
    return replace(first, simulate=first.simulate or second.simulate, judge=judge)


def _check_all_used(spec: Spec) -> None:
    """Refuse an entry that no case uses. One that only the flags have made idle is fine."""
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
