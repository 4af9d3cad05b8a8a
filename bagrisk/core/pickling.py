"""Pickling a user's code so that workers need none of their files, and hashing that code."""

import dis
import functools
import hashlib
import io
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

LIBRARY_FOLDERS = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1])
CACHED_FUNCTION = type(functools.cache(len))
LOADS_CODE = frozenset(["import_module", "__import__", "exec"])
Files = dict[tuple[str, int], str]  # by a function's name and first line


class Script(ModuleType):
    """A module that was run from its source text, such as a plugin.

    No worker can import such a module, so its contents are pickled by value.
    """


@dataclass(frozen=True)
class Pickled:
    """A pickle of an object with everything that it refers to, except installed libraries.

    Attributes
    ----------
    content : the pickled bytes.
    digest : a hash of the object, which is the same in every process.
    files : the source file of each function, by its name and first line.
    left_out : the name of some code of the user's that the object uses but the pickle lacks, such
        as a module imported inside a function; or "". The digest cannot show a change in it.
    """

    content: bytes
    digest: str
    files: Files
    left_out: str


def pickled(thing: object) -> Pickled:
    """Return a pickle of `thing` that includes the user's own modules, with its hash."""
    with _own_modules_by_value():
        _Pickler(content := io.BytesIO()).dump(thing)
        (inspector := _Inspector(canonical := io.BytesIO())).dump(thing)
    digest = hashlib.sha256(canonical.getbuffer()).hexdigest()
    return Pickled(content.getvalue(), digest, inspector.files, min(inspector.left_out, default=""))


@functools.cache  # every loaded module is asked about, for each object that is pickled
def is_own(file: str) -> bool:
    """Return whether a source file is the user's, and not part of Python, bagrisk or a library."""
    path = Path(file)
    is_in_site = {"site-packages", "dist-packages"} & set(path.parts)
    is_library = any(path.is_relative_to(folder) for folder in LIBRARY_FOLDERS)
    if is_in_site or is_library or file.startswith("<frozen"):
        return False
    return not any(map(_was_installed, [*reversed(path.parents), path]))


@functools.cache
def _was_installed(path: Path) -> bool:
    """Return whether an installer's RECORD file, beside the package or module `path`, lists it.

    This recognises libraries outside site-packages, as after `pip install --target`.
    """
    records = (each.read_text("RECORD") or "" for each in distributions(path=[str(path.parent)]))
    listed = (line for record in records for line in record.splitlines())
    return any(line.startswith((f"{path.name}/", f"{path.name},")) for line in listed)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        # Python pickles a cached function by its name alone, and a cached property not at all.
        if isinstance(thing, CACHED_FUNCTION) and is_own(_file_of_function(thing.__wrapped__)):
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        if isinstance(thing, functools.cached_property):
            return functools.cached_property, (thing.func,), {"attrname": thing.attrname}
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented:
            # cloudpickle tags a class at random, and by that tag a copy would overwrite it.
            build, arguments, *rest = reduced
            return build, tuple(None if _is_tag(value) else value for value in arguments), *rest
        return reduced


class _Inspector(_Pickler):
    """A pickler whose bytes are the same in every process, so that they can be hashed.

    It also collects each function's source file in `files`, and in `left_out` the names of the
    user's code that the pickle cannot contain.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.files: Files = {}  # cloudpickle itself may leave them out
        self.left_out: set[str] = set()

    def persistent_id(self, thing: Any) -> object:
        if type(thing) in (set, frozenset):  # their order follows the process's random hashes
            return type(thing).__name__, *sorted(thing, key=repr)
        if isinstance(thing, CodeType):
            self.files[thing.co_qualname, thing.co_firstlineno] = thing.co_filename
            self.left_out |= {
                *filter(_may_be_own, _imports(thing)),
                *LOADS_CODE & {*thing.co_names},
            }
        elif isinstance(thing, ModuleType):
            self._meet(thing.__name__)
        elif callable(thing):
            self._meet(str(getattr(thing, "__module__", "")))
        return None

    def _meet(self, name: str) -> None:
        """Add the module `name` to `left_out` if a pickle omits code that may be the user's.

        A pickle normally copies the user's own modules. One with no Python file, such as a bare
        folder, is pickled only by name, so the pickle's hash cannot show a change in it.
        """
        is_by_value = name == "__main__" or name in cloudpickle.list_registry_pickle_by_value()
        if name in sys.modules and not is_by_value and _may_be_own(name):
            self.left_out.add(name)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)


def _file_of_function(function: object) -> str:
    return getattr(getattr(function, "__code__", None), "co_filename", __file__)


def _is_tag(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch("[0-9a-f]{32}", value) is not None


def _imports(code: CodeType) -> list[str]:
    return [
        step.argval or "." for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"
    ]


def _may_be_own(module: str) -> bool:
    """Return whether the named module may be the user's own.

    The result is False only for a module known to be part of Python or of an installed library.
    """
    try:
        spec = find_spec(module.partition(".")[0])
    except (ImportError, ValueError):
        return True
    if spec is None:
        return True
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or []
    return any(is_own(str(place)) for place in places)


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """Return a context manager in which cloudpickle copies the user's own modules into a pickle.

    Otherwise their code would be pickled by name alone, and a worker could not import it.
    """
    with ExitStack() as registered:
        for name, module in list(sys.modules.items()):
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            is_theirs = file.endswith(".py") and is_own(file) and module.__name__ == name
            is_new = name not in cloudpickle.list_registry_pickle_by_value()
            is_theirs |= type(module) is Script
            if is_theirs and is_new and name.partition(".")[0] != "bagrisk":
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
