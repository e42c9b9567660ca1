"""Columns of names. A name that was typed in two ways is still one unit, or one group."""

import numpy as np
import pyarrow.compute as pc

from closs.core.arrays import Ints
from closs.core.errors import quote
from closs.tables.formulas import unguard
from closs.tables.grid import Texts, combine, encode, spelling_keys, to_numpy
from closs.tables.table import FileTable


def read_names(table: FileTable, field: str, columns: list[int], copies: int) -> list[str]:
    """The name in each row that is kept, `copies` times over."""
    grid, kept = table.rows.grid, table.rows.kept
    at = slice(None) if kept.all() else np.flatnonzero(kept)
    apart = table.roles.get("periods", []) + table.roles.get("strata", [])
    row_is_unit = field == "labels" and not apart and not table.pooled
    if len(columns) == 1 and not row_is_unit:
        texts, codes = grid.encoded(columns[0])
        texts, codes = unguard(texts), codes[at]
    else:
        parts = [unguard(grid.columns[column]) for column in columns]
        cells = parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, " / ")
        cells = cells if kept.all() else cells.filter(kept)
        if row_is_unit and copies == 1:
            return cells.to_pylist()
        texts, codes = encode(cells)

    if not row_is_unit and (unified := _unify(texts, codes)) is not None:
        others = [grid.encoded(column)[1][at] for column in apart]
        # Two spellings side by side in one period or stratum are meant to differ.
        if field != "labels" or table.pooled or _cells(unified, others) == _cells(codes, others):
            changed = np.flatnonzero(unified != codes)
            typed, first = (quote(texts[c[changed[0]]].as_py()) for c in (codes, unified))
            message = f"Names spelt in two ways were read as one, such as {typed} as {first}."
            table.rows.remark(np.flatnonzero(kept)[changed], "spellings", message)
            codes = unified
    # Rows of one name share one string, which is smaller and quicker to group.
    return to_numpy(texts)[codes if copies == 1 else np.repeat(codes, copies)].tolist()


def _unify(texts: Texts, codes: Ints) -> Ints | None:
    """The codes with each name's first spelling for all of them; None if that changes nothing."""
    keys, key_of = encode(spelling_keys(texts))
    if len(keys) == len(texts):
        return None
    _, first_row, inverse = np.unique(key_of[codes], return_index=True, return_inverse=True)
    unified = codes[first_row[inverse]]
    return unified if (unified != codes).any() else None


def _cells(labels: Ints, others: list[Ints]) -> int:
    return len(np.unique(combine([labels, *others], len(labels))))
