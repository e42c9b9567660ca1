"""The cells under a header, as columns of text."""

import re
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from closs.core.arrays import Bools, Ints

Texts: TypeAlias = pa.StringArray


def fold(name: str) -> str:
    """A name without the differences that people do not mean: case, spacing and underscores."""
    return re.sub(r"[\s_]+", " ", normalize("NFKC", name).casefold()).strip()


def to_numpy(array: pa.Array) -> Any:
    return array.to_numpy(zero_copy_only=False)


def filled(cells: Texts) -> Bools:
    return to_numpy(pc.binary_length(cells)) > 0


def matches(cells: Texts, pattern: str) -> Bools:
    """Where a whole cell matches, in any letter case."""
    return to_numpy(pc.match_substring_regex(cells, f"(?is)^(?:{pattern})$"))


def holds(cells: Texts, pattern: str) -> bool:
    """Whether the pattern may occur in a cell: one quick search of them all, end to end."""
    if not len(cells):
        return False
    _, offsets, text = cells.buffers()
    ends = np.frombuffer(offsets, np.int32)[[cells.offset, cells.offset + len(cells)]]
    whole = pa.Array.from_buffers(pa.string(), 1, [None, pa.py_buffer(ends), text])
    return pc.match_substring_regex(whole, pattern)[0].as_py()


def codes_of(cells: Texts) -> Ints:
    return to_numpy(cells.dictionary_encode().indices).astype(np.intp)


def combine(columns: list[Ints], rows: int) -> Ints:
    """One code for each distinct combination of several columns' codes."""
    key = np.zeros(rows, np.intp)
    for codes in columns:
        key = key * (codes.max(initial=0) + 1) + codes
        if key.max(initial=0) > 4 * rows:
            key = np.unique(key, return_inverse=True)[1]
    return key


@dataclass(frozen=True)
class Grid:
    names: list[str]
    columns: list[Texts]
    """Without the spaces around each cell."""
    lines: Ints
    widths: Ints
    """How many cells each row was written with; more than the columns if some have none."""
    comma_separated: bool = False
    stored_numbers: dict[int, Bools] = field(default_factory=dict)
    """By column, the fractions that a workbook holds as numbers: their point is a decimal point."""

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[str]:
        return [column[row].as_py() for column in self.columns]
