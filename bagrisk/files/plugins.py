"""The Python files that `--plugin` names. This is the only way in which a run loads code."""

import sys
from collections import UserDict
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from bagrisk.core.errors import InputError
from bagrisk.core.pickling import Script
from bagrisk.core.user_code import UserCode, blamed, is_code
from bagrisk.files.text import check_readable

MOST_BYTES = 1e7


class Plugins(UserDict[str, Any]):
    """The public functions, classes and estimators in the user's plugin files, by name.

    Where two files define a name, the later file wins. Each object becomes a `UserCode` only when
    it is looked up, since wrapping it pickles it.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__()
        for path in paths:
            public = {k: v for k, v in vars(_load(path)).items() if not k.startswith("_")}
            self.data |= {name: thing for name, thing in public.items() if is_code(thing)}

    def __getitem__(self, name: str) -> UserCode:
        if not isinstance(self.data[name], UserCode):
            self.data[name] = UserCode(name, self.data[name])
        return self.data[name]


def _load(path: Path) -> ModuleType:
    """Run a plugin file as Python runs a script, and return it as a module.

    The source text is always compiled afresh, because cached bytecode can be stale.
    """
    check_readable(path, MOST_BYTES)
    module = Script(f"plugin_{path.stem}".replace(".", "_"))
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
