"""Reading a column's cells as numbers, in whatever way they were written."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from closs.core.arrays import Bools, Floats
from closs.tables.grid import Grid, Texts, filled, matches, to_numpy
from closs.tables.options import Decimal, FileOptions


class Kind(IntEnum):
    NUMBER = 0
    RANGE = 1
    MISSING = 2
    MARKER = 3
    """Suppressed, with no range."""
    DASH = 4
    AMBIGUOUS = 5
    BLANK = 6
    TEXT = 7


def _written_with(point: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{thousands}\d{{3}})+|(?:[ '’]\d{{3}})+)"
    lakhs = rf"[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    plain = rf"(?:\d+(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?"
    return rf"[-+]?(?:{plain}|(?:{grouped}|{lakhs})(?:{point}\d+)?)"


_WRITTEN: dict[Decimal, str] = {
    "point": _written_with(r"\.", ","),
    "comma": _written_with(",", r"\."),
}
# Eurostat's status letters, or a footnote mark. No "k", "m" or "bn": those change the number.
_FLAG = r"(\d)(?: +(?:[bdefprsu]{1,3}|\([bdefprsu]{1,3}\))| *\[[bdefprsu]{1,3}\]| *[*†‡]+)$"
_RANGE = r"(?i)^(?:(?P<low>\d+) *(?:[-–—]|to) *|(?P<below><|less than|fewer than) *|(?:<=|≤) *)"
_RANGE += r"(?P<high>\d+)$"
_WORDS = {
    Kind.MISSING: r"\.{1,3}|:(?: *[bdeuz]+)?|\[[xz]\]|#?n/?a|n\.a\.|null|missing"
    r"|not (?:available|applicable)",
    Kind.MARKER: r"\*+|x|c|s|: *c|[\[(](?:c|s|d|low)[\])]|suppressed|confidential|withheld",
    Kind.DASH: r"[-–—]{1,2}",
}
_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Numbers:
    """Each cell's least and greatest value: 0 and infinity where nothing is known."""

    kinds: NDArray[np.int8]
    low: Floats
    high: Floats
    flagged: Bools


@dataclass(frozen=True)
class NumberReader:
    grid: Grid
    options: FileOptions
    names: set[int]
    """The columns that hold names, which say nothing of how numbers are written."""

    def read(self, column: int, counts: bool = False) -> Numbers:
        cells = self.grid.columns[column]
        kinds, flagged = np.zeros(len(cells), np.int8), np.zeros(len(cells), bool)
        plain = to_numpy(pc.ascii_is_decimal(cells)) | self.grid.stored_numbers.get(column, False)
        if (values := self._at_once(cells, plain)) is not None:
            return Numbers(kinds, values, values, flagged)
        low = np.zeros(len(cells))
        low[plain] = _floats(cells.filter(plain))
        high = low.copy()
        others = self._written(cells.filter(~plain), low[plain], counts)
        kinds[~plain], flagged[~plain] = others.kinds, others.flagged
        low[~plain], high[~plain] = others.low, others.high
        return Numbers(kinds, low, high, flagged)

    def _at_once(self, cells: Texts, plain: Bools) -> Floats | None:
        """The whole column, if it is written as programs write numbers."""
        if not plain.all() and (self.options.decimal == "comma" or _marks(cells[:50]) != {"point"}):
            return None
        try:
            values = _floats(cells)
        except pa.ArrowInvalid:
            return None
        return values if np.isfinite(values).all() else None

    def _written(self, cells: Texts, plain: Floats, counts: bool) -> Numbers:
        encoded = cells.dictionary_encode()
        marked = pc.replace_substring(pc.utf8_normalize(encoded.dictionary, "NFKC"), "−", "-")
        # Normalising would turn the footnote in 12¹ into a digit.
        footnoted = matches(encoded.dictionary, r".*\p{No}.*")
        texts = pc.replace_substring_regex(marked, _FLAG, r"\1")
        fits = {mark: matches(texts, pattern) & ~footnoted for mark, pattern in _WRITTEN.items()}
        unsure = fits["point"] & fits["comma"] & matches(texts, ".*[.,].*")
        mark = self._decimal_mark(texts, fits, unsure, plain, counts)

        kinds = np.where(filled(texts), Kind.TEXT, Kind.BLANK).astype(np.int8)
        low, high = np.zeros(len(texts)), np.full(len(texts), np.inf)
        known = fits[mark] if mark else fits["point"] & ~unsure
        kinds[unsure] = Kind.AMBIGUOUS
        kinds[known] = Kind.NUMBER
        digits = pc.replace_substring_regex(
            texts.filter(known), "[ '’.]" if mark == "comma" else "[ '’,]", ""
        )
        low[known] = high[known] = _floats(pc.replace_substring(digits, ",", "."))

        rest = np.flatnonzero((kinds == Kind.TEXT) & ~footnoted)
        words = texts.take(rest)
        for kind, pattern in _WORDS.items():
            kinds[rest[matches(words, pattern)]] = kind
        ranges = pc.extract_regex(words, _RANGE)
        at, ranges = rest[to_numpy(ranges.is_valid())], ranges.drop_null()
        low[at] = _floats(pc.utf8_lpad(ranges.field("low"), 1, "0"))
        high[at] = _floats(ranges.field("high")) - filled(ranges.field("below"))
        kinds[at] = np.where(low[at] <= high[at], Kind.RANGE, Kind.TEXT)
        if counts:
            self._apply_options(kinds, low, high)
        flagged = known & to_numpy(pc.not_equal(texts, marked))
        codes = to_numpy(encoded.indices)
        return Numbers(kinds[codes], low[codes], high[codes], flagged[codes])

    def _apply_options(self, kinds: NDArray[np.int8], low: Floats, high: Floats) -> None:
        meanings = {"zero": Kind.NUMBER, "missing": Kind.MISSING, "suppressed": Kind.MARKER}
        if self.options.dash == "zero":
            high[kinds == Kind.DASH] = 0
        if self.options.dash is not None:
            kinds[kinds == Kind.DASH] = meanings[self.options.dash]
        if (ends := self.options.hidden_range) is not None:
            hidden = kinds == Kind.MARKER
            kinds[hidden], low[hidden], high[hidden] = Kind.RANGE, *ends

    def _decimal_mark(
        self, texts: Texts, fits: dict[Decimal, Bools], unsure: Bools, plain: Floats, counts: bool
    ) -> Decimal | None:
        """The mark that the caller, the column or else the rest of the file settles on."""
        if self.options.decimal is not None:
            return self.options.decimal
        if (lead := int(fits["point"].sum()) - int(fits["comma"].sum())) or not unsure.any():
            return "comma" if lead < 0 else "point"
        if (fits["point"] != fits["comma"]).any():
            return None
        dotted = matches(texts.filter(unsure), r".*\..*")
        # As in 950 beside 1.234, where only the numbers of four digits or more have a mark.
        like_thousands = len(plain) > 0 and plain.max() < 1000
        if counts and like_thousands and dotted.all() == dotted.any():
            return "comma" if dotted.all() else "point"
        marks = set(self._marks_in_file)
        if self.grid.comma_separated and (marks or not (like_thousands and dotted.any())):
            marks.add("point")
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def _marks_in_file(self) -> set[Decimal]:
        marks: set[Decimal] = set()
        for index, cells in enumerate(self.grid.columns):
            if index not in self.names:
                stored = self.grid.stored_numbers.get(index, np.zeros(len(cells), bool))
                marks |= _marks(cells[:_SAMPLE_ROWS].filter(~stored[:_SAMPLE_ROWS]))
        return marks


def _marks(cells: Texts) -> set[Decimal]:
    """The decimal marks that cells prove, if most of them are numbers."""
    fits = {mark: matches(cells, pattern) for mark, pattern in _WRITTEN.items()}
    either = fits["point"] | fits["comma"]
    if 2 * either.sum() <= filled(cells).sum():
        return set()
    both = fits["point"] & fits["comma"]
    return {mark for mark, fit in fits.items() if (fit & ~both).any()}


def _floats(cells: Texts) -> Floats:
    return to_numpy(cells.cast(pa.float64()))
