"""Limiting and simulated risk of sketched and bagged estimators in high dimensions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bagrisk.commands.api import compare, plot, replicates, simulate, theory
    from bagrisk.core.errors import InputError, Note, RunError
    from bagrisk.ensembles.samplings import RatioSampling, Sampling
    from bagrisk.ensembles.weight_laws import weight_law
    from bagrisk.fit.regressors import BaggedRidge as BaggedRidge
    from bagrisk.fit.regressors import BaggedRidgeCV as BaggedRidgeCV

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
    "BaggedRidge": "fit.regressors",
    "BaggedRidgeCV": "fit.regressors",
    "InputError": "core.errors",
    "Note": "core.errors",
    "RatioSampling": "ensembles.samplings",
    "RunError": "core.errors",
    "Sampling": "ensembles.samplings",
    "weight_law": "ensembles.weight_laws",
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
