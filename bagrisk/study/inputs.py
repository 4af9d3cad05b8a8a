"""Building tables, covariances, signals and profiles from their settings and their files."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from bagrisk.core.arrays import Array, Frozen
from bagrisk.core.errors import InputError, SettingError
from bagrisk.core.user_code import UserCode
from bagrisk.execution import machine
from bagrisk.populations.covariances import (
    IDENTITY,
    Autoregressive,
    Blocks,
    Covariance,
    Explicit,
    PowerLaw,
    Spiked,
)
from bagrisk.populations.kernels import Kernel, UserKernel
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
from bagrisk.populations.table import TableData
from bagrisk.spec.tables import PREPARING
from bagrisk.spec.values import Fields
from bagrisk.study.real_tables import RawTable, opened, options_of, prepared, read_table
from bagrisk.tables.in_memory import InMemoryTable
from bagrisk.tables.named_table import NamedTable
from bagrisk.tables.number_files import read_numbers
from bagrisk.tables.trials import LINEAR, LINEAR_AND_KERNEL

MNIST = Path(str(files("bagrisk.data") / "mnist_class_variances.csv"))
CHECKED_ROWS = 200  # on which a user's kernel is checked
DECIMAL_COMMAS = "if its commas mark decimals, write points, or put a name on the first line"


class Inputs:
    """A study's store of tables, covariances, signals and profiles, so that each file is read once.

    Groups of related rows leak more between training and testing under a flexible learner, such as
    a kernel. So with `has_flexible_learner`, a table's groups are looked for with a kernel too.
    """

    def __init__(self, *, has_flexible_learner: bool = False) -> None:
        self._trials = LINEAR_AND_KERNEL if has_flexible_learner else LINEAR
        self._built: dict[tuple[str, Any], Any] = {}
        self.parts: dict[Any, dict[Any, Any]] = defaultdict(dict)  # of scenarios, for `scenario_of`

    @cached_property
    def memory_bytes(self) -> float:
        return machine.memory_bytes()

    def get(self, setting: str, value: Any) -> Any:
        """Return the covariance, signal or profile that `value` describes for the named setting."""
        if value is None and setting.startswith("test_"):
            return None
        builders = {"covariance": _covariance, "signal": _signal}
        build = builders.get(setting.removeprefix("test_"), _profile)
        return self._once(setting, value, lambda: build(value))

    def raw_table(self, data: Any, test_data: Fields | None) -> RawTable:
        """Return the table that the settings `data` and `test_data` name, as it was read."""
        options = options_of(data)
        reading = tuple(pair for pair in options.items() if pair[0] not in PREPARING)
        read = partial(read_table, options, test_data, self._trials)
        return self._once("data", (reading, test_data), read)

    def table(self, data: Any, test_data: Fields | None, seed: int) -> TableData:
        """Return the table that `data` names, ready to fit. `seed` picks any subset of its rows."""
        raw, options = self.raw_table(data, test_data), options_of(data)
        seed = seed if "rows" in options else 0
        return self._once("data", (data, test_data, seed), lambda: prepared(raw, options, seed))

    def columns(self, file: Path | InMemoryTable, names: tuple[str, ...]) -> Array:
        """Return the named columns of a table file as an array, without incomplete rows."""

        def read() -> Frozen:
            with opened(file) as path:
                table = NamedTable(path, names)
                values = table.numbers(
                    list(map(table.column, names)), (), "give a number, or leave it empty"
                )
                if np.isnan(values).any(axis=1).all():
                    raise InputError(f"{path}: no row has both {' and '.join(names)}")
            return Frozen(values[~np.isnan(values).any(axis=1)])

        return self._once("points", (file, names), read).array

    def user_kernel(self, code: UserCode, data: TableData) -> Kernel:
        """Return a user's function as a kernel, after checking it on the table's first rows."""
        kernel = UserKernel(code)
        self._once("kernel", (code, data), lambda: kernel.check(data.x.array[:CHECKED_ROWS]))
        return kernel

    def _once(self, setting: str, key: Hashable, build: Callable[[], Any]) -> Any:
        """Return the result of `build`, cached under `key`. Input errors name `setting`."""
        if (setting, key) not in self._built:
            try:
                self._built[setting, key] = build()
            except SettingError as error:
                raise SettingError(setting, error.problem) from None
            except InputError as error:
                raise SettingError(setting, str(error)) from None
        return self._built[setting, key]

    def digests(self) -> list[str]:
        """Return the sorted hashes of the contents of every array that the study has read."""
        return sorted({*re.findall(r"Frozen\(.*?:(\w+)\)", repr(self._built))})


def normalised(shares: tuple[float, ...]) -> tuple[float, ...]:
    """Return a user's proportions, such as the shares of a spectrum, rescaled to add up to 1.

    As typed, with only a few digits, their sum may be slightly off.
    """
    total = math.fsum(shares)
    return tuple(share / total for share in shares)


def _covariance(value: Any) -> Covariance:
    match value:
        case {"eigenvalues": values}:
            return Blocks(values, normalised(value.get("shares", (1.0,) * len(values))))
        case {"spikes": spikes}:
            return Spiked(spikes, value.get("relative", False))
        case {"ar1": correlation}:
            return Autoregressive(correlation)
        case {"power_law": exponent}:
            return PowerLaw(exponent, normalize=value.get("normalize", True))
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
