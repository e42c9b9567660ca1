"""A workbook's sheets as CSV. This file runs as a process of its own, with little memory.

The library sizes its arrays by what the file claims, and aborts the process when it cannot: one
cell in a far corner, or one long text shared by every cell, would take the service down.
"""

import csv
import io
import marshal
import sys
from contextlib import suppress
from datetime import datetime, time
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum
from python_calamine import SheetVisibleEnum as Visibility

MOST_CELLS = 32_000_000
STORED_NUMBER = "\x01"  # Marks a fraction stored as a number. XML cannot hold this character.
TOO_LARGE = 3
_MEMORY_BYTES = 1400 * 2**20


def main(most_bytes: int, wanted: str | None) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # A lower limit is in force already.
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in listed if sheet.visible == Visibility.Visible]
    names = visible
    if wanted is not None:
        names = [s.name for s in listed if s.name.casefold().strip() == wanted.casefold().strip()]
    sheets = []
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        text = _as_csv(sheet, most_bytes)
        most_bytes -= len(text) + 10 * sheet.height
        left = (sheet.start or (0, 0))[1]
        merges = [[a, b - left, c, d - left] for (a, b), (c, d) in sheet.merged_cell_ranges]
        sheets.append((text, name, merges))
        del sheet
    marshal.dump((visible, sheets), sys.stdout.buffer)


def _as_csv(sheet: CalamineSheet, most_bytes: int) -> bytes:
    if sheet.height * sheet.width > MOST_CELLS:
        sys.exit(TOO_LARGE)
    if not sheet.height:
        return b""
    text = io.TextIOWrapper(buffer := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(text)
    for row in sheet.iter_rows(preserve_errors=True):
        writer.writerow(map(_as_text, row))
        if buffer.tell() > most_bytes:
            sys.exit(TOO_LARGE)
    text.flush()
    return buffer.getvalue()


def _as_text(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else f"{STORED_NUMBER}{cell!r}"
    if isinstance(cell, datetime):
        return cell.date() if cell.time() == time.min else cell.isoformat()
    return cell.value if isinstance(cell, CellError) else cell


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else None)
