"""One sheet of a workbook as rows of cells."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from bagrisk.errors import InputError, excerpt, suggestion
from bagrisk.files.rows import Row

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def read_workbook(path: Path, sheet: str | None) -> tuple[list[Row], str]:
    """The rows of the named sheet, or else of the first that is visible; and its name."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
            name = visible[0] if sheet is None else _named(path, sheet, [s.name for s in sheets])
            table = workbook.get_sheet_by_name(name, load_merged_cells=False)
            values: list[Any] = table.to_python(preserve_errors=True)
            first_line = (table.start or (0, 0))[0] + 1
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            _refuse_uncalculated(path, name)
    except InputError:
        raise
    except Exception as error:  # a damaged archive can fail in any layer
        raise InputError(f"{path}: this is not a workbook that can be read ({error})") from None
    return [Row(line, list(map(_text, row))) for line, row in enumerate(values, first_line)], name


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


def _refuse_uncalculated(path: Path, sheet: str) -> None:
    """A script that writes a formula stores nothing for its value, or 0 and a request to update."""
    with ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        entry = next(s for s in book.iterfind(".//{*}sheet") if s.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if not FORMULA.search(content):
        return
    formulas = ElementTree.fromstring(content).findall(".//{*}c[{*}f]")
    stored = [cell.findtext("{*}v") or "" for cell in formulas]
    asks_update = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    are_stand_ins = asks_update and set(stored) <= {"0", ""}
    for cell, value in zip(formulas, stored, strict=True):
        if are_stand_ins or (not value and cell.get("t") != "str"):
            raise InputError(
                f"{path}, cell {cell.get('r')}: its formula was never calculated; "
                "open the workbook in a spreadsheet, recalculate it, and save it"
            )
