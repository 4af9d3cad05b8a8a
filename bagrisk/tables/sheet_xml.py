"""What a workbook's own XML says of a sheet, beyond the values that calamine reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from bagrisk.core.errors import InputError
from bagrisk.tables.row import SPREADSHEET_ERROR

FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row\b(?=[^>]* hidden="(?:1|true)")[^>]* r="(\d+)"')
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Cell = tuple[int, int]  # its row and its column, from 0
Merge = tuple[Cell, Cell]  # the first cell and the last


@dataclass
class SheetFacts:
    hidden_rows: list[range] = field(default_factory=list)  # from 0
    merges: list[Merge] = field(default_factory=list)
    errors: dict[Cell, str] = field(default_factory=dict)  # such as #DIV/0!


def facts_of_xlsx(archive: ZipFile, path: Path, sheet: str) -> SheetFacts:
    """A sheet's hidden rows. A formula that was never calculated is refused."""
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
    """A script that writes a formula stores nothing for its value, or 0 and a request to update."""
    asks_update = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    for cell in sheet.iterfind(".//{*}c[{*}f]"):
        value = cell.findtext("{*}v") or ""
        if (asks_update and value in ("0", "")) or (not value and cell.get("t") != "str"):
            raise InputError(
                f"{path}, cell {cell.get('r')}: its formula was never calculated; "
                "open the workbook in a spreadsheet, recalculate it, and save it"
            )


def facts_of_ods(archive: ZipFile, sheet: str) -> SheetFacts:
    """Calamine gives none of these for this format: to it, an error is an empty cell."""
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
    """Each element with the places that it fills: one may stand for many that are alike."""
    places = range(0)
    for element in elements:
        places = range(places.stop, places.stop + _count(element, repeats))
        yield places, element


def _count(element: ElementTree.Element, attribute: str) -> int:
    return int(element.get(TABLE + attribute, 1))
