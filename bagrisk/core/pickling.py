"""A user's code as bytes that need none of their files, and a digest of those bytes."""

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
    """A module that was run from its text. No worker can import it, so it travels by value."""


@dataclass(frozen=True)
class Pickled:
    """An object with all that it refers to, short of installed libraries.

    `left_out` names code of the user's own that it uses but does not contain, such as a module
    that a function imports as it runs. The `digest` cannot show a change in that.
    """

    content: bytes
    digest: str
    files: Files
    left_out: str


def pickled(thing: object) -> Pickled:
    with _own_modules_by_value():
        _Pickler(content := io.BytesIO()).dump(thing)
        (inspector := _Inspector(canonical := io.BytesIO())).dump(thing)
    digest = hashlib.sha256(canonical.getbuffer()).hexdigest()
    return Pickled(content.getvalue(), digest, inspector.files, min(inspector.left_out, default=""))


@functools.cache  # every loaded module is asked about, for each object that is pickled
def is_own(file: str) -> bool:
    """Whether a file is the user's, and not part of Python or of an installed library."""
    path = Path(file)
    is_in_site = {"site-packages", "dist-packages"} & set(path.parts)
    is_library = any(path.is_relative_to(folder) for folder in LIBRARY_FOLDERS)
    if is_in_site or is_library or file.startswith("<frozen"):
        return False
    return not any(map(_was_installed, [*reversed(path.parents), path]))


@functools.cache
def _was_installed(path: Path) -> bool:
    """Whether an installer's record beside a package or module lists it, as after `--target`."""
    records = (each.read_text("RECORD") or "" for each in distributions(path=[str(path.parent)]))
    listed = (line for record in records for line in record.splitlines())
    return any(line.startswith((f"{path.name}/", f"{path.name},")) for line in listed)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        # The standard library pickles the first by its name alone, and the second not at all.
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
    """A pickler for digests: its bytes are the same in every process. It notes what it meets."""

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
        """A module with no Python file, such as a bare folder, is pickled as just its name."""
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
    """False only if it is known to be part of Python or of an installed library."""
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
    """Otherwise code from a module of the user's would be pickled as just its name."""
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
