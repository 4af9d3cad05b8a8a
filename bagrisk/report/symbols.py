"""How settings and metrics are written in figures."""

import math

from bagrisk.chart import Naming

SYMBOLS = {
    "gamma": "γ",
    "sigma": "σ",
    "theta": "θ",
    "bags": "B",
    "ridge": "λ",
    "delta": "δ",
    "width": "m/n",
    "covariance.ar1": "ρ",
    "covariance.power_law": "a",
    "signal.top": "k",
}
# A value of these says what it is.
SELF_EVIDENT = {
    "label": "{}",
    "reps": "{} replicates",
    "features": "{} features",
    "entries": "{} entries",
}
AXES = {
    "n": "rows $n$",
    "gamma": r"aspect ratio $\gamma = d/n$",
    "r": "signal length $r$",
    "sigma": r"noise level $\sigma$",
    "theta": r"sampling ratio $\theta$",
    "bags": "ensemble size $B$",
    "ridge": r"penalty $\lambda$",
    "delta": r"adversary's radius $\delta$",
    "width": "features per row $m/n$",
    "covariance.ar1": r"correlation $\rho$",
    "covariance.power_law": "spectral decay $a$",
    "signal.top": "leading directions $k$",
    "test_error": "test error",
    "train_error": "training error",
    "norm2": r"squared norm $\Vert\hat\beta\Vert^2$",
    "adversarial_risk": "adversarial risk",
    "ridge_distance2": r"distance to ridge $\Vert\hat\beta - \hat\beta_\lambda\Vert^2$",
    "rescaled_train_error": r"training error $/\,(1-\theta)^2$",
    "ridge_equivalent": r"equivalent penalty $\lambda$",
    "seconds": "seconds per fit",
}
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
    if name in SELF_EVIDENT:
        return SELF_EVIDENT[name].format(text)
    if name == "sampling":
        return "all rows" if text == "none" else text
    return f"{SYMBOLS.get(name, name)} = {tick_text(text)}"
