"""A user's own function, class or estimator: named, sent to workers, and blamed by its line."""

import hashlib
import inspect
import io
import linecache
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from bagrisk.errors import InputError

# cloudpickle gives each class a random name, which is no part of the code.
CLASS_TAG = re.compile(rb"\x8c [0-9a-f]{32}")
LIBRARY_FOLDERS = (Path(sysconfig.get_path("stdlib")), Path(__file__).parent)
Files = dict[tuple[str, int], str]  # by a function's name and first line


class UserCode:
    """It compares and prints by its contents, so that edited code never reuses a cached value.

    The contents are the object with all that it refers to, short of installed libraries. They
    travel with it, so a worker needs none of the user's files. `context` is any further source that
    it may import as it runs.
    """

    def __init__(self, name: str, thing: Any, context: bytes = b"") -> None:
        self.name, self.thing = name, thing
        self._files: Files = {}
        try:
            with _own_modules_by_value():
                pickler = _Pickler(content := io.BytesIO())
                pickler.dump(thing)
        except Exception as error:
            raise self.error(f"it cannot be sent to a worker ({error})") from error
        self._pickled, self._files = content.getvalue(), pickler.files
        self._digest = hashlib.sha256(CLASS_TAG.sub(b"", self._pickled) + context).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserCode) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        return f"UserCode({self.name}, {self._digest})"

    def __str__(self) -> str:
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "_pickled", "_digest", "_files")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, thing=cloudpickle.loads(state["_pickled"]))

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """Those of a function. Anything else has none."""
        try:
            return dict(inspect.signature(self.thing).parameters)
        except (TypeError, ValueError):
            return {}

    def call(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Run some of the user's code, and turn an exception into a message with their line."""
        try:
            return function(*arguments, **keywords)
        except InputError:
            raise
        except Exception as error:
            raise blamed(error, self.name, self._definition(), self._files) from error

    def error(self, problem: str) -> InputError:
        """For a result that cannot be used. It names the line where the code is defined."""
        return InputError(f"{self._definition()}{self.name}: {problem}")

    def _definition(self) -> str:
        thing = getattr(self.thing, "func", self.thing)  # of a `functools.partial`
        methods = [getattr(thing, name, None) for name in ("draw", "fit", "__call__")]
        for function in (thing, *methods):
            code = getattr(function, "__code__", None)
            if code is not None and _is_own(file := _file_of(code, self._files)):
                return f"{file}, line {code.co_firstlineno}, "
        return ""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """It notes each function's file, which cloudpickle itself may leave out."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.files: Files = {}

    def persistent_id(self, thing: object) -> None:
        if isinstance(thing, CodeType):
            self.files[thing.co_qualname, thing.co_firstlineno] = thing.co_filename


def _file_of(code: CodeType, files: Files) -> str:
    is_lost = code.co_filename.startswith("<")
    return (
        files.get((code.co_qualname, code.co_firstlineno), code.co_filename)
        if is_lost
        else code.co_filename
    )


def blamed(
    error: Exception, name: str, otherwise: str = "", files: Files | None = None
) -> InputError:
    """The message for an exception, at the last line of the user's own that it passed through."""
    place, source = otherwise, ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if _is_own(file := _file_of(frame.f_code, files or {})):
            linecache.checkcache(file)
            place, source = f"{file}, line {line}, ", linecache.getline(file, line).strip()
    return InputError(f"{place}{name}: {type(error).__name__}: {error}\n    {source}".rstrip())


def is_code(value: object) -> bool:
    """Whether a Python value is a function, a class, an estimator or a sampling."""
    return callable(value) or hasattr(value, "fit") or hasattr(value, "draw")


def name_of(thing: object) -> str:
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        return " ".join(repr(thing).split())
    return getattr(getattr(thing, "func", thing), "__name__", type(thing).__name__)


def _is_own(file: str) -> bool:
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    is_library = any(Path(file).is_relative_to(folder) for folder in LIBRARY_FOLDERS)
    return not (is_installed or is_library or file.startswith("<frozen"))


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """Otherwise code from a module of the user's would be pickled as just its name."""
    with ExitStack() as registered:
        for name, module in list(sys.modules.items()):
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            is_own = file.endswith(".py") and _is_own(file) and module.__name__ == name
            is_new = name not in cloudpickle.list_registry_pickle_by_value()
            if is_own and is_new and name.partition(".")[0] != "bagrisk":
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
