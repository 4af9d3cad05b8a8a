"""Writing a starter spec for the user to edit, which is the command `init`."""

import json
import os
from pathlib import Path

from bagrisk.core.errors import InputError
from bagrisk.results.durable import write_durably
from bagrisk.spec.experiments import bundled_path, data_files_of, plugin_of
from bagrisk.spec.schema import spec_schema

SCHEMA_FILE = "bagrisk.schema.json"
HEADER = f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
# Run this with: bagrisk theory | simulate | compare | plot THIS_FILE
# Any setting may be a list or a range, and the experiment is every combination.
"""


def write_starter(path: Path, experiment: str | None) -> list[Path]:
    """Write a spec to edit, with its schema and data files beside it, and return the new paths.

    The spec is a copy of the bundled `experiment`, if one is named. Nothing is overwritten.
    """
    source = bundled_path(experiment) if experiment else Path(__file__).with_suffix(".yaml")
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and init never overwrites; choose another name")
    own = plugin_of(source) if experiment else None
    plugin = f"# It needs --plugin {own.as_posix()}\n" if own else ""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_durably(path, (HEADER + plugin + source.read_text(encoding="utf-8")).encode())
    beside = {file.name: file.read_bytes() for file in data_files_of(source)}
    beside[SCHEMA_FILE] = json.dumps(spec_schema()).encode()
    lacking = [file for file in map(path.with_name, beside) if not os.path.lexists(file)]
    for file in lacking:
        write_durably(file, beside[file.name])
    return [path, *lacking]
