"""Wrapping a user's function, class or estimator, to name it, run it and report its errors."""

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
    """A wrapper of a user's function, class or estimator, which can be sent to a worker.

    Its `repr` has a hash of the code's contents, for the cache's key. A wrapper equals only its own
    copies. The same object wrapped in a later call counts as other code, since a file that it
    reads may have changed. So no result that is memoised on a wrapper outlives the call.

    Attributes
    ----------
    name : the name of the user's object.
    label : its name in tables and figures, which tells it from other code of the same name.
    arguments : the values that the code has asked for by name, which `run` passes as keywords.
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
        """The user's own object.

        A copy of the wrapper unpickles the object on first use, where a failure can be reported.
        """
        try:
            return cloudpickle.loads(self._pickled.content)
        except Exception as error:
            raise InputError(f"{self.name}: a worker could not load it ({error})") from error

    @property
    def left_out(self) -> str:
        """The name of a module or loader that the code uses but its hash does not cover; or "".

        An edit there would go unnoticed, so cached replicates of such code are not reused.
        """
        return self._pickled.left_out

    def fresh_copy(self) -> "UserCode":
        """Return a copy of this wrapper that shares no state with the user's function or estimator.

        The copy rebuilds its own instance of that object from a pickle.
        """
        return copy(self)

    def given(self, arguments: Mapping[str, Any]) -> "UserCode":
        """Return this code with `arguments` bound, so that each `run` passes them as keywords."""
        if not arguments:
            return self
        bound = copy(self)
        bound.thing, bound.arguments = self.thing, self.arguments | dict(arguments)
        text = repr(_with_frozen_arrays(bound.arguments))
        bound._arguments_digest = hashlib.sha256(text.encode()).hexdigest()
        return bound

    @property
    def identity(self) -> str:
        """The text by which two wrappers of a user's code are compared and hashed.

        Copies of one wrapper with equal bound arguments have the same text, in any process.
        Wrapping the same function a second time gives a different text.
        """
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
        """The parameters in the signature of the user's object, by name; empty if it has none."""
        try:
            return dict(inspect.signature(self.thing).parameters)
        except (TypeError, ValueError):
            return {}

    @property
    def is_estimator(self) -> bool:
        return hasattr(self.thing, "fit") and not isinstance(self.thing, type)

    def takes(self, name: str) -> bool:
        """Return whether the code accepts the keyword `name`; for an estimator, in `set_params`."""
        if self.is_estimator:
            return hasattr(self.thing, "get_params") and name in self.call(self.thing.get_params)
        kinds = [parameter.kind for parameter in self.parameters.values()]
        return name in self.parameters or inspect.Parameter.VAR_KEYWORD in kinds

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the user's function or class with these arguments and with the bound `arguments`."""
        return self.call(self.thing, *arguments, **self.arguments | keywords)

    def call(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Call `function`, a piece of the user's code, and return its result.

        An exception becomes a `UserCodeError` that names the line in the user's file.
        """
        try:
            return function(*arguments, **keywords)
        except InputError:
            raise
        except Exception as error:
            raise blamed(error, self.name, self._definition(), self._files) from error

    def checked(self, result: Any, shape: tuple[int, ...], what: str) -> Array:
        """Return a result of the user's code as a float array, after checking it.

        It must be finite real numbers of the given `shape`, in which −1 stands for any size.
        Otherwise raise an error that says that the code must return `what`.
        """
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
        """Return an error that reports `problem`, with the code's name, file and line."""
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
    """Return `value` with each array in it made `Frozen`, so that its `repr` reflects every entry.

    A plain array would print only some of its entries, and only some of their digits.
    """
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
    """Return a `UserCodeError` for an exception that was raised by the user's code called `name`.

    The message quotes the traceback's last line in a file of the user's. If there is no such line,
    the text `otherwise` gives the place.
    """
    place, source = otherwise, ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if is_own(file := _file_of(frame.f_code, files or {})):
            linecache.checkcache(file)
            place, source = f"{file}, line {line}, ", linecache.getline(file, line).strip()
    return UserCodeError(f"{place}{name}: {type(error).__name__}: {error}\n    {source}".rstrip())


def is_code(value: object) -> bool:
    """Return whether a value is a user's code: it is callable, or has a method `fit` or `draw`."""
    return callable(value) or hasattr(value, "fit") or hasattr(value, "draw")


def name_of(thing: object) -> str:
    """Return a display name for a user's function, class or estimator.

    Bound arguments are shown as in a call, such as `pcr(k=3)` for a `functools.partial`.
    """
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
    """A register that gives a distinct label to each piece of a user's code in one call of bagrisk.

    Different objects of the same name are labelled `name`, `name (2)` and so on.
    """

    def __init__(self) -> None:
        self._by_name: dict[str, dict[str, UserCode]] = {}

    def wrapped(self, thing: object) -> UserCode:
        """Return a user's object as a labelled `UserCode`.

        Objects with the same name and contents get the very same wrapper.
        """
        code = UserCode(name_of(thing), thing)
        namesakes = self._by_name.setdefault(code.name, {})
        if namesakes:
            code.label = f"{code.name} ({len(namesakes) + 1})"
        return namesakes.setdefault(repr(code), code)
