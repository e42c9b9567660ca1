"""Keeping text in a CSV file from running as a formula when a spreadsheet opens it."""

import pyarrow.compute as pc

from closs.tables.grid import Texts, holds

# Apostrophes already there count as part of the start, so that reading undoes writing exactly.
_FORMULA = r"'*[\s\pZ]*[-=+@＝＋－＠]"


def guard(cells: Texts) -> Texts:
    """An apostrophe before any text that could be a formula; a plain number cannot."""
    guarded = pc.replace_substring_regex(cells, f"^{_FORMULA}", r"'\0", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(cells, r"^[-+]\d*\.?\d*$"), cells, guarded)


def unguard(cells: Texts) -> Texts:
    if not holds(cells, "'"):
        return cells
    guarded = pc.match_substring_regex(cells, f"^'{_FORMULA}")
    return pc.if_else(guarded, pc.utf8_slice_codeunits(cells, 1), cells)
