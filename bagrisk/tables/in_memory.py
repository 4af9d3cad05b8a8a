"""A DataFrame in place of a file. It goes through the same reader, and so gets the same checks."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bagrisk.core.errors import InputError


class InMemoryTable:
    """A table as CSV, which compares and prints by its contents."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._text, self.shape = table.to_csv(index=False), table.shape
        self._digest = hashlib.sha256(self._text.encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InMemoryTable) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        return f"table {self.shape[0]}×{self.shape[1]} ({self._digest[:6]})"

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """A temporary file, whose name no error shows."""
        with TemporaryDirectory() as folder:
            (path := Path(folder, "table.csv")).write_text(self._text, encoding="utf-8", newline="")
            try:
                yield path
            except InputError as error:
                raise InputError(str(error).replace(str(path), str(self))) from None
