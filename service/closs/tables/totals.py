"""Finding the rows that add up other rows. A matching sum alone proves nothing: it takes a name."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from closs.core.arrays import Bools, Floats, Ints
from closs.tables.grid import combine, filled, fold, holds, matches
from closs.tables.rows import Rows

# A total, whatever the sum says.
TOTAL = (
    r"[(\[*]*(?:(?:.*[ ,(-]|sub)?totals?|sum|overall|all(?: ages| persons| races| sexes)?"
    r"|both sexes|(?:city|county|state|nation|country|region|district|province|system)[ -]?wide"
    r"|total[te]|totaal|(?:ins)?gesamt|summ[ae]|i alt|ensemble)[)\]*:. ]*"
)
# A total if the sum agrees.
_PERHAPS = rf"{TOTAL}|(?:.*[ (])?(?:(?:sub)?totals?|all|overall|combined)\b.*|sum of .*"
_PERHAPS += r"|persons?|people|both|any|everyone"
_COMPANY = r".*\b(?:ltd|limited|inc|llc|plc|gmbh|corp|co)\.?"
_ANY_SIGN = r"(?i)tota|all|sum|wide|both|gesamt|i alt|ensemble|combined|person|people|any|everyone"
_MOST_PATTERNS = 16
_NEAR = 0.1
_TELLING_TOTAL = 100  # In a smaller table, one row is often half of it by chance.
_SKIP = "If they are totals, set them aside with skip=Column:value."


@dataclass(frozen=True)
class Totals:
    rows: Rows
    names: list[int]
    """The columns that say which row is which."""
    searched: list[int]
    """The columns in which a total may be named."""
    counts: tuple[Floats, Floats] | None
    """Each row's least and greatest count; None where values do not add up."""
    exposure: Floats | None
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
        self._remark_on_halves()
        self._remark_on_regions()

    def _remark_on_halves(self) -> None:
        """England under its regions: with no telling name it stays, but the caller should look."""
        if self.counts is None:
            return
        rows = self.rows
        counts = self.counts[0] if rows.kept.all() else self.counts[0] * rows.kept
        if (total := counts.sum()) < _TELLING_TOTAL:
            return
        for column in self.names:
            codes = rows.grid.encoded(column)[1] if rows.grid.repeats(column) else None
            sums = counts if codes is None else np.bincount(codes, counts)
            if 2 * sums.max() == total and np.count_nonzero(sums) > 3:
                half = (sums == sums.max())[slice(None) if codes is None else codes]
                message = f"These rows equal the sum of all the others. They were kept. {_SKIP}"
                rows.remark(half & rows.kept, "possible-total", message)

    @cached_property
    def _unnamed(self) -> Bools:
        blanks = [~filled(self.rows.grid.columns[column]) for column in self.names]
        return np.any(blanks, axis=0) if blanks else np.zeros(len(self.rows.grid), bool)

    def _remark_on_regions(self) -> None:
        """A row whose exposure and count are both those of a run of rows beside it."""
        if self.counts is None or self.exposure is None:
            return
        # The more rows and the smaller the exposures, the likelier a match by chance.
        if self.exposure.max() < (least_exposure := _TELLING_TOTAL * self.rows.kept.sum()):
            return
        kept = np.flatnonzero(self.rows.kept)
        found = np.zeros(len(self.exposure), bool)
        for at in (kept, kept[::-1]):
            exposure, low, high = (np.minimum(a[at], 1e15) for a in (self.exposure, *self.counts))
            upto, least, most = exposure.cumsum(), low.cumsum(), high.cumsum()
            end = np.searchsorted(upto, upto + exposure - 0.5).clip(max=len(at) - 1)
            sums_a_run = (end > np.arange(len(at)) + 1) & (abs(upto[end] - upto - exposure) <= 0.5)
            agrees = (least[end] - least <= 1.03 * high) & (0.97 * low <= most[end] - most)
            found[at] |= sums_a_run & agrees & (low >= 20) & (exposure >= least_exposure)
        message = f"These rows add up the rows beside them. They were kept. {_SKIP}"
        if not any(note.code == "possible-total" for note in self.rows.remarks):
            self.rows.remark(found, "possible-total", message)

    @cached_property
    def _signs(self) -> dict[int, tuple[Bools, Bools]]:
        """For each column with any, the rows named as totals and the rows that may be totals."""
        kept, signs = self.rows.kept, {}
        for column in self.searched:
            named, perhaps = self._worded(column)
            if self.pooled or column in self.names:
                perhaps = perhaps | ~filled(self.rows.grid.columns[column])
            # A column that says "Total" throughout only describes the table.
            if (perhaps & kept).any() and (kept & ~named).any():
                signs[column] = named & kept, perhaps & kept
        return signs

    @cached_property
    def _codes(self) -> dict[int, Ints]:
        return {column: self.rows.grid.encoded(column)[1] for column in {*self.names, *self._signs}}

    def _worded(self, column: int) -> tuple[Bools, Bools]:
        grid = self.rows.grid
        cells, nowhere = grid.columns[column], np.zeros(len(grid), bool)
        if column not in self.names and not holds(cells, _ANY_SIGN):
            return nowhere, nowhere
        texts, codes = grid.encoded(column) if grid.repeats(column) else (cells, slice(None))
        if not holds(texts, _ANY_SIGN) or not (perhaps := matches(texts, _PERHAPS)).any():
            return nowhere, nowhere
        at, named = np.flatnonzero(perhaps), perhaps.copy()
        named[at] = matches(texts.take(at), TOTAL)
        perhaps[at] = ~matches(texts.take(at), _COMPANY)
        return named[codes], perhaps[codes]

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
            agrees, siblings, share = self._compare(at, live, column)
            # "Total deaths" a little off the sum is a total that was rounded.
            agrees |= np.isin(at, subtotals) & (abs(share - 1) <= _NEAR)
            large = share >= 1 - _NEAR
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
                f"were kept. {_SKIP}",
            )
        return confirmed

    def _compare(self, at: Ints, among: Bools, axis: int | None) -> tuple[Bools, Ints, Floats]:
        """Whether each row is the sum of its siblings, their number, and its ratio to that sum.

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
        agrees, share = np.zeros(len(at), bool), np.zeros(len(at))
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
            share[these] = mine[0] / np.maximum(sums[0], 1)
        return agrees, siblings, share

    def _ends_a_run(self, at: Ints, details: Bools) -> Bools:
        """Whether each row is the sum of those since the last such row, or up to the next."""
        assert self.counts is not None
        if not at.size:
            return np.zeros(0, bool)
        low, high = self.counts
        run = np.searchsorted(at, np.flatnonzero(details))
        least, most = (np.bincount(run, part[details], len(at) + 1) for part in (low, high))
        sizes = np.bincount(run, minlength=len(at) + 1)
        ends = np.zeros(len(at), bool)
        for side in (slice(None, -1), slice(1, None)):
            agrees = (sizes[side] > 0) & (least[side] <= high[at]) & (low[at] <= most[side])
            # A run of one row, or of zeros, proves nothing unless longer runs agree too.
            if (agrees & (sizes[side] > 1) & (low[at] > 0)).any():
                ends |= agrees
        return ends


def _overlap(one: list[Floats], other: list[Floats]) -> Bools:
    return ((one[0] <= other[1]) | (other[2] > 0)) & ((other[0] <= one[1]) | (one[2] > 0))
