"""Finding the rows that add up other rows. A matching sum alone proves nothing: it takes a name."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from closs.core.arrays import Bools, Floats, Ints
from closs.tables.grid import codes_of, combine, filled, fold, holds, matches
from closs.tables.rows import Rows

# A total, whatever the sum says.
TOTAL = (
    r"[(\[*]*(?:(?:.*[ ,(-]|sub)?totals?|sum|overall|all(?: ages| persons| races| sexes)?"
    r"|both sexes|(?:city|county|state|nation|country|region|district|province|system)[ -]?wide"
    r"|total[te]|totaal|(?:ins)?gesamt|summ[ae]|i alt|ensemble)[)\]*:. ]*"
)
# A total if the sum agrees.
_PERHAPS = rf"{TOTAL}|(?:.*[ (])?(?:(?:sub)?totals?|all|overall|combined)\b.*|sum of .*"
_COMPANY = r".*\b(?:ltd|limited|inc|llc|plc|gmbh|corp|co)\.?"
_ANY_SIGN = r"(?i)tota|all|sum|wide|both|gesamt|i alt|ensemble|combined"
_MOST_PATTERNS = 16


@dataclass(frozen=True)
class Totals:
    rows: Rows
    names: list[int]
    """The columns that say which row is which."""
    searched: list[int]
    """The columns in which a total may be named."""
    counts: tuple[Floats, Floats] | None
    """Each row's least and greatest count; None where values do not add up."""
    pooled: bool

    def set_aside(self) -> None:
        rows = self.rows
        sure = np.zeros(len(rows.grid), bool)
        for column, (named, _) in self._signs.items():
            # Elsewhere, "Total" or "Statewide" can describe an ordinary row.
            trusted = self.pooled or column in self.names or not self.names
            trusted |= fold(rows.grid.names[column]) == "notes"
            sure |= named & (trusted | self._unnamed)
        totals = sure.copy()
        if self.counts is not None:
            totals |= self._confirmed(sure)
            at = np.flatnonzero(totals)
            if at.size:
                details = rows.kept & ~totals
                agrees = self._compare(at, details, None)[0] | self._ends_a_run(at, details)
                message = "These totals differ from the sum of their rows, and were set aside."
                rows.set_aside(at[~agrees], "total-mismatch", message)
        rows.set_aside(totals, "total-rows", "Rows that total other rows were set aside.")

    @cached_property
    def _unnamed(self) -> Bools:
        blanks = [~filled(self.rows.grid.columns[column]) for column in self.names]
        return np.any(blanks, axis=0) if blanks else np.zeros(len(self.rows.grid), bool)

    @cached_property
    def _signs(self) -> dict[int, tuple[Bools, Bools]]:
        """For each column with any, the rows named as totals and the rows that may be totals."""
        kept, signs = self.rows.kept, {}
        for column in self.searched:
            cells = self.rows.grid.columns[column]
            named = np.zeros(len(cells), bool)
            perhaps = ~filled(cells) & (self.pooled or column in self.names)
            if holds(cells, _ANY_SIGN):
                at = np.flatnonzero(matches(cells, _PERHAPS))
                named[at] = matches(cells.take(at), TOTAL)
                perhaps[at] = ~matches(cells.take(at), _COMPANY)
            # A column that says "Total" throughout only describes the table.
            if (perhaps & kept).any() and (kept & ~named).any():
                signs[column] = named & kept, perhaps & kept
        return signs

    @cached_property
    def _codes(self) -> dict[int, Ints]:
        columns = self.rows.grid.columns
        return {column: codes_of(columns[column]) for column in {*self.names, *self._signs}}

    def _confirmed(self, sure: Bools) -> Bools:
        """The rows whose name suggests a total, and whose count bears that out."""
        assert self.counts is not None
        confirmed = np.zeros(len(sure), bool)
        for column, (_, perhaps) in self._signs.items():
            live = self.rows.kept & ~sure & ~confirmed
            at = np.flatnonzero(perhaps & live)
            cells = self.rows.grid.columns[column].take(at)
            subtotals = at[matches(cells, r".*total.*")]
            live[subtotals] = False
            confirmed[subtotals] = self._ends_a_run(subtotals, live)
            live[subtotals] = ~confirmed[subtotals]
            worded, at = filled(cells)[live[at]], at[live[at]]
            if not at.size:
                continue
            agrees, siblings, large = self._compare(at, live, column)
            # A name is judged as a whole, by those of its rows that can tell.
            name = self._codes[column][at]
            tells = (siblings > 1) & (self.counts[0][at] > 0)
            total = (2 * np.bincount(name, agrees & tells) > np.bincount(name, tells))[name]
            confirmed[at[total]] = True
            suspect = (2 * np.bincount(name, large & tells) > np.bincount(name, tells))[name]
            self.rows.remark(
                at[suspect & worded & ~total],
                "possible-total",
                "These rows are named like totals but differ from the sum of the others, so they "
                "were kept. If they are totals, set them aside with skip=Column:value.",
            )
        return confirmed

    def _compare(self, at: Ints, among: Bools, axis: int | None) -> tuple[Bools, Ints, Bools]:
        """Whether each row is the sum of its siblings, their number, and if it is near that sum.

        Siblings share the row's names, but for those along which it totals: `axis`, and any name
        that no ordinary row has.
        """
        assert self.counts is not None
        ordinary = among.copy()
        ordinary[at] = False
        columns = list(self._codes)
        shared = np.array(
            [np.isin(self._codes[c][at], self._codes[c][ordinary]) & (c != axis) for c in columns]
        )
        for index, column in enumerate(columns):  # Notes are blank beside totals and rows alike.
            if axis is None and column in self._signs:
                shared[index] &= ~self._signs[column][0][at]
        pattern = combine(list(shared.astype(np.intp)), len(at))
        own = combine([self._codes[column][at] for column in columns], len(at))
        agrees, large = np.zeros(len(at), bool), np.zeros(len(at), bool)
        siblings = np.zeros(len(at), np.intp)
        low, high = self.counts
        # Infinity would not cancel, so count the open-ended rows beside the sums.
        parts = [low, np.where(np.isinf(high), low, high), np.isinf(high), np.ones(len(low))]
        for code in np.argsort(-np.bincount(pattern))[:_MOST_PATTERNS]:
            if not (these := pattern == code).any():
                break
            keyed = np.compress(shared[:, these.argmax()], columns)
            key = combine([self._codes[column] for column in keyed], len(low))
            mine = [np.bincount(own, part[at])[own][these] for part in parts]
            sums = [np.bincount(key, part * among)[key[at[these]]] for part in parts]
            if axis is not None:
                sums = [everyone - itself for everyone, itself in zip(sums, mine, strict=True)]
            agrees[these] = _overlap(mine, sums)
            siblings[these] = np.rint(sums[3] / mine[3])
            large[these] = mine[0] >= 0.9 * sums[0]
        return agrees, siblings, large

    def _ends_a_run(self, at: Ints, details: Bools) -> Bools:
        """Whether each row is the sum of those since the last such row, or up to the next."""
        assert self.counts is not None
        if not at.size:
            return np.zeros(0, bool)
        low, high = self.counts
        run = np.searchsorted(at, np.flatnonzero(details))
        least, most = (np.bincount(run, part[details], len(at) + 1) for part in (low, high))
        several = np.bincount(run, minlength=len(at) + 1) > 1
        before, after = (
            several[side] & (least[side] <= high[at]) & (low[at] <= most[side]) & (low[at] > 0)
            for side in (slice(None, -1), slice(1, None))
        )
        return before | after


def _overlap(one: list[Floats], other: list[Floats]) -> Bools:
    return ((one[0] <= other[1]) | (other[2] > 0)) & ((other[0] <= one[1]) | (one[2] > 0))
