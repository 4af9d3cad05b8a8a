"""A folder of results, which `run.json` describes."""

import errno
import json
import os
import platform
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bagrisk import __version__
from bagrisk.core.errors import InputError, RunError
from bagrisk.results.durable import EARLIER, move_to_earlier, write_durably

RECORD = "run.json"
HIDDEN = ".bagrisk-"
LIBRARIES = ("numpy", "scipy", "pandas", "matplotlib")
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def default_folder(source: Path) -> Path:
    """outputs/<the file's stem>. The gallery's own folders are left to `reproduce`."""
    name = source.stem.strip(". ") or "results"
    return Path("outputs", f"{name}-results" if name.casefold() in ("gallery", "quick") else name)


def subfolder_names(names: Sequence[str]) -> list[str]:
    """A folder's name for each, which every file system takes and tells from the others."""
    taken, folders = {EARLIER, RECORD}, []
    for name in names:
        folder = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)[:60].strip(". ") or "_"
        while folder.casefold() in taken or WINDOWS_DEVICE.fullmatch(folder):
            folder = f"_{folder}"
        taken.add(folder.casefold())
        folders.append(folder)
    return folders


class ResultsFolder:
    """A folder that holds one experiment, and in `earlier/` all that it has held before."""

    def __init__(self, path: Path, tell: Callable[[str], None] = lambda message: None) -> None:
        self.path, self.tell = path, tell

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
        for folder in (self.path / EARLIER, self.path, *self.path.parents):
            if folder.exists() and not folder.is_dir():
                raise InputError(f"{folder} is a file, not a folder; choose another --out")
        listed = self.record().get("files", [])
        for path in inputs:
            if path.name in listed and path.resolve() == (self.path / path.name).resolve():
                raise InputError(f"{path} would be replaced by this run; choose another --out")
        for name in names:
            if name not in listed and os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} was not written by a run in that folder; "
                    "move it, or choose another --out"
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and keep other runs out of it. The lock dies with its process."""
        self.path.mkdir(parents=True, exist_ok=True)
        # A soft lock is only a file, which would outlive a killed run.
        lock = FileLock(self.path / f"{HIDDEN}lock", fallback_to_soft=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            self.tell(f"Waiting for another run in {self.path} to finish.")
            lock.acquire()
        except (NotImplementedError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in NO_LOCKS:
                raise
            raise RunError(
                f"the file system of {self.path} has no file locks, which keep two runs apart; "
                "choose an --out on another disk"
            ) from None
        try:
            yield
        finally:
            lock.release()

    def write(
        self, files: Mapping[str, bytes], identity: str, details: Mapping[str, object]
    ) -> list[Path]:
        """Put the files in the folder, and their `details` in its record. Hold the lock first.

        They join the files that are there if the record has the same `identity`, and otherwise
        take their place. Whatever would be lost moves to `earlier/` first.
        """
        old = self.record()
        present = {name for name in old.get("files", []) if self._holds(name)}
        joins = old.get("identity") == identity
        record = (old if joins else {}) | {"identity": identity, "versions": _versions(), **details}
        record["files"] = sorted({*files, *present} if joins else files)
        record = json.loads(json.dumps(record))  # as it will read back: tuples become lists

        new = {name: content for name, content in files.items() if not self._has(name, content)}
        displaced = {name for name in new if self._holds(name)}
        if not joins:
            new, displaced = dict(files), displaced | present
        if record != old:
            # The record goes in first, so that after a crash it owns every file that is there.
            new = {RECORD: (json.dumps(record, indent=1) + "\n").encode()} | new
        loses_details = any(record.get(key) != old[key] for key in old if key != "files")

        with self._staged(new) as parts:
            if displaced or (loses_details and present):
                self._keep(sorted(displaced))
            for name, part in parts.items():
                part.replace(self.path / name)
        return [self.path / name for name in files]

    def _holds(self, name: str) -> bool:
        return os.path.lexists(self.path / name)

    def _has(self, name: str, content: bytes) -> bool:
        return (self.path / name).is_file() and (self.path / name).read_bytes() == content

    @contextmanager
    def _staged(self, files: Mapping[str, bytes]) -> Iterator[dict[str, Path]]:
        """Write all the files under hidden names, so that a full disk changes nothing."""
        parts = {name: self.path / f"{HIDDEN}part-{name}" for name in files}
        try:
            for name, part in parts.items():
                part.unlink(missing_ok=True)
                write_durably(part, files[name], shown_as=self.path / name)
            yield parts
        finally:
            for part in parts.values():
                part.unlink(missing_ok=True)

    def _keep(self, names: list[str]) -> None:
        shelf = move_to_earlier(self.path, names, self.path / RECORD)
        self.tell(f"Moved the earlier {', '.join(names) or RECORD} to {shelf}")


def _versions() -> dict[str, str]:
    own = {"bagrisk": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in LIBRARIES}


def _is_plain_name(name: str) -> bool:
    return Path(name).name == name and name not in ("", "..", RECORD, EARLIER)
