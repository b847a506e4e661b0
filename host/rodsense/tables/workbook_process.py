"""Writes a workbook's visible sheets as CSV files, and prints their names as JSON.

It runs as a process of its own, because the parser lays a sheet out in full and aborts where memory fails:
two cells in opposite corners of a 2 kB file ask for 500 GB.
"""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

TOO_LARGE = 3
BUILT_IN_DATE_FORMATS = (14, 15, 16, 17, 27, 28, 29, 30, 31, 36, 57, 58)  # from 27 on, East Asian


def _text(cell: object) -> object:
    if type(cell) is float:
        # 15 digits are what a spreadsheet shows. A fourth decimal keeps 1.234 from looking like thousands.
        text = f"{cell:.15g}"
        return f"{text}0" if text[-4:-3] == "." else text
    if type(cell) is timedelta:
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell


def _xlsx_dates_alone(archive: ZipFile, title: str) -> set[str]:
    """The cells, such as "A5", whose format shows a date and no time of day."""
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = dict.fromkeys(map(str, BUILT_IN_DATE_FORMATS), "d") | {
        each.attrib["numFmtId"]: re.sub(r'"[^"]*"|\[[^]]*]', "", each.attrib["formatCode"]).lower()
        for each in styles.iterfind("{*}numFmts/*")
    }
    codes = (formats.get(each.get("numFmtId", ""), "") for each in styles.iterfind("{*}cellXfs/*"))
    dates = "|".join(str(at) for at, code in enumerate(codes) if "d" in code and "h" not in code)
    if not dates:
        return set()
    tabs = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    own = next(tab.attrib.values() for tab in tabs if tab.get("name") == title)
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") in own)
    cells = archive.read("xl/" + target.removeprefix("/xl/"))
    return {cell.decode() for cell in re.findall(rf'c r="(\w+)"[^>]* s="(?:{dates})"'.encode(), cells)}


def _midnight_test(path: Path, sheet: Any) -> Callable[[int, int], bool]:
    """The parser gives midnight and a date with no time alike. Only xlsx shows the cell's format."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            if "xl/styles.xml" in archive.namelist():
                alone = _xlsx_dates_alone(archive, sheet.name)
                return lambda row, column: f"{_letters(column + sheet.start[1])}{row + 1}" not in alone
    timed = {at for row in sheet.iter_rows() for at, cell in enumerate(row) if type(cell) is datetime}
    return lambda _, column: column in timed


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _rows(path: Path, sheet: Any, merges: list[Any]) -> Iterator[list[object]]:
    """A cell that is merged down several rows, such as a day's date, stands in each of them."""
    downwards: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in merges:
        if bottom > top and 0 <= left - sheet.start[1] < sheet.width:
            downwards.setdefault(top, []).append((left - sheet.start[1], bottom))
    carried: list[tuple[int, int, object]] = []
    is_midnight = None
    for at, row in enumerate(sheet.iter_rows()):
        if date in map(type, row):
            is_midnight = is_midnight or _midnight_test(path, sheet)
            for column, cell in enumerate(row):
                if type(cell) is date and is_midnight(at, column):
                    row[column] = f"{cell} 00:00:00"
        if carried or at in downwards:
            carried = [each for each in carried if each[1] >= at]
            carried += [(column, bottom, row[column]) for column, bottom in downwards.get(at, ())]
            for column, _, cell in carried:
                row[column] = cell
        yield row


def convert(path: Path, folder: Path, most_cells: int, most_characters: int) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

    titles: list[str] = []
    with path.open("rb") as file:  # by content, since a file's ending is often wrong
        is_ods = b"opendocument" in file.read(128)
        file.seek(0)
        workbook = load_workbook(file)
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
        if sheet.end is None:
            continue
        most_cells -= (sheet.end[0] + 1) * sheet.width
        with (folder / str(len(titles))).open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out, lineterminator="\n")
            for row in _rows(path, sheet, merges=[] if is_ods else sheet.merged_cell_ranges or []):
                most_characters -= writer.writerow(map(_text, row))
                if min(most_cells, most_characters) < 0:
                    raise MemoryError
        titles.append(about.name)
    return titles


if __name__ == "__main__":
    most_memory_bytes, most_cells, most_characters = map(int, sys.argv[3:])
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if not 0 <= soft < most_memory_bytes:
            resource.setrlimit(resource.RLIMIT_AS, (most_memory_bytes, hard))
    try:
        print(json.dumps(convert(Path(sys.argv[1]), Path(sys.argv[2]), most_cells, most_characters)))
    except MemoryError:
        sys.exit(TOO_LARGE)
