"""The registries of the learners and populations that a spec can choose, which are called parts.

Each part is registered as "module:class", and is imported when it is first used. A part takes the
settings that have the names of its fields. Settings that only other parts take have no effect.
"""

from dataclasses import fields
from enum import Enum, auto
from functools import cache
from pkgutil import resolve_name


class Unnamed(Enum):
    """Special keys in the registries of learners and populations, for those chosen implicitly.

    A spec usually picks a learner or population by name. These keys stand for the default one, the
    one for a user's own code or table, and the learner for `ridge: loo` (tuning by leave-one-out).
    """

    BY_DEFAULT = auto()
    BY_OWN_INPUT = auto()  # it gives code as `member`, or a table as `data`
    BY_LEAVE_ONE_OUT = auto()  # it gives `ridge: loo`


Registry = dict[str | Unnamed, str]

# By the setting `member`.
LEARNERS: Registry = {
    Unnamed.BY_DEFAULT: "bagrisk.learners.convex.learner:Convex",
    Unnamed.BY_OWN_INPUT: "bagrisk.learners.user:UserLearner",
    Unnamed.BY_LEAVE_ONE_OUT: "bagrisk.learners.tuned_ridge:TunedRidge",
}
# By the setting `data`.
POPULATIONS: Registry = {
    Unnamed.BY_DEFAULT: "bagrisk.populations.linear_model:LinearModel",
    Unnamed.BY_OWN_INPUT: "bagrisk.populations.table:Table",
}


def names_in(registry: Registry) -> list[str]:
    return [key for key in registry if isinstance(key, str)]


def chosen_part(registry: Registry, value: object) -> type:
    """Return the class in `registry` that a value of the setting `member` or `data` chooses.

    None gives the default. A value that is no key of the registry is the user's own code or data.
    """
    if value is None:
        value = Unnamed.BY_DEFAULT
    is_key = isinstance(value, str | Unnamed) and value in registry
    return _imported(registry[value if is_key else Unnamed.BY_OWN_INPUT])  # type: ignore[index]


@cache
def field_names(part: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(part))


_imported = cache(resolve_name)
