"""Limiting and simulated risk of sketched and bagged estimators in high dimensions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bagrisk.commands.api import compare, plot, replicates, simulate, theory
    from bagrisk.commands.forecast_api import forecast
    from bagrisk.core.errors import InputError, Note, RunError
    from bagrisk.ensembles.samplings import RatioSampling, Sampling
    from bagrisk.ensembles.weight_laws import weight_law
    from bagrisk.fit.regressors import BaggedRidge as BaggedRidge
    from bagrisk.fit.regressors import BaggedRidgeCV as BaggedRidgeCV

__version__ = "0.3.0"
__all__ = [
    "InputError",
    "Note",
    "RatioSampling",
    "RunError",
    "Sampling",
    "compare",
    "forecast",
    "plot",
    "replicates",
    "simulate",
    "theory",
    "weight_law",
]

_MODULES = {
    "commands.api": ("compare", "plot", "replicates", "simulate", "theory"),
    "commands.forecast_api": ("forecast",),
    "core.errors": ("InputError", "Note", "RunError"),
    "ensembles.samplings": ("RatioSampling", "Sampling"),
    "ensembles.weight_laws": ("weight_law",),
    "fit.regressors": ("BaggedRidge", "BaggedRidgeCV"),
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` and the workers start quickly."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"bagrisk.{module}"), name)
    raise AttributeError(f"module 'bagrisk' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
