"""Writes a workbook's visible sheets as CSV files, and prints their names as JSON.

It runs as a process of its own, because the parser lays a sheet out in full and aborts where memory fails:
two cells in opposite corners of a 2 kB file ask for 500 GB.
"""

import csv
import json
import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

TOO_LARGE = 3


def _text(cell: object) -> object:
    if type(cell) is float:
        # 15 digits are what a spreadsheet shows. A fourth decimal keeps 1.234 from looking like thousands.
        text = f"{cell:.15g}"
        return f"{text}0" if text[-4:-3] == "." else text
    if type(cell) is timedelta:
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell


def _rows(sheet: Any, merges: list[Any]) -> Iterator[list[object]]:
    """A cell that is merged down several rows, such as a day's date, stands in each of them."""
    downwards: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in merges:
        if bottom > top and 0 <= left - sheet.start[1] < sheet.width:
            downwards.setdefault(top, []).append((left - sheet.start[1], bottom))
    carried: list[tuple[int, int, object]] = []
    for at, row in enumerate(sheet.iter_rows()):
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
            for row in _rows(sheet, merges=[] if is_ods else sheet.merged_cell_ranges or []):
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
