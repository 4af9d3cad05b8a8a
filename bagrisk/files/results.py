"""A folder of results, which `run.json` describes."""

import json
import os
import platform
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bagrisk import __version__
from bagrisk.errors import InputError

RECORD = "run.json"
HIDDEN = ".bagrisk-"
LIBRARIES = ("numpy", "scipy", "pandas", "matplotlib")


def default_folder(source: Path) -> Path:
    """outputs/<the file's stem>. The gallery's own folders are left to `reproduce`."""
    name = source.stem.strip(". ") or "results"
    return Path("outputs", f"{name}-results" if name.casefold() in ("gallery", "quick") else name)


class ResultsFolder:
    """It holds one experiment. Only files that its record lists are ever replaced or removed."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def cache_path(self) -> Path:
        return self.path / f"{HIDDEN}cache"

    def record(self) -> dict[str, Any]:
        """The contents of `run.json`, which are empty before the first run."""
        path = self.path / RECORD
        if not path.exists():
            return {}
        try:
            record = json.loads(path.read_bytes())
            if "bagrisk" in record["versions"] and all(map(_is_plain_name, record["files"])):
                return record
        except (OSError, ValueError, KeyError, TypeError):
            pass
        raise InputError(f"{path} is not a record of bagrisk's; move it, or choose another --out")

    def check_free(self, names: Collection[str], inputs: Collection[Path] = ()) -> None:
        """Refuse, before any work, to overwrite what another program or the user has put here."""
        for folder in (self.path, *self.path.parents):
            if folder.exists() and not folder.is_dir():
                raise InputError(f"{folder} is a file, not a folder; choose another --out")
        listed = self.record().get("files", [])
        for path in inputs:
            if path.name in listed and path.resolve() == (self.path / path.name).resolve():
                raise InputError(f"{path} would be replaced by this run; choose another --out")
        for name in names:
            if name not in listed and os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} was not written by a run in that folder, and would be "
                    "lost; move it, or choose another --out"
                )

    @contextmanager
    def locked(self, tell: Callable[[str], None]) -> Iterator[None]:
        """Make the folder, and keep other runs out of it. The lock dies with its process."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / f"{HIDDEN}lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            tell(f"Waiting for another run in {self.path} to finish.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def write(
        self, files: Mapping[str, bytes], identity: str, details: Mapping[str, object]
    ) -> list[Path]:
        """Add the files, atomically each. Those of an experiment of another `identity` go."""
        old = self.record()
        listed = set(old.get("files", []))
        same = old.get("identity") == identity
        kept = {name for name in listed if same and (self.path / name).exists()}
        versions = {"bagrisk": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in LIBRARIES}
        record = (old if same else {}) | {"identity": identity, "versions": versions, **details}

        def record_of(names: set[str], **changes: object) -> bytes:
            return (
                json.dumps(record | {"files": sorted(names)} | changes, indent=1) + "\n"
            ).encode()

        # While files of two experiments may mix, the record owns them all and vouches for none.
        steps = [
            (RECORD, record_of(listed | set(files), identity=identity if same else None)),
            *files.items(),
            (RECORD, record_of(kept | set(files))),
        ]
        staged = [self.path / f"{HIDDEN}part-{step}" for step in range(len(steps))]
        try:
            for part, (_, content) in zip(staged, steps, strict=True):
                _write_durably(part, content)  # all before any, so a full disk loses nothing
            for part, (name, _) in zip(staged[:-1], steps, strict=False):
                part.replace(self.path / name)
            for name in listed - kept - set(files):
                (self.path / name).unlink(missing_ok=True)
            staged[-1].replace(self.path / RECORD)
        finally:
            for part in staged:
                part.unlink(missing_ok=True)
        return [self.path / name for name in files]


def _is_plain_name(name: str) -> bool:
    return Path(name).name == name and name not in ("", "..")


def _write_durably(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
