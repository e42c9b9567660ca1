"""Which rows under the header are data, and why each of the others is set aside."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from closs.core.arrays import Bools, Ints
from closs.core.errors import InputError, quote
from closs.core.notes import Note
from closs.tables.formulas import unguard
from closs.tables.grid import Grid, filled, matches, spelling_keys, to_numpy
from closs.tables.header import Header

_CREDITS = (
    r"(?:data )?sources?|(?:foot)?notes?|quelle|kilde|fuente|copyright|©|(?:last )?updated"
    r"|(?:report )?(?:generated|downloaded|retrieved|extracted|exported|printed)"
)
_CREDIT = rf"(?:{_CREDITS})(?: on| at| by)? *:.*|# \D.*|©.*"
_PROSE = rf"{_CREDIT}|[-=_*#]{{3,}}|[*†‡#].*|.*: .*|(?:\S+\s+){{6}}.*"
_IF_MISSING = "Write NA for a missing count."
_TAIL_ROWS = 100
_HIDDEN_ROWS = {"show suppressed: false": "small", "show zero values: false": "zero"}


@dataclass
class Rows:
    """The rows still kept, and a note for each reason that others are not."""

    grid: Grid
    kept: Bools
    notes: list[Note] = field(default_factory=list)
    """On rows that were set aside."""
    remarks: list[Note] = field(default_factory=list)
    """On anything else."""

    def set_aside(self, rows: Bools | Ints, code: str, message: str) -> None:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if (rows := rows[self.kept[rows]]).size:
            self.kept[rows] = False
            self.notes.append(Note(code, message, self.grid.lines[rows].tolist()))

    def remark(self, rows: Bools | Ints, code: str, message: str) -> None:
        if lines := self.grid.lines[rows].tolist():
            self.remarks.append(Note(code, message, lines))

    def refuse(self, wrong: Bools, message: str, field: str, column: int) -> None:
        """An error that names the line and shows the cell, for `{}` in the message."""
        faults = [
            fault
            for row in np.flatnonzero(wrong & self.kept)[:20]
            for fault in InputError(
                message.replace("{}", quote(self.grid.columns[column][row].as_py())),
                field,
                line=int(self.grid.lines[row]),
                column=self.grid.names[column],
            ).faults
        ]
        if faults:
            raise InputError.of(faults)


def find_rows(header: Header, grid: Grid, has_data: Bools, used: set[int]) -> Rows:
    """Set aside what stands around and between the rows of data."""
    rows = Rows(grid, np.ones(len(grid), bool))
    above = header.sheet.heads[header.record.separator][: header.record.index]
    if titles := [record.line for record in above if any(record.cells)]:
        rows.notes.append(Note("title-rows", "Rows above the header were set aside.", titles))

    # Only rows with no number, and the last few, need a closer look.
    doubtful = ~has_data
    doubtful[-_TAIL_ROWS:] = True
    for column in used:
        doubtful |= to_numpy(pc.equal(grid.columns[column], grid.names[column]))
    at = np.flatnonzero(doubtful)
    cells, repeats, rules = (np.zeros(len(at), np.intp) for _ in range(3))
    first = pa.repeat("", len(at))
    for name, column in zip(grid.names, grid.columns, strict=True):
        texts = column.take(at)
        first = pc.if_else(cells == 0, texts, first)
        cells += filled(texts)
        repeats += to_numpy(pc.equal(pc.utf8_lower(texts), pc.utf8_lower(name)))
        rules += matches(texts, "[-=_]{3,}")

    width = len(grid.names)
    blank = (cells == 0) & (grid.widths[at] <= width)
    if width == 1:  # Here a blank row might be meant as a missing count.
        inside = blank & (at < np.flatnonzero(has_data).max(initial=0))
        rows.set_aside(at[inside], "blank-rows", f"Blank rows were set aside. {_IF_MISSING}")
    rows.kept[at[blank]] = False
    repeated = (repeats == cells) & ((cells > 1) | ~has_data[at])
    rows.set_aside(at[repeated], "repeated-header", "The header stands again, and was set aside.")

    after_blank = np.append(False, blank[:-1] & (np.diff(at) == 1))
    credit = matches(first, _CREDIT) | (after_blank & matches(first, rf"(?:{_CREDITS})\b.*"))
    prose = matches(first, _PROSE)
    lone = (cells == 1) & ((width > 2) | (grid.widths[at] < width) | prose)
    text = ~has_data[at] & (lone | credit | ((rules == cells) & ~blank))
    data = has_data & rows.kept
    data[at[credit]] = False
    last = len(data) - 1 - data[::-1].argmax() if data.any() else -1
    # A row with a name and no count is data until a gap or a sentence ends the table.
    ends = (at > last) & (text | credit | (after_blank & (prose | (cells == 1))))
    footer = at >= at[ends].min(initial=len(grid))
    rows.set_aside(at[footer], "footer", f"Notes under the table were set aside. {_IF_MISSING}")
    rows.set_aside(at[text], "text-rows", f"Rows with no number were set aside. {_IF_MISSING}")
    for setting, which in _HIDDEN_ROWS.items():
        message = (
            f"The footer says that rows with {which} counts were left out, which biases the "
            "estimates upward. Export the table again with them shown."
        )
        rows.remark(at[footer & matches(first, setting)], "rows-absent", message)
    return rows


def refuse_overflow(rows: Rows) -> None:
    grid = rows.grid
    if (wide := np.flatnonzero(rows.kept & (grid.widths > len(grid.names)))).size:
        raise InputError(
            f"This row has more cells than the header's {len(grid.names)}. Put quotes around any "
            "cell that holds the separator, and give every column a name.",
            line=int(grid.lines[wide[0]]),
        )


def filter_rows(rows: Rows, header: Header, option: str, conditions: list[str]) -> set[int]:
    """Apply `where` or `skip`, and give the columns that it looked at."""
    values: dict[int, list[str]] = {}
    for condition in conditions:
        # Names and values can both hold a colon.
        cuts = [cut for cut, character in enumerate(condition[:500]) if character == ":"]
        if not cuts:
            raise InputError(f"Give Column:value, not {quote(condition)}.", option)
        cut = next((cut for cut in cuts if header.holds(condition[:cut])), cuts[0])
        values.setdefault(header.index(condition[:cut], option), []).append(
            condition[cut + 1 :].strip()
        )
    left_out = np.zeros(len(rows.grid), bool)
    for column, wanted in values.items():
        found = _rows_with(rows, column, wanted, option)
        left_out |= ~found if option == "where" else found
    rows.set_aside(left_out, option, f"Rows were set aside by `{option}`.")
    return set(values)


def _rows_with(rows: Rows, column: int, wanted: list[str], option: str) -> Bools:
    names, codes = rows.grid.encoded(column)
    held, asked = spelling_keys(unguard(names)), spelling_keys(pa.array(wanted))
    for absent in np.flatnonzero(~to_numpy(pc.is_in(asked, held))):
        present = ", ".join(map(quote, names.take(np.unique(codes[rows.kept])[:20]).to_pylist()))
        message = f"No row holds {quote(wanted[absent])}. Its values include: {present}."
        raise InputError(message, option, column=rows.grid.names[column])
    return to_numpy(pc.is_in(held, asked))[codes]
