"""One row of a user's table."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from bagrisk.tables.cells import is_number

SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")


@dataclass(frozen=True, eq=False)
class Row:
    """A row's line in the file, and its cells without the spaces around them."""

    line: int
    cells: list[str]
    starts_quoted: bool = False
    is_hidden: bool = False  # in a workbook

    @cached_property
    def numeric(self) -> int:
        """How many of its cells are numbers."""
        return sum(map(is_number, self.cells))

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def has_hash(self) -> bool:
        """Whether it starts as a comment does. A name such as #12 does too."""
        return self.cells[0].startswith("#") and not SPREADSHEET_ERROR.fullmatch(self.cells[0])

    def trimmed(self, start: int, end: int) -> "Row":
        """Without the cells before `start` and from `end` on, where those are empty."""
        first = 0 if any(self.cells[:start]) else start
        last = len(self.cells) if any(self.cells[end:]) else end
        is_whole = first == 0 and last >= len(self.cells)
        return self if is_whole else replace(self, cells=self.cells[first:last])
