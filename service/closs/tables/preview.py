"""What a file holds and how it was understood, with a guess at the columns when none is named."""

import re

import numpy as np

from closs.operations.limits import Limits
from closs.operations.preview import Holds, PreviewColumn, PreviewReply, SetAside
from closs.tables.fields import read_fields
from closs.tables.grid import Grid, combine, encode, filled, fold, matches
from closs.tables.header import Header, find_headers, guess_header
from closs.tables.numbers import Kind, NumberReader
from closs.tables.options import MEASURES, FileOptions, Named
from closs.tables.rows import Rows
from closs.tables.sheet import Sheet
from closs.tables.table import find_table, the_header

_SHOWN_ROWS = 20
_SAMPLE_ROWS = 2000
_DATE = r"\d{4}[-/ ]?(?:[qwm]\d\d?|[-/]\d\d?(?:[-/]\d\d?.*)?)|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
_HINTS = {
    "periods": r"\b(year ?month|year|month|date|period|week|quarter|day)\b",
    "strata": r"\b(ages?|stratum|strata)\b",
    "exposure": r"\bpop|exposure|person|expected|denominator|residents|at risk|einwohner"
    r"|habitant|bevölk|befolk|innbygg|población",
    "counts": r"count\b|counts|deaths|cases|events|incidents|observed|claims|calls|number",
    "standard_errors": r"standard error|^se$|std ?err",
    "code": r"\b(code|id|fips|zip|zcta|geoid)\b",
    "derived": r"rate|percent|%|ratio|average|mean",
}


def preview_table(
    sheet_names: list[str],
    sheets: list[Sheet],
    named: Named,
    options: FileOptions,
    pooled: bool,
    limits: Limits,
) -> PreviewReply:
    guessed = not any(named[field] for field in MEASURES)
    if guessed:
        header = next(iter(find_headers(sheets, named)), None) or guess_header(sheets)
    else:
        named = {f: names for f, names in named.items() if names or f not in MEASURES}
        header = the_header(sheets, named)
    header.refuse_merged()
    grid = header.sheet.grid(header.record, header.names, limits)
    roles = header.roles(named)
    contents = _contents(grid, options)
    if guessed:
        free = [field for field, names in named.items() if names is None and field not in roles]
        roles = _guess_roles(header, grid, contents, roles, free)

    rows = Rows(grid, np.any([filled(column) for column in grid.columns], axis=0))
    if any(field in roles for field in MEASURES):
        table = find_table(header, grid, roles, options, pooled)
        rows = table.rows
        if not guessed:
            read_fields(table, limits)
    role_of = {column: field for field, columns in reversed(roles.items()) for column in columns}
    shown = np.flatnonzero(rows.kept)[:_SHOWN_ROWS]
    return PreviewReply(
        sheets=sheet_names,
        sheet=header.sheet.name,
        header_line=header.record.line,
        columns=[
            PreviewColumn(name=name, holds=contents[index], role=role_of.get(index))
            for index, name in enumerate(grid.names)
        ],
        guessed=guessed,
        row_count=int(rows.kept.sum()),
        rows=[rows.grid.row(row) for row in shown],
        lines=grid.lines[shown].tolist(),
        set_aside=_set_aside(header, rows),
        notes=rows.notes + rows.remarks,
    )


def _set_aside(header: Header, rows: Rows) -> list[SetAside]:
    titles = {record.line: record.cells for record in header.sheet.heads[header.record.separator]}
    shown = sorted((line, note.code) for note in rows.notes for line in note.rows[:_SHOWN_ROWS])
    return [
        SetAside(
            line=line,
            reason=code,
            cells=titles[line]
            if line < header.record.line
            else rows.grid.row(int(np.searchsorted(rows.grid.lines, line))),
        )
        for line, code in shown
    ]


def _contents(grid: Grid, options: FileOptions) -> list[Holds]:
    """What most of each column's cells are, judged on rows that are more than a line of text."""
    heads = [column[:_SAMPLE_ROWS] for column in grid.columns]
    at = np.flatnonzero(np.sum([filled(cells) for cells in heads], axis=0) >= min(2, len(heads)))
    stored = {column: marks[at] for column, marks in grid.stored_numbers.items()}
    columns = [cells.take(at) for cells in heads]
    sample = Grid(grid.names, columns, at, grid.widths[at], grid.comma_separated, stored)
    reader = NumberReader(sample, options, set())

    def holds(column: int) -> Holds:
        cells, numbers = columns[column], reader.read(column, counts=True)
        entries = filled(cells).sum()
        if not entries:
            return "nothing"
        if 2 * matches(cells, _DATE).sum() > entries:
            return "dates"
        numeric = np.isin(numbers.kinds, (Kind.NUMBER, Kind.AMBIGUOUS)).sum()
        if numeric <= (numbers.kinds == Kind.TEXT).sum() or matches(cells, r"0\d+").any():
            return "text"
        return "whole-numbers" if (numbers.low == np.floor(numbers.low)).all() else "numbers"

    return list(map(holds, range(len(columns))))


def _guess_roles(
    header: Header, grid: Grid, contents: list[Holds], roles: dict[str, list[int]], free: list[str]
) -> dict[str, list[int]]:
    roles = dict(roles)
    names = [fold(name) for name in grid.names]

    def hinted(hint: str, columns: list[int]) -> list[int]:
        return [column for column in columns if re.search(_HINTS[hint], names[column])]

    def left(*kinds: Holds) -> list[int]:
        taken = {column for columns in roles.values() for column in columns}
        return [c for c, holds in enumerate(contents) if holds in kinds and c not in taken]

    def amounts(*kinds: Holds) -> list[int]:
        columns = [column for column in left(*kinds) if header.record.cells[column]]
        others = {c for hint in ("code", "derived", "periods") for c in hinted(hint, columns)}
        return [column for column in columns if column not in others]

    def give(field: str, columns: list[int]) -> None:
        if columns and field in free and field not in roles:
            roles[field] = columns

    history = [c for c in left("whole-numbers") if re.search(r"\b(19|20)\d\d", names[c])]
    if len(history) < 3:
        give("periods", (hinted("periods", left("whole-numbers", "text")) or left("dates"))[:1])
    give("strata", hinted("strata", left("text"))[:1])
    give("exposure", hinted("exposure", amounts("whole-numbers", "numbers"))[:1])
    if "values" not in roles:
        whole = amounts("whole-numbers")
        give("counts", history if len(history) > 2 else (hinted("counts", whole) or whole)[:1])
    if "counts" not in roles:
        give("standard_errors", hinted("standard_errors", left("whole-numbers", "numbers"))[:1])
        give("values", left("numbers")[:1])
    measure = next((roles[field][0] for field in MEASURES if field in roles), 0)
    candidates = left("text") + hinted("code", left("whole-numbers"))
    apart = roles.get("periods", []) + roles.get("strata", [])
    give("labels", _telling_apart(grid, measure, candidates, apart))
    return roles


def _telling_apart(grid: Grid, measure: int, candidates: list[int], apart: list[int]) -> list[int]:
    """The first column, or else the first few, that leaves no two rows the same."""
    data = np.all([filled(grid.columns[c][:_SAMPLE_ROWS]) for c in [measure, *apart]], axis=0)
    at = np.flatnonzero(data)
    candidates = [
        c for c in candidates[:20] if 2 * filled(grid.columns[c].take(at)).sum() > len(at)
    ]
    codes = {column: encode(grid.columns[column].take(at))[1] for column in candidates + apart}
    for columns in [[c] for c in candidates] + [candidates[:2], candidates[:3]]:
        key = combine([codes[column] for column in columns + apart], len(at))
        if len(np.unique(key)) == len(at):
            return columns
    return candidates[:1]
