"""From a spec to its cases: every combination of the settings, once each."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from bagrisk.files.documents import Place
from bagrisk.model.samplings import SAMPLINGS
from bagrisk.study.blocks import Block
from bagrisk.study.kinds import MOST_CASES, too_many_cases
from bagrisk.study.settings import KEYS, SETTINGS
from bagrisk.study.spec import Spec
from bagrisk.study.values import Settings, has_field, lookup

# The settings whose values decide which others have any effect.
DECIDING = ("sampling", "covariance", "signal", "profile", "width", "simulate", "timed")


@dataclass(frozen=True, eq=False)
class Case:
    """One row of the tables."""

    settings: Settings  # None where a setting has no effect
    written: list[Settings]  # the combinations that came to this
    places: Mapping[str, Place]  # where each key was given
    origin: Place
    label: str | None = None
    simulate: bool = True
    judge: tuple[str, ...] = ("risk",)
    timed: bool = False

    def place_of(self, key: str) -> Place:
        return self.places.get(key) or replace(self.origin, line=None, key=key)

    def matches(self, where: Mapping[str, tuple[Any, ...]]) -> bool:
        return any(
            all(lookup(written, name) in values for name, values in where.items())
            for written in self.written
        )

    def idle_settings(self) -> dict[str, str]:
        """The settings that play no part in it, each with the reason."""
        return _without_effect(self.written[0])

    def with_changes(self, changes: Settings) -> "Case":
        written = {**self.written[0], **_with_defaults(changes)}
        return replace(self, settings=_effective(written), written=[written])


def expand(spec: Spec) -> list[Case]:
    """The cases in the order written. Those that come to the same thing merge."""
    blocks = spec.blocks
    unflagged = [_deciding(block) for block in spec.written]
    if (count := max(sum(map(_count, blocks)), sum(map(_count, unflagged)))) > MOST_CASES:
        raise replace(spec.place, line=None).error(too_many_cases(count))
    _check_all_used(spec)
    cases: dict[tuple[Any, ...], Case] = {}
    for block in blocks:
        places = {name: given.place for name, given in block.items()}
        for written in _combinations(block):
            settings = _effective(written)
            options = {name: written[name] for name in ("label", "simulate", "judge", "timed")}
            options["timed"] &= options["simulate"]
            case = Case(settings, [written], places, spec.place, **options)
            identity = (case.label, case.timed, *settings.values())
            cases[identity] = _merge(cases[identity], case) if identity in cases else case
    return list(cases.values())


def idle_keys(block: Block) -> dict[str, str]:
    """The keys that none of the block's combinations uses under any command, with the reasons."""
    idle = dict.fromkeys(KEYS, "")
    for written in _combinations(_deciding(block)):
        reasons = _without_effect(written)
        if not written["simulate"]:
            names = ["entries", "test_n", "reps", "seed", "judge", "timed"]
            reasons = dict.fromkeys(names, "simulate is false") | reasons
        elif written["timed"]:
            reasons["judge"] = "a timed case gets no verdict"
        idle = {name: why for name, why in reasons.items() if name in idle}
    return idle


def _without_effect(settings: Settings) -> dict[str, str]:
    """The settings that the others leave with no part to play, each with the reason."""
    reasons = {}
    sampling = SAMPLINGS.get(settings["sampling"])
    if sampling is None or not sampling.takes_theta:
        reasons["theta"] = "the sampling has a ratio of its own"
    if has_field(settings["signal"], "file"):
        reasons["r"] = "the signal's file fixes its length"
    if has_field(settings["covariance"], "file"):
        reasons["gamma"] = "the covariance's file fixes d"
    if settings["profile"] is None:
        reasons["test_profile"] = "it needs a profile"
    else:
        reasons |= dict.fromkeys(["gamma", "covariance"], "the profile stands in its place")
    if settings["width"] is None:
        names = ["activation", "features", "test_n", "weight_profile"]
        reasons |= dict.fromkeys(names, "it needs a width")
    if settings["profile"] is not None or settings["width"] is not None:
        reasons["delta"] = "there is no adversarial risk with a profile or a width"
    return reasons


def _deciding(block: Block) -> Block:
    return {name: block[name] for name in DECIDING if name in block}


def _count(block: Block) -> int:
    return math.prod(len(given.values) for given in block.values())


def _with_defaults(values: Settings) -> dict[str, Any]:
    return {name: KEYS[name].default if value is None else value for name, value in values.items()}


def _combinations(block: Block) -> Iterator[dict[str, Any]]:
    for values in product(*(given.values for given in block.values())):
        yield _with_defaults(dict.fromkeys(KEYS) | dict(zip(block, values, strict=True)))


def _effective(written: Settings) -> dict[str, Any]:
    idle = _without_effect(written)
    return {name: None if name in idle else written[name] for name in SETTINGS}


def _merge(first: Case, second: Case) -> Case:
    first.written.extend(second.written)
    judged = [metric for case in (first, second) if case.simulate for metric in case.judge]
    judge = tuple(dict.fromkeys(judged)) or first.judge
    return replace(first, simulate=first.simulate or second.simulate, judge=judge)


def _check_all_used(spec: Spec) -> None:
    """Refuse an entry that no case uses. One that only the flags have made idle is fine."""
    used: set[Place] = set()
    reasons: dict[Place, str] = {}
    for block in (*spec.written, *spec.blocks):
        idle = idle_keys(block)
        used |= {given.place for name, given in block.items() if name not in idle}
        reasons |= {block[name].place: why for name, why in idle.items() if name in block}
    for block in (spec.top, *spec.cases, spec.flags):
        for name, given in block.items():
            if given.place not in used and given.values != (None,):
                why = reasons.get(given.place, f"every case sets its own {name}")
                raise given.place.error(f"no case uses this, because {why}; remove it")
