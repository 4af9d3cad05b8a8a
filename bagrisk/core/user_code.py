"""A user's own function, class or estimator: named, sent to workers, and blamed by its line."""

import hashlib
import inspect
import linecache
import reprlib
import traceback
from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property, partial
from types import CodeType
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

from bagrisk.core.arrays import Array, Frozen
from bagrisk.core.errors import InputError, UserCodeError
from bagrisk.core.pickling import Files, is_own, pickled


class UserCode:
    """A user's object, which prints by its contents, and travels with them.

    It equals only its own copies. The same object in a later call is other code, since a file that
    it reads may have changed. So no memo that is keyed on it outlives the call.

    Its `label` is its name in tables and figures, which tells it from others of the same name.
    Its `arguments` are the values that it has asked for by name.
    """

    def __init__(self, name: str, thing: Any) -> None:
        self.name, self.label, self.thing = name, name, thing
        self.arguments: dict[str, Any] = {}
        self._arguments_digest = ""
        self._origin = uuid4().hex
        self._files: Files = {}
        try:
            self._pickled = pickled(thing)
        except Exception as error:
            raise self.error(f"it cannot be sent to a worker ({error})") from error
        self._files = self._pickled.files

    @cached_property
    def thing(self) -> Any:
        """A copy loads it on first use, where a failure can be reported."""
        try:
            return cloudpickle.loads(self._pickled.content)
        except Exception as error:
            raise InputError(f"{self.name}: a worker could not load it ({error})") from error

    @property
    def left_out(self) -> str:
        """The name of some code that it uses, and in which an edit could not be seen; or none."""
        return self._pickled.left_out

    def fresh_copy(self) -> "UserCode":
        """One that shares no state with the user's own object."""
        return copy(self)

    def given(self, arguments: Mapping[str, Any]) -> "UserCode":
        """The same code, with those keywords added to each `run`."""
        if not arguments:
            return self
        bound = copy(self)
        bound.thing, bound.arguments = self.thing, self.arguments | dict(arguments)
        text = repr(_with_frozen_arrays(bound.arguments))
        bound._arguments_digest = hashlib.sha256(text.encode()).hexdigest()
        return bound

    @property
    def identity(self) -> str:
        """Text that is the same for equal code in any process, and new in each call."""
        return self._origin + self._arguments_digest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserCode) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def __repr__(self) -> str:
        return f"UserCode({self.name}, {self._pickled.digest}{self._arguments_digest})"

    def __str__(self) -> str:
        return self.label

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("thing", "parameters")
        }

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """A function's parameters. Anything else has none."""
        try:
            return dict(inspect.signature(self.thing).parameters)
        except (TypeError, ValueError):
            return {}

    @property
    def is_estimator(self) -> bool:
        return hasattr(self.thing, "fit") and not isinstance(self.thing, type)

    def takes(self, name: str) -> bool:
        """Whether it accepts that keyword; for an estimator, in `set_params`."""
        if self.is_estimator:
            return hasattr(self.thing, "get_params") and name in self.call(self.thing.get_params)
        kinds = [parameter.kind for parameter in self.parameters.values()]
        return name in self.parameters or inspect.Parameter.VAR_KEYWORD in kinds

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the function or the class itself."""
        return self.call(self.thing, *arguments, **self.arguments | keywords)

    def call(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Run some of the user's code, and turn an exception into a message with their line."""
        try:
            return function(*arguments, **keywords)
        except InputError:
            raise
        except Exception as error:
            raise blamed(error, self.name, self._definition(), self._files) from error

    def checked(self, result: Any, shape: tuple[int, ...], what: str) -> Array:
        """The result as finite real numbers of that shape, in which −1 stands for any size."""
        try:
            values = np.asarray(result)
        except ValueError:  # such as the tuple that `lstsq` returns
            values = np.asarray(None)
        if values.dtype.kind not in "biuf":
            raise self.error(f"it returned a {type(result).__name__}, and must return {what}")
        sizes = zip(shape, values.shape, strict=True)
        if values.ndim != len(shape) or any(wanted not in (-1, size) for wanted, size in sizes):
            raise self.error(f"it returned the shape {values.shape}, and must return {what}")
        if not np.isfinite(values).all():
            raise self.error(f"it returned NaN or infinity, and must return {what}")
        return values.astype(np.float64, copy=False)

    def error(self, problem: str) -> InputError:
        """For a result that cannot be used. It names the line where the code is defined."""
        return UserCodeError(f"{self._definition()}{self.name}: {problem}")

    def _definition(self) -> str:
        thing = getattr(self.thing, "func", self.thing)  # of a `functools.partial`
        methods = [getattr(thing, name, None) for name in ("draw", "fit", "__call__")]
        for function in (thing, *methods):
            code = getattr(function, "__code__", None)
            if code is not None and is_own(file := _file_of(code, self._files)):
                return f"{file}, line {code.co_firstlineno}, "
        return ""


def _with_frozen_arrays(value: object) -> object:
    """A plain array would print only some of its entries, and only some of their digits."""
    if isinstance(value, Mapping):
        return {name: _with_frozen_arrays(item) for name, item in value.items()}
    return Frozen(value) if isinstance(value, np.ndarray) else value


def _file_of(code: CodeType, files: Files) -> str:
    if not code.co_filename.startswith("<"):
        return code.co_filename
    return files.get((code.co_qualname, code.co_firstlineno), code.co_filename)


def blamed(
    error: Exception, name: str, otherwise: str = "", files: Files | None = None
) -> InputError:
    """The message for an exception, at the last line of the user's own that it passed through."""
    place, source = otherwise, ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if is_own(file := _file_of(frame.f_code, files or {})):
            linecache.checkcache(file)
            place, source = f"{file}, line {line}, ", linecache.getline(file, line).strip()
    return UserCodeError(f"{place}{name}: {type(error).__name__}: {error}\n    {source}".rstrip())


def is_code(value: object) -> bool:
    """Whether a Python value is a function, a class, an estimator or a sampling."""
    return callable(value) or hasattr(value, "fit") or hasattr(value, "draw")


def name_of(thing: object) -> str:
    """As it would be written in a call, such as `pcr(k=3)` for a `functools.partial`."""
    if isinstance(thing, partial):
        arguments = [*map(_brief, thing.args)]
        arguments += [f"{name}={_brief(value)}" for name, value in thing.keywords.items()]
        return f"{name_of(thing.func)}({', '.join(arguments)})"
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        return " ".join(repr(thing).split())
    return getattr(thing, "__name__", type(thing).__name__)


def _brief(value: Any) -> str:
    if is_code(value):
        return name_of(value)
    return reprlib.repr(value.tolist() if hasattr(value, "tolist") else value)


class Labels:
    """The code of one call. Different code of one name is labelled `name`, `name (2)` and so on."""

    def __init__(self) -> None:
        self._by_name: dict[str, dict[str, UserCode]] = {}

    def wrapped(self, thing: object) -> UserCode:
        """The thing as code. Things with the same name and contents give one and the same."""
        code = UserCode(name_of(thing), thing)
        namesakes = self._by_name.setdefault(code.name, {})
        if namesakes:
            code.label = f"{code.name} ({len(namesakes) + 1})"
        return namesakes.setdefault(repr(code), code)
