"""Covariances, signals and profiles, from their settings and the files that those name."""

import math
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from bagrisk.core.arrays import Frozen
from bagrisk.core.errors import InputError, SettingError
from bagrisk.populations.covariances import (
    IDENTITY,
    Autoregressive,
    Blocks,
    Covariance,
    Explicit,
    PowerLaw,
)
from bagrisk.populations.profiles import Profile
from bagrisk.populations.signals import (
    BlockSignal,
    GivenSignal,
    PowerLawSignal,
    RandomSignal,
    Signal,
    SparseSignal,
    TopSignal,
)
from bagrisk.spec.values import Fields
from bagrisk.tables.number_files import read_numbers

MNIST = Path(str(files("bagrisk.data") / "mnist_class_variances.csv"))
DECIMAL_COMMAS = "if its commas mark decimals, write points, or put a name on the first line"


class Inputs:
    """Builds each value once, so that a study reads each file once."""

    def __init__(self) -> None:
        self._built: dict[tuple[str, Any], Any] = {}

    def get(self, setting: str, value: Any) -> Any:
        if (setting, value) not in self._built:
            build = {"covariance": _covariance, "signal": _signal}.get(setting, _profile)
            try:
                self._built[setting, value] = build(value)
            except SettingError as error:
                raise SettingError(setting, error.problem) from None
            except InputError as error:
                raise SettingError(setting, str(error)) from None
        return self._built[setting, value]

    def digests(self) -> list[str]:
        """The digests of every array that has been read."""
        return sorted({*re.findall(r"Frozen\(.*?:(\w+)\)", repr(self._built))})


def normalised(shares: tuple[float, ...]) -> tuple[float, ...]:
    """Shares that were typed to a few digits, made to add up to 1."""
    total = math.fsum(shares)
    return tuple(share / total for share in shares)


def _covariance(value: Any) -> Covariance:
    match value:
        case {"eigenvalues": values}:
            return Blocks(values, normalised(value.get("shares", (1.0,) * len(values))))
        case {"ar1": correlation}:
            return Autoregressive(correlation)
        case {"power_law": exponent}:
            return PowerLaw(exponent)
        case {"file": path}:
            file = read_numbers(path, may_be_one_column=True)
            rows, columns = file.values.shape
            if 1 in (rows, columns):
                file.require(file.values >= 0, "is negative, and so no eigenvalue")
                return Explicit(Frozen(file.values.ravel()))
            if rows == columns:
                return Explicit.from_matrix(file.values)
            raise InputError(
                f"{path} has {rows} rows of {columns} numbers, and must be one column of "
                f"eigenvalues or a square matrix; {DECIMAL_COMMAS}"
            )
    return IDENTITY


def _signal(value: Any) -> Signal:
    match value:
        case {"energy": energy}:
            return BlockSignal(normalised(energy))
        case {"top": count}:
            return TopSignal(count)
        case {"sparse": share}:
            return SparseSignal(share)
        case {"power_law": exponent}:
            return PowerLawSignal(exponent)
        case {"file": path}:
            values = read_numbers(path, may_be_one_column=True).values
            if 1 not in values.shape:
                raise InputError(
                    f"{path} has {values.shape[1]} columns, and must have one; {DECIMAL_COMMAS}"
                )
            return GivenSignal(Frozen(values.ravel()))
    return RandomSignal()


def _profile(value: Any) -> Profile | None:
    if value is None:
        return None
    options = value if isinstance(value, Fields) else Fields(())
    file = read_numbers(options.get("file", MNIST))
    variances = file.values
    file.require(variances >= 0, "is negative, and so no variance")
    if not variances.any(axis=1).all():
        row = int(variances.any(axis=1).argmin())
        raise file.error("every variance of this class is 0; remove the class", row)
    if options.get("normalize", "file" not in options):
        variances = variances / variances.mean(axis=1, keepdims=True)
    shares = options.get("shares", (1.0,) * len(variances))
    if len(shares) != len(variances):
        raise InputError(f"there are {len(variances)} classes but {len(shares)} shares")
    return Profile(Frozen(variances), normalised(shares), options.get("tile", 1))
