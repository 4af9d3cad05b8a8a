"""From a user's table to features and a response."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bagrisk.errors import InputError, excerpt
from bagrisk.files.tables import NamedTable
from bagrisk.model.arrays import Array


@dataclass(frozen=True, eq=False)
class TrainingData:
    target: str
    columns: list[str]
    identifiers: list[str]  # named columns that tell the rows apart, and are not fitted
    features: Array
    response: Array


def read_training_data(path: Path, target: str, drop: Sequence[str] = ()) -> TrainingData:
    """Every column is a feature but the target, those dropped, an index, and one of row names."""
    table = NamedTable(path, [target])
    response = table.column(target)
    names = [
        n for text in drop for n in ([text] if table.find(text) is not None else text.split(","))
    ]
    dropped = {table.column(name) for name in names}
    if response in dropped:
        raise InputError(f"--drop: {excerpt(target)} is the target")
    others = {*range(len(table.names))} - {response, *dropped, *table.unnamed}
    row_names = [j for j in table.text_columns() if j in others and table.is_identifier(j)][:1]
    columns = sorted(others - {*row_names})
    if not columns:
        raise InputError(f"{path}: beside the target, it has no column of numbers to fit on")
    if len(table.rows) < 2:
        raise InputError(f"{path}: it has one row, and a fit needs at least 2")
    values = table.numbers([response, *columns])
    identifiers = row_names + [j for j in sorted(dropped) if table.is_identifier(j)]
    return TrainingData(
        table.names[response],
        [table.names[j] for j in columns],
        [table.names[j] for j in identifiers],
        values[:, 1:].copy(),
        values[:, 0].copy(),
    )
