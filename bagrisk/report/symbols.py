"""How settings and metrics are written in figures."""

import math

from bagrisk.charts.chart import Naming
from bagrisk.metrics import METRICS, SECONDS
from bagrisk.spec.settings import KEYS, VARIABLES

DECLARED = KEYS | VARIABLES
AXES = (
    {name: setting.axis for name, setting in VARIABLES.items() if setting.axis}
    | {name: metric.label for name, metric in METRICS.items()}
    | {SECONDS: "seconds per fit"}
)
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def axis_label(name: str) -> str:
    """In Matplotlib's mathematical text."""
    return AXES.get(name, name)


def metric_words(name: str) -> str:
    """In plain text."""
    plain = {"rescaled_train_error": "training error / (1 − θ)²"}
    return plain.get(name) or axis_label(name).partition(" $")[0]


def phrase(naming: Naming) -> str:
    """Settings in plain text, such as "bernoulli, θ = 0.6, B = ∞"."""
    return ", ".join(_setting(name, text) for name, text in naming)


def tick_text(value: float | str, *, as_power: bool = False) -> str:
    if isinstance(value, str):
        return "∞" if value == "inf" else value
    if value == 0 or (1e-3 <= abs(value) < 1e5 and not as_power):
        return f"{value:.10g}".replace("-", "−")
    exponent = math.floor(math.log10(abs(value)) + 1e-9)
    factor = f"{value / 10**exponent:.8g}×".replace("-", "−")
    return ("" if factor == "1×" else factor) + "10" + str(exponent).translate(SUPERSCRIPTS)


def _setting(name: str, text: str) -> str:
    setting = DECLARED[name]
    if (name, text) == ("sampling", "none"):
        return "all rows"
    if setting.phrase:
        return setting.phrase.format(text)
    return f"{setting.symbol or name} = {tick_text(text)}"
