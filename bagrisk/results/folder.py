"""A folder of results, with the record `run.json` that lists its files and says how they arose."""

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
    """Return the default folder for the results of a spec or data file: outputs/<the file's stem>.

    The stems `gallery` and `quick` get the suffix `-results`, since `reproduce` uses those folders.
    """
    name = source.stem.strip(". ") or "results"
    return Path("outputs", f"{name}-results" if name.casefold() in ("gallery", "quick") else name)


def subfolder_names(names: Sequence[str]) -> list[str]:
    """Return a folder name for each of `names` that is valid and distinct on every file system."""
    taken, folders = {EARLIER, RECORD}, []
    for name in names:
        folder = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)[:60].strip(". ") or "_"
        while folder.casefold() in taken or WINDOWS_DEVICE.fullmatch(folder):
            folder = f"_{folder}"
        taken.add(folder.casefold())
        folders.append(folder)
    return folders


class ResultsFolder:
    """An output folder that holds the results of one experiment.

    Results that a later run replaces are moved to the subfolder `earlier/`, and never deleted.
    """

    def __init__(self, path: Path, tell: Callable[[str], None] = lambda message: None) -> None:
        self.path, self.tell = path, tell

    @property
    def cache_path(self) -> Path:
        return self.path / f"{HIDDEN}cache"

    def record(self) -> dict[str, Any]:
        """Return the contents of the folder's `run.json`; or an empty dict before the first run."""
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
        """Raise an `InputError` if writing the files `names` here would destroy something.

        Call this before any work. It protects files that no run of bagrisk wrote in this folder,
        and the run's own `inputs`.
        """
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
        """Return a context manager that creates the folder, and locks other runs out of it.

        It waits if another run has the lock. The lock is released even if its process is killed.
        """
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
        """Write the `files` to the folder and `details` to `run.json`; return the files' paths.

        Call this inside `locked`. `identity` is a hash that identifies the experiment. If
        `run.json` has the same one, the new files join the earlier results, and otherwise they
        replace them all. Whatever would be lost moves to `earlier/` first.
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
        """Write the files under hidden names, and yield those paths keyed by the final names.

        A full disk then fails before any result is replaced. Leftovers are deleted on exit.
        """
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
