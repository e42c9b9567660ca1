"""Finding the header, which settles the sheet and the separator too."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from math import inf

from closs.core.errors import InputError, quote
from closs.tables.grid import fold
from closs.tables.options import MEASURES, OWN_NAMES, Named
from closs.tables.sheet import MOST_COLUMNS, Record, Sheet

_NUMBER = re.compile(r"[-+<]?\d[\d.,' ]*")
_PERIOD_WORD = re.compile(r"\d+|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    record: Record

    @cached_property
    def names(self) -> list[str]:
        cells = self.record.cells[: MOST_COLUMNS + 1]
        return [cell or f"column {index + 1}" for index, cell in enumerate(cells)]

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            indices.setdefault(fold(name), []).append(index)
        return indices

    def holds(self, name: str) -> bool:
        return fold(name) in self._by_folded_name

    def span(self, name: str) -> list[str] | None:
        """The ends of `first..last`, which stands for those columns and all between."""
        ends = name.split("..")
        if len(ends) == 2 and not self.holds(name) and all(map(self.holds, ends)):
            return ends
        return None

    def index(self, name: str, field: str) -> int:
        found = self._by_folded_name.get(fold(name), [])
        found = [index for index in found if self.names[index] == name] or found
        if not found:
            near = get_close_matches(fold(name)[:100], self._by_folded_name, n=1)
            guess = [self.names[self._by_folded_name[folded][0]] for folded in near]
            hint = "".join(f"Did you mean {quote(name)}? " for name in guess)
            message = f"There is no column {quote(name)}. {hint}{self.listing}"
            raise InputError(message, field, line=self.record.line)
        if len(found) > 1:
            message = "Several columns have this name. Give each its own, in a header of one row."
            raise InputError(message, field, line=self.record.line, column=name)
        return found[0]

    @property
    def listing(self) -> str:
        more = f" and {len(self.names) - 50:,} more" if len(self.names) > 50 else ""
        sheet = "" if self.sheet.name is None else f" of sheet {quote(self.sheet.name)}"
        return f"The columns{sheet} are: {', '.join(map(quote, self.names[:50]))}{more}."

    def roles(self, named: Named) -> dict[str, list[int]]:
        """The columns of each field that has any."""
        roles: dict[str, list[int]] = {}
        for field, names in named.items():
            for name in names or []:
                ends = [self.index(end, field) for end in self.span(name) or [name]]
                roles.setdefault(field, []).extend(range(min(ends), max(ends) + 1))
                if field in ("counts", "exposure"):
                    self._refuse_strays(field, self.names[min(ends) : max(ends) + 1])
                if len(set(roles[field])) < len(roles[field]):
                    raise InputError(f"{quote(name)} is named twice.", field)
        taken = {index for indices in roles.values() for index in indices}
        for field in (field for field, names in named.items() if names is None):
            own = [self.index(name, field) for name in OWN_NAMES[field] if self.holds(name)]
            if len(own := [index for index in own if index not in taken]) > 1:
                message = f"Two columns could be the {field}. Name one. {self.listing}"
                raise InputError(message, field, line=self.record.line)
            if own:
                roles[field] = own
            elif field in ("exposure", "standard_errors"):
                self._refuse_near_miss(field, taken)
        return roles

    def _refuse_strays(self, field: str, names: list[str]) -> None:
        """Between "Cases 2020" and "Cases 2021" there may well be a "Population 2020"."""
        forms = [_PERIOD_WORD.sub("#", fold(name)) for name in names]
        for name, form in zip(names, forms, strict=True):
            if forms[0] == forms[-1] != form:
                message = "This column is unlike the two ends of the range. Name each one to use."
                raise InputError(message, field, line=self.record.line, column=name)

    def _refuse_near_miss(self, field: str, taken: set[int]) -> None:
        """Without these two a table is still answered, so a misspelling would go unseen."""
        own = fold(OWN_NAMES[field][0]).removesuffix("s")
        for index, name in enumerate(self.names):
            folded = fold(name[:100])
            near = folded.startswith(f"{own} (") or get_close_matches(folded, [own], cutoff=0.8)
            if near and index not in taken:
                message = f"To use this column give {field}={quote(name)}, or else {field}=none."
                raise InputError(message, field, line=self.record.line, column=name)

    def refuse_merged(self) -> None:
        row, cells = self.record.index, self.record.cells
        above = self.sheet.heads[self.record.separator][row - 1].cells if row else []
        first = next(index for index, cell in enumerate(cells) if cell)
        for top, left, bottom, right in self.sheet.merges:
            title = left <= first and sum(map(bool, above)) <= 1
            over_columns = bottom == row - 1 and left < right and not title
            if top <= row <= bottom or (over_columns and any(above[left : left + 1])):
                raise InputError(
                    "The header has merged cells. Give each column one name, in a single row.",
                    line=self.record.line,
                )


def find_headers(sheets: list[Sheet], named: Named) -> list[Header]:
    """In each sheet that has one, the first row that holds the wanted columns."""
    wanted = [[name] for names in named.values() for name in names or []]
    measures = [field for field in MEASURES if field in named]
    if not any(named[field] for field in measures):
        wanted.append([name for field in measures for name in OWN_NAMES[field]])
    return [header for sheet in sheets if (header := _holding(sheet, wanted))]


def _holding(sheet: Sheet, wanted: list[list[str]]) -> Header | None:
    def fits(header: Header) -> bool:
        return all(any(header.holds(n) or header.span(n) for n in names) for names in wanted)

    found, last_line = [], inf
    for head in sorted(sheet.heads.values(), key=lambda head: -sum(len(r.cells) for r in head)):
        rows = (row for row in head if row.line <= last_line and any(row.cells))
        for header in filter(fits, (Header(sheet, row) for row in rows)):
            found.append(header)
            if _filled(header.record) > 1:
                last_line = header.record.line
                break
    # A title may be the very name of a column, so a lone cell gives way to a fuller row.
    return min(
        found,
        key=lambda h: (_filled(h.record) == 1, h.record.line, -len(h.record.cells)),
        default=None,
    )


def guess_header(sheets: list[Sheet]) -> Header:
    """With no column named: the row that heads the most rows of numbers."""
    guesses = [
        (*guess, sheet)
        for sheet in sheets
        for head in sheet.heads.values()
        if (guess := _guess(head))
    ]
    if not guesses:
        raise InputError("The file is empty.")
    _, record, sheet = max(guesses, key=lambda guess: guess[0])
    return Header(sheet, record)


def _guess(head: list[Record]) -> tuple[tuple[int, int], Record] | None:
    rows = [row for row in head if any(row.cells)]
    if not rows:
        return None
    numeric = {row.index for row in rows if any(map(_NUMBER.fullmatch, row.cells))}
    extents = Counter(_extent(row) for row in rows if row.index in numeric or not numeric)
    extent = max(extents, key=lambda extent: (extents[extent], extent))
    full = [row for row in rows if _extent(row) >= extent]
    # Titles can be as wide as the table. The header is the fullest row before the numbers begin.
    before = [row for row in full if row.index < min(numeric & {r.index for r in full}, default=1)]
    header = max(reversed(before), key=_filled, default=full[0])
    return (extents[extent] * bool(numeric) + bool(before), extent), header


def _filled(row: Record) -> int:
    return sum(map(bool, row.cells))


def _extent(row: Record) -> int:
    return max(index + 1 for index, cell in enumerate(row.cells) if cell)
