"""The table in a file: its header, its rows of data, and which column is what."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from closs.core.arrays import Bools
from closs.core.errors import InputError, quote
from closs.tables.grid import Grid, filled
from closs.tables.header import Header, find_headers, guess_header
from closs.tables.numbers import Kind, NumberReader, Numbers
from closs.tables.options import MEASURES, NAME_FIELDS, FileOptions, Named
from closs.tables.rows import Rows, filter_rows, find_rows, refuse_overflow
from closs.tables.sheet import Sheet
from closs.tables.totals import Totals


@dataclass(frozen=True)
class FileTable:
    rows: Rows
    roles: dict[str, list[int]]
    reader: NumberReader
    measured: dict[int, Numbers]
    """The columns of counts or values."""
    amounts: dict[int, Numbers]
    """The columns of exposures or standard errors."""
    pooled: bool


def the_header(sheets: list[Sheet], named: Named) -> Header:
    headers = find_headers(sheets, named)
    if len(headers) > 1:
        listed = ", ".join(quote(str(header.sheet.name)) for header in headers[:50])
        raise InputError(f"Several sheets hold these columns. Choose one of: {listed}.", "sheet")
    if headers:
        return headers[0]
    likeliest = guess_header(sheets)
    likeliest.refuse_merged()
    likeliest.roles(named)
    measure = next(field for field in MEASURES if field in named)
    message = f"Name the column that holds the {measure}, as in {measure}=Name. {likeliest.listing}"
    raise InputError(message, measure, line=likeliest.record.line)


def find_table(
    header: Header, grid: Grid, roles: dict[str, list[int]], options: FileOptions, pooled: bool
) -> FileTable:
    """Read the counts, and set aside every row that is not data. Bad cells are left for later."""
    names = list(dict.fromkeys(index for field in NAME_FIELDS for index in roles.get(field, [])))
    grid = _unmerge(header, grid, names + roles.get("covariates", []))
    reader = NumberReader(grid, options, set(names))
    measured = {
        column: reader.read(column, counts=field == "counts")
        for field in MEASURES
        for column in roles.get(field, [])
    }
    has_data = np.any([numbers.kinds < Kind.BLANK for numbers in measured.values()], axis=0)
    rows = find_rows(header, grid, has_data, {*names[:1], *list(measured)[:1]})
    refuse_overflow(rows)
    chosen = filter_rows(rows, header, "where", options.where)
    filter_rows(rows, header, "skip", options.skip)
    for column in roles.get("periods", []):
        message = "A block of rows with no period was set aside as a summary."
        rows.set_aside(_blank_at_an_end(rows, column), "summary-rows", message)

    counts = None
    if "counts" in roles:
        low = reduce(np.add, (numbers.low for numbers in measured.values()))
        high = reduce(np.add, (numbers.high for numbers in measured.values()))
        counts = low, high
    numeric = {*measured, *roles.get("exposure", []), *roles.get("standard_errors", [])}
    searched = [column for column in range(len(grid.names)) if column not in numeric | chosen]
    amounts = {column: reader.read(column) for column in numeric - set(measured)}
    exposure = amounts[roles["exposure"][0]].low if "exposure" in roles else None
    Totals(rows, names, searched, counts, exposure, pooled).set_aside()
    return FileTable(rows, roles, reader, measured, amounts, pooled)


def _blank_at_an_end(rows: Rows, column: int) -> Bools:
    """The rows before the column's first entry and after its last, unless blanks lie between."""
    has_entry = filled(rows.grid.columns[column])
    entries = np.flatnonzero(has_entry & rows.kept)
    blank = rows.kept & ~has_entry
    if not entries.size or blank[entries[0] : entries[-1]].any():
        return np.zeros(len(blank), bool)
    return blank


def _unmerge(header: Header, grid: Grid, columns: list[int]) -> Grid:
    """A name merged over several rows belongs to each of them."""
    if not header.sheet.merges:
        return grid
    top, left, bottom, _ = np.array(header.sheet.merges).T
    top, bottom = (
        np.clip(end - header.record.index - 1, -1, len(grid) - 1) for end in (top, bottom)
    )
    cells = list(grid.columns)
    for column in columns:
        here = (left == column) & (top >= 0)
        steps = np.zeros(len(grid) + 1, np.intp)
        np.add.at(steps, top[here] + 1, 1)
        np.add.at(steps, bottom[here] + 1, -1)
        source = np.where(np.cumsum(steps[:-1]) > 0, 0, np.arange(len(grid)))
        cells[column] = cells[column].take(np.maximum.accumulate(source))
    return replace(grid, columns=cells)
