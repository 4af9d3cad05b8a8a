"""Finding a spec: a user's file, or one of the bundled experiments."""

import re
from collections import ChainMap
from importlib.resources import files
from pathlib import Path

from bagrisk.core.errors import InputError, suggestion
from bagrisk.files.documents import Code, Entry, read_document
from bagrisk.files.plugins import Plugins

DEFAULT, DEFAULT_FOR_TABLE = "default", "table"
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


def bundled() -> dict[str, Path]:
    """Return the path of each bundled spec by name, with Wu and Sun's figures and tables first."""
    paths = Path(str(files("bagrisk.experiments"))).glob("*.yaml")
    ordered = sorted(paths, key=lambda path: (not re.search(r"\d$", path.stem), path.stem))
    return {path.stem: path for path in ordered}


def bundled_path(name: str) -> Path:
    experiments = bundled()
    if name.casefold() not in experiments:
        raise InputError(
            f"{name}: no such bundled experiment{suggestion(name, experiments)}; "
            "bagrisk list shows them"
        )
    return experiments[name.casefold()]


def plugin_of(experiment: Path) -> Path | None:
    """Return the Python file beside a bundled spec that shares its name; None if there is none."""
    plugin = experiment.with_name(f"{experiment.stem.replace('-', '_')}.py")
    return plugin if plugin.is_file() else None


def data_files_of(experiment: Path) -> list[Path]:
    """Return the tables that a bundled experiment reads, which are named after it."""
    return sorted(experiment.parent.glob(f"{experiment.stem}.*.csv"))


def open_bundled(name: str, code: Code | None = None) -> tuple[Path, Entry]:
    """Return a bundled experiment's path and parsed document, with its own plugin loaded."""
    path = bundled_path(name)
    if own := plugin_of(path):
        code = ChainMap(Plugins([own]), code or {})  # type: ignore[arg-type]
    return path, read_document(path, path.name, code)


def open_spec(
    spec: str | Path | None, code: Code | None = None, *, has_data: bool = False
) -> tuple[Path, Entry]:
    """Return the path and parsed document of a spec, given as a file or a bundled experiment.

    A file wins over a bundled experiment of the same name. With None, open the default spec, or
    the default for a table if `has_data`. `code` has the user's code that the spec may name.
    """
    if spec is None:
        path = bundled_path(DEFAULT_FOR_TABLE if has_data else DEFAULT)
        return path, read_document(path, "")  # the user has not seen its lines
    path = Path(spec)
    if path.is_file() and path.suffix.casefold() in TABLE_SUFFIXES:
        raise InputError(f"{spec}: this is a table, and not a spec; give it as --data {spec}")
    if path.is_file():
        return path, read_document(path, code=code)
    if str(spec).casefold() not in bundled():
        raise InputError(
            f"{spec}: no such file or bundled experiment{suggestion(str(spec), bundled())}; "
            "bagrisk list shows the experiments, and bagrisk init writes a spec"
        )
    return open_bundled(str(spec), code)


def summaries() -> dict[str, str]:
    """Return the first sentence of each bundled experiment's title or description, by name."""
    texts = {name: read_document(path).as_mapping("") for name, path in bundled().items()}
    return {
        name: str((entries.get("title") or entries["description"]).value).partition(". ")[0]
        for name, entries in texts.items()
    }
