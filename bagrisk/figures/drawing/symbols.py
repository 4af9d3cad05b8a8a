"""How settings and metrics are written in figures."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

from bagrisk.figures.content.chart import Naming
from bagrisk.figures.drawing.texts import joined
from bagrisk.metrics import METRICS, SECONDS, SHARE_OF_MEMBERS, traits_of
from bagrisk.spec.kinds import OneOf
from bagrisk.spec.own import PARAM
from bagrisk.spec.settings import RESOLVED, VARIABLES, declared
from bagrisk.spec.values import Fields, Math, WithPoint

AXES = (
    {name: setting.axis for name, setting in VARIABLES.items() if setting.axis}
    | {used: VARIABLES[name].axis or name for used, name in RESOLVED.items()}
    | {name: metric.label for name, metric in METRICS.items()}
    | {SECONDS: "seconds per fit", SHARE_OF_MEMBERS: "variance over the members / B"}
)
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
IDIOMS = {
    ("sampling", "none"): "all rows",
    ("sampling", "bernoulli"): "Bernoulli",
    ("sampling", "gaussian"): "Gaussian sketch",
    ("sampling", "orthogonal"): "orthogonal sketch",
    ("loss", "huber"): "Huber loss",
    ("equivalent", "rows"): "row by row",
    ("equivalent", "gaussian"): "Gaussian equivalent",
}
SWITCHES = {
    **{(key, True): f"{key}d" for key in ("rotate", "normalize", "standardize", "transpose")},
    **{(key, False): "" for key in ("rotate", "transpose", "row_names", "relative")},
    ("relative", True): "times d",
    **{(key, False): f"not {key}d" for key in ("normalize", "standardize")},
    **{(key, True): "" for key in ("intercept", "row_names")},
    ("intercept", False): "no intercept",
}
USUAL_DIGITS, LONGEST_LIST = 4, 4


def axis_label(name: str) -> str:
    label = AXES.get(name) or name.removeprefix(PARAM)
    return Math(label) if "$" in label else label


def metric_words(name: str) -> str:
    """Return the name of a metric in plain text, without its formula."""
    return traits_of(name).words or axis_label(name).partition(" $")[0]


def phrase(naming: Naming, digits: int = USUAL_DIGITS) -> str:
    """Return settings as a reader would write them, such as "Bernoulli, θ = 0.6, B = ∞"."""
    return joined(_setting(name, value, digits) for name, value in naming)


def digits_needed(namings: Collection[Naming]) -> int:
    """Return the fewest significant digits, from 4 up, that keep distinct settings' texts apart."""
    distinct = len({phrase(naming, 12) for naming in namings})
    for digits in range(USUAL_DIGITS, 12):
        if len({phrase(naming, digits) for naming in namings}) == distinct:
            return digits
    return 12


def tick_words(name: str, value: Any) -> str:
    """Return the text of a value of the setting `name`, for a tick on an axis that names it."""
    if value is None:
        return "none"
    if isinstance(value, Fields):
        return _mapping(name, value, USUAL_DIGITS)
    return _value(value, USUAL_DIGITS)


def tick_text(value: float, *, as_power: bool = False) -> str:
    """Return a number as a tick's text: plain, or with a power of ten if extreme or `as_power`."""
    if value == math.inf:
        return "∞"
    if value == 0 or (1e-3 <= abs(value) < 1e5 and not as_power):
        return f"{value:.10g}".replace("-", "−")
    exponent = math.floor(math.log10(abs(value)) + 1e-9)
    factor = f"{value / 10**exponent:.8g}×".replace("-", "−")
    return ("" if factor == "1×" else factor) + "10" + str(exponent).translate(SUPERSCRIPTS)


def rounded_text(value: float, digits: int) -> str:
    """Return a number as a tick's text, rounded to `digits` significant digits."""
    return tick_text(float(f"{value:.{digits}g}"))


def _setting(name: str, value: Any, digits: int) -> str:
    setting = declared(name)
    if name == "label":
        return value
    if value is None:
        return f"no {name}"
    if isinstance(value, Fields):
        return _mapping(name, value, digits)
    if value == "best":
        return f"best {setting.symbol or name}"
    if name == "minimize":
        value = metric_words(value)
    template = setting.phrase or f"{setting.symbol or name} = {{}}"
    return IDIOMS.get((name, value)) or template.format(_value(value, digits))


def _mapping(name: str, fields: Fields, digits: int) -> str:
    kind = declared(name).kind
    if not isinstance(kind, OneOf):  # a user's own parameters
        return ", ".join(f"{key} = {_value(value, digits)}" for key, value in fields.items())
    form = next(form for form in kind.forms if form.required.keys() <= fields.keys())
    texts = {key: _value(value, digits) for key, value in fields.items()}
    options = [
        SWITCHES.get((key, fields[key]), f"{key} {texts[key]}")
        for key in form.optional
        if key in fields
    ]
    words = form.words.format(setting=name.replace("_", " "), **texts)
    if name == "test_covariance" and "file" not in fields:
        words = f"tested on {words}"
    return f"{words} ({', '.join(filter(None, options))})" if any(options) else words


def _value(value: Any, digits: int) -> str:
    if isinstance(value, WithPoint):
        return str(value)
    if isinstance(value, float):
        return rounded_text(value, digits)
    if isinstance(value, tuple):
        texts = [_value(item, digits) for item in value]
        if len(texts) > LONGEST_LIST and digits < 12:
            return f"{texts[0]}, {texts[1]}, …, {texts[-1]}"
        return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))
    return value.name if isinstance(value, Path) and digits < 12 else str(value)
