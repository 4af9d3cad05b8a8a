"""One sheet of a workbook as rows of cells."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from bagrisk.core.errors import InputError, excerpt, suggestion
from bagrisk.tables.row import Row
from bagrisk.tables.sheet_xml import SheetFacts, facts_of_ods, facts_of_xlsx

# The first bytes of a zip archive (.xlsx, .ods), and of a compound file (.xls).
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_workbook(path: Path) -> bool:
    """By its contents, since programs save both workbooks and text under the wrong suffix."""
    try:
        with path.open("rb") as file:
            return file.read(4) in SIGNATURES
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_workbook(path: Path, sheet: str | None) -> tuple[list[Row], str]:
    """The rows of the named sheet, or else of the first that shows anything; and its name."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as workbook,
            ZipFile(path) if is_zipfile(path) else nullcontext() as archive,
        ):
            sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            names = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
            if sheet is not None:
                names = [_named(path, sheet, [s.name for s in sheets])]
            parts = archive.namelist() if archive else []
            is_ods = "content.xml" in parts
            for name in names:
                table = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
                if table.height:
                    break
            values: list[Any] = table.to_python(preserve_errors=True)
            facts = SheetFacts()
            if archive and is_ods:
                facts = facts_of_ods(archive, name)
            elif archive and "xl/workbook.xml" in parts:
                facts = facts_of_xlsx(archive, path, name)
            facts.merges += [] if is_ods else table.merged_cell_ranges
    except InputError:
        raise
    except Exception as error:  # a damaged archive can fail in any layer
        raise InputError(f"{path}: this is not a workbook that can be read ({error})") from None
    return _rows(values, table.start or (0, 0), facts), name


def _rows(values: list[list[object]], start: tuple[int, int], facts: SheetFacts) -> list[Row]:
    """`values` begin at the cell `start`. Cells merged down one column all hold its value."""
    top, left = start
    cells = {i: dict(enumerate(map(_text, row), left)) for i, row in enumerate(values, top)}
    for (i, j), text in facts.errors.items():
        if j in cells.get(i, ()):
            cells[i][j] = text
    for (first, j), (last, last_column) in facts.merges:
        if j == last_column and j in cells.get(first, ()):
            for i in range(first + 1, min(last + 1, top + len(values))):
                if any(cells[i].values()):  # a blank row stays one, as under a tall heading
                    cells[i][j] = cells[first][j]
    hidden = {i for rows in facts.hidden_rows for i in rows[: top + len(values)]}
    return [Row(i + 1, list(row.values()), is_hidden=i in hidden) for i, row in cells.items()]


def _text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def _named(path: Path, wanted: str, names: list[str]) -> str:
    for name in names:
        if name.casefold() == wanted.casefold():  # as the spreadsheets compare them
            return name
    raise InputError(
        f"{path}: no sheet is named {excerpt(wanted)}{suggestion(wanted, names)}; "
        f"it has {', '.join(map(excerpt, names))}"
    )
