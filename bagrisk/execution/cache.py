"""The cache of finished replicates, kept in SQLite so that a crash loses none of them."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.execution.versions import simulator_version
from bagrisk.montecarlo.trial import Trial

TABLE = """CREATE TABLE IF NOT EXISTS replicates (
    trial BLOB, replicate INTEGER, metrics BLOB, checksum INTEGER, PRIMARY KEY (trial, replicate)
) WITHOUT ROWID"""
INSERT = "INSERT OR REPLACE INTO replicates VALUES (?,?,?,?)"
DELETE = "DELETE FROM replicates WHERE trial=?"
FAULTS = (sqlite3.Error, UnicodeDecodeError)
SECONDS_PER_ATTEMPT, SILENT_ATTEMPTS = 0.25, 4

T = TypeVar("T")
Replicates = dict[Trial, dict[int, Array]]


class Cache:
    """A store of finished replicates on disk, with one row for each trial and replicate.

    The key is a hash of the simulator's version and of the trial's `repr`, which shows every number
    in the trial and a hash of every file that it read. With a `path` of None, nothing is kept.
    `tell` is called with any note for the user.
    """

    def __init__(self, path: Path | None, tell: Callable[[str], None]) -> None:
        self.path, self.tell = path, tell
        self._database = self._connect()

    @staticmethod
    def peek(
        path: Path | None, reps: Mapping[Trial, int], tell: Callable[[str], None]
    ) -> Replicates:
        """Return the replicates cached in the file `path`, without creating or mending that file.

        `reps` maps each trial to the number of replicates that are wanted. `tell` receives notes.
        """
        if path is not None and path.exists():
            # Not by a read-only URI: SQLite refuses one that names a Windows network share.
            with suppress(*FAULTS), closing(Cache(path, tell)) as cache:
                return cache._patiently(lambda: _read(cache._database, reps))
        return {trial: {} for trial in reps}

    def close(self) -> None:
        self._database.close()

    def load(self, reps: Mapping[Trial, int]) -> Replicates:
        """Return the metrics of the cached replicates, by trial and then by replicate's index.

        `reps` maps each trial to a count k, and only its first k replicates are looked for. A
        damaged cache is deleted and started afresh, with a note to the user.
        """
        try:
            self._patiently(lambda: self._database.execute(TABLE))
            return self._patiently(lambda: _read(self._database, reps))
        except FAULTS as error:
            if self.path is None or _is_not_damage(error):
                raise self._failure(error) from None
        self.tell(f"The cache {self.path} is damaged, and will be rebuilt.")
        self.close()
        self.path.unlink()
        self._database = self._connect()
        return self.load(reps)

    def store(self, finished: Iterable[tuple[Trial, range, Array]]) -> None:
        """Save finished replicates, all in one transaction.

        Each item is a trial, its replicates' numbers, and an array (replicates, metrics).
        """
        if self.path is None:
            return
        rows = []
        for trial, replicates, values in finished:
            key = _key(trial)
            for replicate, metrics in zip(replicates, values.astype("<f8"), strict=True):
                content = metrics.tobytes()
                rows.append((key, replicate, content, _checksum(key, replicate, content)))
        self._write(INSERT, rows)

    def forget(self, trials: Iterable[Trial]) -> None:
        """Delete every cached replicate of the given trials."""
        if keys := [(_key(trial),) for trial in trials]:
            self._write(DELETE, keys)

    def _write(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        def transaction() -> None:
            with self._database:
                self._database.executemany(statement, rows)

        try:
            self._patiently(transaction)
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def _patiently(self, action: Callable[[], T]) -> T:
        """Return the result of a database `action`, retrying while another program locks the file.

        The waiting is done here in short steps, because SQLite's own wait ignores Ctrl-C.
        """
        attempts = 0
        while True:
            try:
                return action()
            except sqlite3.OperationalError as error:
                if not _name_of(error).startswith("SQLITE_BUSY"):
                    raise
                self._database.rollback()
            attempts += 1
            if attempts == SILENT_ATTEMPTS:
                self.tell(f"Waiting for another program to let go of {self.path}.")

    def _connect(self) -> sqlite3.Connection:
        try:
            return sqlite3.connect(self.path or ":memory:", timeout=SECONDS_PER_ATTEMPT)
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> RunError:
        return RunError(
            f"cannot use the cache {self.path}: {error}. "
            "Once that is put right, the same command goes on from here"
        )


def _read(database: sqlite3.Connection, reps: Mapping[Trial, int]) -> Replicates:
    if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
        raise sqlite3.IntegrityError
    query = "SELECT replicate, metrics, checksum FROM replicates WHERE trial=? AND replicate<?"
    found: Replicates = {trial: {} for trial in reps}
    for trial, rows in found.items():
        if any(code.left_out for code in trial.user_code):
            continue  # its key cannot show every edit
        key = _key(trial)
        for replicate, content, checksum in database.execute(query, (key, reps[trial])):
            if not isinstance(content, bytes) or checksum != _checksum(key, replicate, content):
                raise sqlite3.IntegrityError
            rows[replicate] = np.frombuffer(content, "<f8")
    return found


def _is_not_damage(error: Exception) -> bool:
    """Return whether a database error comes from the disk or another program, and not from damage.

    The cache file must then be kept, and not rebuilt.
    """
    return not _name_of(error).startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"))


def _name_of(error: Exception) -> str:
    """Return SQLite's name for a database error, such as SQLITE_BUSY.

    An error that Python raises over an unreadable cell has no name, and counts as SQLITE_CORRUPT.
    """
    return getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")


def _key(trial: Trial) -> bytes:
    return hashlib.sha256(f"{simulator_version()} {trial!r}".encode()).digest()[:16]


def _checksum(key: bytes, replicate: int, content: bytes) -> int:
    return zlib.crc32(key + str(replicate).encode() + content)
