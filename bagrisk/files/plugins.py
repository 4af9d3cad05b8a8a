"""The Python files that `--plugin` names. This is the only way in which a run loads code."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from bagrisk.core.errors import InputError
from bagrisk.core.user_code import UserCode, blamed, is_code
from bagrisk.files.text import check_readable

MOST_BYTES = 1e7


class Plugins(Mapping[str, UserCode]):
    """The files' public functions, classes and estimators, by name. A later file's names win."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        self._things: dict[str, Any] = {}
        self._wrapped: dict[str, UserCode] = {}
        for path in paths:
            public = {k: v for k, v in vars(_load(path)).items() if not k.startswith("_")}
            self._things |= {name: thing for name, thing in public.items() if is_code(thing)}

    def __getitem__(self, name: str) -> UserCode:
        if name not in self._wrapped:
            self._wrapped[name] = UserCode(name, self._things[name])
        return self._wrapped[name]

    def __contains__(self, name: object) -> bool:
        return name in self._things

    def __iter__(self) -> Iterator[str]:
        return iter(self._things)

    def __len__(self) -> int:
        return len(self._things)


def _load(path: Path) -> ModuleType:
    """Run the file as Python runs a script, but from its text: compiled copies can be stale."""
    check_readable(path, MOST_BYTES)
    module = ModuleType(f"plugin_{path.stem}".replace(".", "_"))
    module.__file__ = str(path.with_suffix(".py"))
    sys.modules[module.__name__] = module
    if (folder := str(path.parent.resolve())) not in sys.path:
        sys.path.append(folder)
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except Exception as error:
        raise blamed(error, "--plugin", f"{path}, ") from error
    return module
