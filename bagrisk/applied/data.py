"""From a user's table to the rows that a fit is trained on."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bagrisk.applied.encoding import Encoding
from bagrisk.applied.groups import Groups, find_groups, groups_in_column, groups_in_dropped
from bagrisk.applied.roles import ColumnFlags, Roles, assign_roles
from bagrisk.applied.values import class_codes, refuse_missing, refuse_missing_codes
from bagrisk.errors import InputError, excerpt
from bagrisk.files.sheets import Reading
from bagrisk.files.summary_rows import first_summary_row, summary_error
from bagrisk.files.tables import NamedTable
from bagrisk.model.arrays import Array, Indices

NOT_A_NUMBER = "correct it, name it with --na, or give its column to --drop or --categories"


@dataclass(frozen=True, eq=False)
class Rows:
    """The numbers of a fit. `values` is as `Encoding` takes it, with `class_counts` classes."""

    values: Array
    response: Array
    groups: Groups
    class_counts: Sequence[int] = ()

    def subset(self, chosen: Indices) -> "Rows":
        groups = Groups.of(self.groups.labels[chosen])
        return Rows(self.values[chosen], self.response[chosen], groups, self.class_counts)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows for one target, with their names and where they came from."""

    rows: Rows
    target: str
    columns: list[str]  # of numbers
    categories: dict[str, list[str]] = field(default_factory=dict)  # with their classes
    target_classes: list[str] = field(default_factory=list)  # coded 0 and 1, if it is text
    lines: list[int] = field(default_factory=list)
    identifiers: dict[str, list[str]] = field(default_factory=dict)  # with their cells
    group_names: list[str] = field(default_factory=list)  # each row's, if a column gave them
    left_out: list[str] = field(default_factory=list)  # columns
    sheet: str | None = None
    comments: int = 0
    incomplete_rows: int = 0  # left out for a missing cell


def read_training_data(
    path: Path, flags: ColumnFlags, reading: Reading | None = None
) -> list[TrainingData]:
    """The data for each target. Anything that could be misread is refused here."""
    wanted = [*flags.targets, *(name for text in flags.targets for name in text.split(","))]
    table = NamedTable(path, list(dict.fromkeys(wanted)), reading)
    columns = _Columns(table, assign_roles(table, flags), flags)
    return [columns.for_target(place) for place in range(len(columns.roles.targets))]


class _Columns:
    """The targets and the features as numbers, for all rows of the table."""

    def __init__(self, table: NamedTable, roles: Roles, flags: ColumnFlags) -> None:
        self.table, self.roles, self.flags = table, roles, flags
        text_targets = [column for column in roles.targets if table.is_text(column)]
        numeric = [column for column in roles.targets if column not in text_targets] + roles.numbers
        parsed = table.numbers(numeric, flags.na, NOT_A_NUMBER)
        labels = [
            table.columns[j] for j in {0, *table.indexes, *roles.identifiers, *roles.categories}
        ]
        if (row := first_summary_row(labels, parsed)) is not None:
            raise summary_error(table.sheet, table.lines[row])
        doubted = [place for place, column in enumerate(numeric) if column not in roles.kept]
        refuse_missing_codes(table, [numeric[place] for place in doubted], parsed[:, doubted])

        self.classes: dict[int, list[str]] = {}
        by_column = dict(zip(numeric, parsed.T, strict=True))
        for column in [*text_targets, *roles.categories]:
            self.classes[column], by_column[column] = class_codes(table.columns[column], flags.na)
        for column in text_targets:
            self._require_two_classes(column)
        self.features = roles.numbers + roles.categories
        every = roles.targets + self.features
        values = np.column_stack([by_column[column] for column in every])
        for place in np.flatnonzero(np.isnan(values).all(axis=0)):
            raise table.error(0, every[place], "the whole column is missing; give it to --drop")
        if flags.missing == "refuse":
            refuse_missing(table, every, values)
        self.responses, self.values = np.hsplit(values, [len(roles.targets)])

    def for_target(self, place: int) -> TrainingData:
        table, roles, target = self.table, self.roles, self.roles.targets[place]
        is_complete = ~np.isnan(self.responses[:, place])
        if self.flags.missing == "drop":
            is_complete &= ~np.isnan(self.values).any(axis=1)
        kept = np.flatnonzero(is_complete)
        if len(kept) < 2:
            found = "one row" if len(table.lines) == 1 else f"{len(kept)} complete row(s)"
            raise InputError(f"{table.path}: it has {found}, and a fit needs at least 2")
        values, response = self.values[kept], self.responses[kept, place]
        self._refuse_copy(values, response, target)

        def cells(column: int) -> list[str]:
            return [table.columns[column][row] for row in kept]

        class_counts = [len(self.classes[column]) for column in roles.categories]
        if roles.groups is not None:
            groups = groups_in_column(table.names[roles.groups], cells(roles.groups))
            groups.checked("name a column that has more, or give --groups none")
        elif self.flags.groups is not None:
            groups = Groups.singles(len(kept))
        else:
            dropped = {table.names[column]: cells(column) for column in roles.dropped}
            encoding = Encoding.learn(values, class_counts, medians=bool(np.isnan(values).any()))
            start = groups_in_dropped(dropped, len(kept))
            groups = find_groups(values, encoding.features(values), response, start)
            groups.checked("give --groups COLUMN, or --groups none if the rows are independent")

        naming = [j for j in (*table.indexes, *roles.identifiers) if any(table.columns[j])]
        return TrainingData(
            Rows(values, response, groups, class_counts),
            table.names[target],
            [table.names[column] for column in roles.numbers],
            {table.names[column]: self.classes[column] for column in roles.categories},
            self.classes.get(target, []),
            [table.lines[row] for row in kept],
            {table.names[column] or "row": cells(column) for column in sorted(naming)},
            [] if roles.groups is None else cells(roles.groups),
            [table.names[column] for column in roles.dropped],
            table.sheet.name,
            table.comments,
            len(table.lines) - len(kept),
        )

    def _require_two_classes(self, column: int) -> None:
        classes = self.classes[column]
        if len(classes) != 2:
            shown = ", ".join(map(excerpt, classes[:4])) + (", ..." if len(classes) > 4 else "")
            raise InputError(
                f"{self.table.path}: the target {excerpt(self.table.names[column])} is text of "
                f"{len(classes):,} classes ({shown}); it must be numbers, or text of two classes"
            )

    def _refuse_copy(self, values: Array, response: Array, target: int) -> None:
        if np.ptp(response) == 0:
            return
        # Two classes may be coded the other way round.
        forms = [response, 1 - response] if target in self.classes else [response]
        for form in forms:
            is_same = np.isnan(values) | (np.abs(values - form[:, None]) <= 1e-9 * np.ptp(form))
            for place in np.flatnonzero(is_same.all(axis=0)):
                name = self.table.names[self.features[place]]
                raise InputError(
                    f"{self.table.path}: the column {excerpt(name)} is a copy of the target; "
                    f"give --drop {shlex.quote(name)}"
                )
