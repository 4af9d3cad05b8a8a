"""Reading a user's table into the rows that a fit is trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError, excerpt
from bagrisk.core.quoting import shell_quoted
from bagrisk.tables.cells import MISSING, number_text
from bagrisk.tables.dataset import Dataset
from bagrisk.tables.groups import Groups
from bagrisk.tables.holdout import KnownClasses, TableRows, decide_held_out
from bagrisk.tables.in_memory import TypedFile
from bagrisk.tables.named_table import NamedTable, first_few
from bagrisk.tables.roles import ColumnFlags, Roles, assign_roles
from bagrisk.tables.sheets import Reading
from bagrisk.tables.summary_rows import first_summary_row, summary_error
from bagrisk.tables.trials import LINEAR, HeldOut, Trial
from bagrisk.tables.values import (
    class_codes,
    class_name,
    find_class,
    refuse_missing,
    refuse_missing_codes,
)

LEAST_IN_CLASS = 3  # rows of each of two numbers, for those to be classes
MOST_CODES = 10
NOT_A_NUMBER = "correct it, name it with --na, or give its column to --drop or --categories"


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The training rows for one target, with the columns' names and notes on their reading."""

    rows: Dataset
    target: str
    columns: list[str]  # of numbers
    categories: dict[str, list[str]] = field(default_factory=dict)  # with their classes
    target_classes: list[str] = field(default_factory=list)  # coded 0 and 1, if it has two
    lines: list[int] = field(default_factory=list)
    identifiers: dict[str, list[str]] = field(default_factory=dict)  # with their cells
    group_names: list[str] = field(default_factory=list)  # each row's, if a column gave them
    left_out: list[str] = field(default_factory=list)  # columns
    sheet: str | None = None
    comments: int = 0
    incomplete_rows: int = 0  # left out for a missing cell
    unit_rows: int = 0
    hidden_rows: int = 0  # in a workbook; they are fitted
    dates: dict[str, str] = field(default_factory=dict)  # of the columns, with their formats
    held_out: HeldOut | None = None  # if it is not single rows
    known_classes: KnownClasses | None = None  # columns that might have been groups, and are not

    @property
    def target_codes(self) -> list[int]:
        """The target's distinct values, if they are a few integers that may be codes for classes.

        The list is empty for any other target.
        """
        values = np.unique(self.rows.response)
        is_few = 3 <= len(values) <= min(MOST_CODES, len(self.rows.response) / LEAST_IN_CLASS)
        return list(map(int, values)) if is_few and not (values % 1).any() else []


def read_training_data(
    path: Path | TypedFile,
    flags: ColumnFlags,
    reading: Reading | None = None,
    trials: Sequence[Trial] = LINEAR,
) -> list[TrainingData]:
    """Read a table, and return the training data of each target. Ambiguous input is refused.

    Unless the `flags` name them, the groups of rows or the order in time that validation must hold
    out are found by `trials`, which are quick trial fits. Pass `LINEAR_AND_KERNEL` for those if a
    learner more flexible than a linear one will be fitted.
    """
    wanted = [*flags.targets, *(name for text in flags.targets for name in text.split(","))]
    table = NamedTable(path, list(dict.fromkeys(wanted)), reading)
    columns = _Columns(table, assign_roles(table, flags), flags)
    return [columns.for_target(place, trials) for place in range(len(columns.roles.targets))]


class _Columns:
    """A table's targets and features, parsed into numbers and class codes for all of its rows."""

    def __init__(self, table: NamedTable, roles: Roles, flags: ColumnFlags) -> None:
        self.table, self.roles, self.flags = table, roles, flags
        text_targets = [column for column in roles.targets if table.is_text(column)]
        numeric = [j for j in roles.targets + roles.numbers if j not in text_targets + roles.dates]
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
        self.date_formats: dict[str, str] = {}
        for column in roles.dates:
            by_column[column], self.date_formats[table.names[column]] = table.days(column, flags.na)
        for column in [*text_targets, *roles.categories]:
            cells, literal = table.columns[column], self._literal_marks(column)
            self.classes[column], by_column[column] = class_codes(cells, flags.na, literal)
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

    def for_target(self, place: int, trials: Sequence[Trial]) -> TrainingData:
        """Return the training data for the target at index `place` among the table's targets.

        It includes the groups of rows, or the order in time, that validation must hold out. Unless
        the user named those, the trial fits in `trials` find them.
        """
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

        classes, response = self._as_classes(target, response)
        class_counts = [len(self.classes[column]) for column in roles.categories]
        rows = Dataset(values, response, Groups.singles(len(kept)), class_counts, bool(classes))
        source = TableRows(table, roles, kept)
        decision = decide_held_out(source, rows, self.flags, trials)
        held_out, unfitted = decision.held_out, decision.unfitted
        numbers = [column for column in roles.numbers if column != unfitted]
        if unfitted is not None:
            rows = replace(rows, values=np.delete(values, roles.numbers.index(unfitted), axis=1))
        group_names: list[str] = []
        if held_out and held_out.partition.times is not None:
            rows = replace(rows, times=held_out.partition.times)
        elif held_out:
            rows = replace(rows, groups=held_out.partition.groups)
            if held_out.partition.is_by_column:
                group_names = source.cells(source.places()[held_out.partition.name])

        left_out = sorted({*roles.dropped, *roles.numbers} - {*numbers})
        naming = [j for j in (*table.indexes, *roles.identifiers) if any(table.columns[j])]
        return TrainingData(
            rows,
            table.names[target],
            [table.names[column] for column in numbers],
            {table.names[column]: self.classes[column] for column in roles.categories},
            classes,
            [table.lines[row] for row in kept],
            {table.names[column] or "row": source.cells(column) for column in sorted(naming)},
            group_names,
            [table.names[column] for column in left_out],
            table.sheet.name,
            table.comments,
            incomplete_rows=len(table.lines) - len(kept),
            unit_rows=table.has_units,
            hidden_rows=len(table.hidden_lines & {table.lines[row] for row in kept}),
            dates=self.date_formats,
            held_out=held_out,
            known_classes=decision.known_classes,
        )

    def _literal_marks(self, column: int) -> set[str]:
        """Return a column's cells, such as NA, that name a class although they usually mark a gap.

        There are none unless the user has said that the column is complete and has classes.
        """
        is_complete = column in self.roles.declared and self.flags.missing == "refuse"
        if not (is_complete or column in self.roles.kept | self.table.typed_categories):
            return set()
        cells = set(self.table.columns[column])
        return {cell for cell in cells if cell and cell.casefold() in MISSING}

    def _as_classes(self, target: int, response: Array) -> tuple[list[str], Array]:
        """Return the names of a target's two classes, and its values coded as 0 and 1.

        A target that does not have two classes gets no names, and keeps its values.
        """
        values, counts = np.unique(response, return_counts=True)
        classes, positive = self.classes.get(target, []), self.flags.positive
        if not classes and len(values) == 2 and (positive or counts.min() >= LEAST_IN_CLASS):
            classes = list(map(number_text, values.tolist()))
            response = (response == values[1]) * 1.0
        if positive is None:
            return classes, response
        name = excerpt(self.table.names[target])
        if not classes:
            raise InputError(f"--positive: the target {name} does not have two classes")
        place = find_class(class_name(positive.strip(), (), [positive]) or "", classes)
        if place < 0:
            known = " and ".join(map(excerpt, classes))
            raise InputError(f"--positive: the classes of {name} are {known}; give one of those")
        return (classes, response) if place == 1 else (classes[::-1], 1 - response)

    def _require_two_classes(self, column: int) -> None:
        classes = self.classes[column]
        if len(classes) != 2:
            shown = first_few(classes, 4)
            kind = "a category" if column in self.table.typed_categories else "text"
            raise InputError(
                f"{self.table.path}: the target {excerpt(self.table.names[column])} is {kind} of "
                f"{len(classes):,} classes ({shown}); it must be numbers, or {kind} of two classes"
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
                    f"give --drop {shell_quoted(name)}"
                )


def how_to_read(targets: Sequence[str], options: Mapping[str, Any]) -> tuple[ColumnFlags, Reading]:
    """Split a table's `options` into those about its columns and those about reading its file."""
    given = {name: value for name, value in options.items() if value is not None}
    given["na"] = [code.strip() for text in given.get("na", ()) for code in text.split(",")]
    columns, layout = (
        {field.name: given[field.name] for field in fields(part) if field.name in given}
        for part in (ColumnFlags, Reading)
    )
    return ColumnFlags(targets, **columns), Reading(**layout)
