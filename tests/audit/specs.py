"""Random specs: a usual problem, and three or four settings that are drawn from their kinds.

No setting is named here to be drawn. One that joins `SETTINGS`, or the options of a table, is drawn
by its kind, together with whatever its own rules of idleness ask for.
"""

import math
from dataclasses import dataclass

import numpy as np

from bagrisk.spec.kinds import SMALLEST, File, Form, Number, OneOf, Several, Switch, Vector
from bagrisk.spec.settings import KEYS, SETTINGS
from bagrisk.spec.tables import PREPARING
from bagrisk.spec.values import Fields
from tests.audit.tables import draw_tables

NOT_DRAWN = {
    "data": "a third of the ordinary problems are tables",
    "formula": "it stands in place of the theory that is audited",
    "params": "they mean nothing without the code that takes them",
    "reps": "the checks choose them",
}
DRAWN = {name: SETTINGS[name].kind for name in SETTINGS if name not in NOT_DRAWN}
DRAWN |= {"metrics": KEYS["metrics"].kind} | {name: kind for name, (kind, _) in PREPARING.items()}
SHARE_OF_TABLES, SHARE_WITH_STRUCTURE = 0.35, 0.4
SCALINGS = [False, True, "table"]


def own_ridge(X, y, weights):
    weighted = X.T * weights
    scale = np.mean(X**2) * weights.sum() + 1e-300
    return np.linalg.solve(weighted @ X + 0.1 * scale * np.eye(X.shape[1]), weighted @ y)


def nearest_neighbour(X, y, weights):
    X, y = X[weights > 0], y[weights > 0]
    return lambda rows: y[((X**2).sum(axis=1) - 2 * rows @ X.T).argmin(axis=1)]


OWN_MEMBERS = [own_ridge, nearest_neighbour]


@dataclass
class Draw:
    """A `spec` for the Python functions, and the names of its `unusual` settings."""

    spec: dict
    unusual: list
    trouble: str = ""

    def __str__(self):
        return f"{self.trouble} {_short(self.spec)}".strip()


def _short(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_short(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_short, value)) + "]"
    if hasattr(value, "shape") and value.shape:
        return "x".join(map(str, value.shape))
    return f"{value:.4g}" if isinstance(value, float) else getattr(value, "__name__", str(value))


class Values:
    """Draws a value of any kind. If it is `moderate`, every number is near an ordinary one."""

    def __init__(self, seed, *, moderate=False):
        self.rng, self.moderate = np.random.default_rng(seed), moderate
        # All the vectors and files of one spec must fit each other.
        self.length, self.columns = int(self.rng.integers(2, 4)), round(8 * 15 ** self.rng.random())
        self.trouble, self.table, self.test_table = draw_tables(self.rng)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def of(self, kind, name):
        match kind:
            case Number():
                return self.number(kind, name)
            case Vector():
                values = np.array([self.number(kind.item, "") for _ in range(self.length)])
                if kind.adds_to_one:
                    values = np.clip(values, 1e-20, None) / np.clip(values, 1e-20, None).sum()
                return values.tolist()
            case Several():
                return self.of(kind.item, name)
            case Switch():
                return self.pick([False, True])
            case _ if name == "standardize":
                return self.pick(SCALINGS)
            case File():
                return self.file(name)
            case Form():
                optional = {k: v for k, v in kind.optional.items() if self.rng.random() < 0.3}
                fields = {**kind.required, **optional}
                return {k: self.of(v, name if k == "file" else k) for k, v in fields.items()}
            case OneOf() if name == "test_data":
                return self.test_table
            case OneOf():
                names = [each for each in kind.names() if each != default_of(name)]
                choice = self.pick([*names, *kind.forms] or OWN_MEMBERS)
                return self.of(choice, name) if isinstance(choice, Form) else choice
        raise NotImplementedError(f"the audit cannot draw {name}; teach Values.of its kind")

    def number(self, kind, name):
        """On a log scale: mostly within a few decades of an ordinary value, or else anywhere."""
        which, reach, place, side = self.rng.random(4)
        if kind.words and which < 0.45:
            words = [word for word in kind.words if word != "inf"]
            word = self.pick(words) if words and which < 0.38 else "inf"
            if word in kind.words and not (self.moderate and word == "inf"):
                return word
        low, high = max(kind.low, SMALLEST), kind.high
        decades = 1 if reach < 0.35 else 2.5 if reach < 0.7 else 7 if reach < 0.88 else math.inf
        if self.moderate:
            decades = 0.4
        elif reach > 0.97:
            return self.pick([kind.low, kind.high])
        usual = {"n": 100, "d": 50, "m": 50, "rows": 150, "test_n": 200, "test_rows": 25}.get(
            name, 1
        )
        usual = min(max(3 if kind.integer and usual == 1 else usual, low), high / 3)
        low, high = max(low, usual / 10**decades), min(high, usual * 10**decades)
        value = low * (high / low) ** place
        if kind.high <= 1 and side < 0.3:  # a share can be extreme at its upper end too
            value = max(kind.high - value, kind.low)
        if kind.low < 0 and side > 0.7:
            value = max(-value, kind.low)
        return round(value) if kind.integer else float(f"{value:.6g}")

    def file(self, name):
        spread = self.pick([0.3, 1, 3]) * (0.3 if self.moderate else 1)
        rows = np.exp(spread * self.rng.standard_normal((self.length, self.columns)))
        if name.endswith("profile"):
            return rows
        if name.endswith("signal"):
            return rows[0] * self.rng.choice([-1, 1], self.columns) / np.linalg.norm(rows[0])
        basis = np.linalg.qr(self.rng.standard_normal((self.columns, self.columns)))[0]
        return self.pick([rows[0], basis * rows[0] @ basis.T])


def draw(seed, *, moderate=False):
    """Return the spec of that seed. A `moderate` one has the same settings, at ordinary values."""
    values = Values(seed, moderate=moderate)
    spec = {
        "sampling": values.pick(["none", "bernoulli", "subsample"]),
        "bags": values.pick([1, 1, 4]),
        "ridge": values.pick([0, 0.01, 0.3, 0.3, "best"]),
    }
    is_table = values.rng.random() < SHARE_OF_TABLES
    if is_table:
        spec |= {"n": int(values.rng.integers(25, 100))}
        spec |= {"data": {"file": values.table, "target": "y", "groups": "none"}}
        spec = with_value(spec, "standardize", values.pick(SCALINGS))
        spec["test_data"] = values.pick([None, None, values.test_table])
    else:
        spec |= {"n": int(values.rng.integers(50, 110)), "d": values.columns}

    # Few people stay with independent columns, or with a linear fit to a table.
    if values.rng.random() < SHARE_WITH_STRUCTURE:
        structure = "kernel" if is_table else "covariance"
        spec[structure] = values.of(DRAWN[structure], structure)

    unusual, wanted = [], values.pick([3, 4])
    for name in values.rng.permutation(list(DRAWN)).tolist():
        if _is_idle(name, spec) and values.rng.random() < 0.6:
            continue  # or random features, which many settings need, would be in most specs
        trial = _enabled(spec, name, values, unusual)
        if trial and not any(_is_idle(other, trial) for other in unusual):
            spec, unusual = trial, [*unusual, name]
        if len(unusual) == wanted:
            break
    spec = {k: v for k, v in spec.items() if v is not None and not _is_idle(k, spec)}
    spec = {"sampling": default_of("sampling")} | spec
    return Draw(spec, unusual, values.trouble if is_table else "")


def default_of(name):
    return KEYS[name].default if name in KEYS else None


def with_value(spec, name, value):
    """Return the spec with that value for a setting, or for an option of its table."""
    if name in PREPARING:
        return spec | {"data": spec["data"] | {name: value}}
    return spec | {name: value}


def value_of(spec, name):
    return spec["data"][name] if name in PREPARING else spec[name]


def _enabled(spec, name, values, keep):
    """Return the spec with a value for `name` and for what it needs; or None if it stays idle."""
    if name in PREPARING and "data" not in spec:
        return None
    spec = with_value(spec, name, values.of(DRAWN[name], name))
    for _ in range(12):
        if not (rules := _idle_rules(name, spec)):
            return spec
        other = values.pick(rules[0].names)
        if other not in DRAWN or other in keep:
            continue
        # Either the other setting stands in the way, or this one needs it.
        removed = spec | {other: None}
        is_in_the_way = rules[0] not in _idle_rules(name, removed)
        changed = removed if is_in_the_way else spec | {other: values.of(DRAWN[other], other)}
        if rules[0] not in _idle_rules(name, changed) and not (
            changed[other] is not None and _is_idle(other, changed)
        ):
            spec = changed
    return None


def _idle_rules(name, spec):
    def as_read(key):
        value = KEYS[key].default if spec.get(key) is None else spec[key]
        if key == "member" and value:
            return type("Code", (), {"parameters": {}})
        return Fields(tuple(dict.fromkeys(value).items())) if isinstance(value, dict) else value

    rules = KEYS[name].idle if name in KEYS else ()
    return [rule for rule in rules if rule.holds({key: as_read(key) for key in rule.names})]


def _is_idle(name, spec):
    return bool(_idle_rules(name, spec))
