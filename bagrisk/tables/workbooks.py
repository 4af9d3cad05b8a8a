"""Reading one sheet of a spreadsheet workbook as rows of text cells.

The library calamine reads the values. Hidden rows, formulas and some errors come from the
workbook's own XML.
"""

import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from bagrisk.core.errors import InputError, excerpt, suggestion
from bagrisk.tables.cells import SPREADSHEET_ERROR, Row, number_text

# The first bytes of a zip archive (.xlsx, .ods), and of a compound file (.xls).
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row\b(?=[^>]* hidden="(?:1|true)")[^>]* r="(\d+)"')
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Cell = tuple[int, int]  # its row and its column, from 0
Merge = tuple[Cell, Cell]  # the first cell and the last


@dataclass
class SheetFacts:
    """A sheet's hidden rows, merged cells and error cells, which its plain values do not show."""

    hidden_rows: list[range] = field(default_factory=list)  # from 0
    merges: list[Merge] = field(default_factory=list)
    errors: dict[Cell, str] = field(default_factory=dict)  # such as #DIV/0!


def is_workbook(path: Path) -> bool:
    """Return whether a file is a workbook, by its first bytes, since suffixes can be wrong."""
    try:
        with path.open("rb") as file:
            return file.read(4) in SIGNATURES
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_workbook(path: Path, sheet: str | None) -> tuple[list[Row], str]:
    """Return the rows and the name of the workbook's sheet called `sheet`.

    By default the sheet is the first visible one that is not empty.
    """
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
                facts = _facts_of_ods(archive, name)
            elif archive and "xl/workbook.xml" in parts:
                facts = _facts_of_xlsx(archive, path, name)
            facts.merges += [] if is_ods else table.merged_cell_ranges
    except InputError:
        raise
    except Exception as error:  # a damaged archive can fail in any layer
        raise InputError(f"{path}: this is not a workbook that can be read ({error})") from None
    return _rows(values, table.start or (0, 0), facts), name


def _rows(values: list[list[object]], start: tuple[int, int], facts: SheetFacts) -> list[Row]:
    """Return a sheet's `values`, which begin at the cell `start`, as rows of text.

    Cells that are merged down one column all get the value of the first.
    """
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
    return number_text(value) if isinstance(value, float) else str(value).strip()


def _named(path: Path, wanted: str, names: list[str]) -> str:
    for name in names:
        if name.casefold() == wanted.casefold():  # as the spreadsheets compare them
            return name
    raise InputError(
        f"{path}: no sheet is named {excerpt(wanted)}{suggestion(wanted, names)}; "
        f"it has {', '.join(map(excerpt, names))}"
    )


def _facts_of_xlsx(archive: ZipFile, path: Path, sheet: str) -> SheetFacts:
    """Return an .xlsx sheet's hidden rows. A formula that was never calculated is refused."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(s for s in book.iterfind(".//{*}sheet") if s.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(element.attrib["Target"] for element in links if element.get("Id") == link)
    content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if FORMULA.search(content):
        _refuse_uncalculated(path, book, ElementTree.fromstring(content))
    return SheetFacts([range(int(row) - 1, int(row)) for row in HIDDEN_ROW.findall(content)])


def _refuse_uncalculated(path: Path, book: ElementTree.Element, sheet: ElementTree.Element) -> None:
    """Raise an error if an .xlsx sheet has a formula that was never calculated.

    A script that writes a formula leaves it with no value, or with 0 and a request to recalculate.
    """
    asks_update = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    for cell in sheet.iterfind(".//{*}c[{*}f]"):
        value = cell.findtext("{*}v") or ""
        if (asks_update and value in ("0", "")) or (not value and cell.get("t") != "str"):
            raise InputError(
                f"{path}, cell {cell.get('r')}: its formula was never calculated; "
                "open the workbook in a spreadsheet, recalculate it, and save it"
            )


def _facts_of_ods(archive: ZipFile, sheet: str) -> SheetFacts:
    """Return an .ods sheet's hidden rows, merged cells and errors, which calamine omits."""
    tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{TABLE}table")
    table = next(element for element in tables if element.get(f"{TABLE}name") == sheet)
    facts = SheetFacts()
    for rows, row in _placed(table.iter(f"{TABLE}table-row"), "number-rows-repeated"):
        if row.get(f"{TABLE}visibility") in ("collapse", "filter"):
            facts.hidden_rows.append(rows)
        for columns, cell in _placed(iter(row), "number-columns-repeated"):
            first = rows.start, columns.start
            height, width = (_count(cell, f"number-{k}-spanned") for k in ("rows", "columns"))
            if height > 1:
                facts.merges.append((first, (first[0] + height - 1, first[1] + width - 1)))
            text = "".join(cell.itertext()).strip()
            if SPREADSHEET_ERROR.fullmatch(text) or re.fullmatch(r"Err:\d+", text):
                facts.errors |= {(i, j): text for i in rows for j in columns}
    return facts


def _placed(
    elements: Iterator[ElementTree.Element], repeats: str
) -> Iterator[tuple[range, ElementTree.Element]]:
    """Yield the range of positions that each row or cell of an .ods sheet fills, and its element.

    One element may stand for many equal ones, whose number is in the attribute `repeats`.
    """
    places = range(0)
    for element in elements:
        places = range(places.stop, places.stop + _count(element, repeats))
        yield places, element


def _count(element: ElementTree.Element, attribute: str) -> int:
    return int(element.get(TABLE + attribute, 1))
