"""Limiting and simulated risk of sketched and bagged estimators in high dimensions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bagrisk.applied.regressors import BaggedRidge as BaggedRidge
    from bagrisk.applied.regressors import BaggedRidgeCV as BaggedRidgeCV
    from bagrisk.commands.api import compare, plot, replicates, simulate, theory
    from bagrisk.errors import InputError, Note, RunError
    from bagrisk.model.samplings import RatioSampling, Sampling
    from bagrisk.model.weight_laws import weight_law

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Note",
    "RatioSampling",
    "RunError",
    "Sampling",
    "compare",
    "plot",
    "replicates",
    "simulate",
    "theory",
    "weight_law",
]

_HOMES = {
    "BaggedRidge": "applied.regressors",
    "BaggedRidgeCV": "applied.regressors",
    "InputError": "errors",
    "Note": "errors",
    "RatioSampling": "model.samplings",
    "RunError": "errors",
    "Sampling": "model.samplings",
    "weight_law": "model.weight_laws",
    "compare": "commands.api",
    "plot": "commands.api",
    "replicates": "commands.api",
    "simulate": "commands.api",
    "theory": "commands.api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` and the workers start quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'bagrisk' has no attribute {name!r}")
    return getattr(import_module(f"bagrisk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
