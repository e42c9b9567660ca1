"""A reply laid out as tables: a row for each unit, and a row for each total."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from closs.core.arrays import Floats
from closs.core.notes import Note
from closs.operations.reply import to_json
from closs.operations.table import Table
from closs.operations.units import Units
from closs.tables.grid import fold

# The column that each list of a reply becomes, in order. A reply has some of them.
_UNIT_COLUMNS = {
    "expected": "expected",
    "raw": "raw",
    "estimates": "estimate",
    "forecasts": "forecast",
    "interval.lower": "lower",
    "interval.upper": "upper",
    "exceedance.probability": "probability",
    "exceedance.flagged": "flagged",
    "direct.rates": "direct_rate",
    "direct.lower": "direct_lower",
    "direct.upper": "direct_upper",
    "allocation": "allocation",
}
_TOTAL_COLUMNS = ("observed", "estimate", "forecast", "lower", "upper")
_FACTS = ("method", "interval.kind", "interval.level", "exceedance.threshold", "cost")


@dataclass(frozen=True)
class Results:
    name: str
    units: pa.Table
    totals: pa.Table
    facts: list[tuple[str, str]]
    notes: list[Note]


def results_of(request: Any, reply: Any) -> Results:
    """For an estimate, the first columns are the request's, under names that read back."""
    forecast = hasattr(reply, "forecasts")
    columns = {} if reply.labels is None else {"label": pa.array(reply.labels, pa.string())}
    units = Units.of(request) if isinstance(request, Table) else None
    inputs = {} if forecast else dict(_inputs(request, units))
    outputs = {
        name: pa.array(values, from_pandas=True)  # NaN becomes an empty cell.
        for path, name in _UNIT_COLUMNS.items()
        if (values := _at(reply, path)) is not None
    }
    if units is None:
        del outputs["raw"]
    else:
        for name, grouping in units.groups(request.groups).items():
            while fold(name).removesuffix("s") in {"label", *columns, *inputs, *outputs}:
                name = f"{name} group"
            columns[name] = pa.array(grouping.labels, pa.string()).take(grouping.codes)
    return Results(
        "forecasts" if forecast else "estimates",
        pa.table(columns | inputs | outputs),
        _totals(reply),
        list(_facts(request, reply)),
        reply.notes,
    )


def _at(reply: Any, path: str) -> Any:
    for step in path.split("."):
        reply = getattr(reply, step, None)
    return reply


def _inputs(request: Any, units: Units | None) -> Iterator[tuple[str, pa.Array]]:
    if units is None:
        yield "value", pa.array(request.values)
        yield "standard_error", pa.array(request.standard_errors * np.ones(len(request.values)))
        return
    cells = request.counts
    given = ~cells.missing
    absent = units.sum(given * 1.0) == 0
    low, high = units.sum(cells.low), units.sum(np.where(given, cells.high, 0))
    counts = pa.array(low, mask=absent)
    if (low != high).any():
        # "1-9" would open in a spreadsheet as a date.
        ranges = pc.binary_join_element_wise(_digits(low), _digits(high), " to ")
        counts = pc.if_else(pa.array(low != high, mask=absent), ranges, _digits(low))
    yield "count", counts
    if request.exposure is not None or units.of_row is not None:
        exposure = units.exposure(request) * (given | absent[units.codes])
        yield "exposure", pa.array(units.sum(exposure))


def _digits(counts: Floats) -> pa.Array:
    return pa.array(counts).cast(pa.decimal128(30, 0)).cast(pa.string())


def _totals(reply: Any) -> pa.Table:
    groups = _at(reply, "groups") or {}
    columns: dict[str, Any] = {
        "group": ["total"] + [name for name, totals in groups.items() for _ in totals.labels],
        "label": [""] + [label for totals in groups.values() for label in totals.labels],
    }
    for name in _TOTAL_COLUMNS:
        if (total := _at(reply.total, name)) is not None:
            columns[name] = np.concatenate([[total], *(getattr(g, name) for g in groups.values())])
    return pa.table(columns)


def _facts(request: Any, reply: Any) -> Iterator[tuple[str, str]]:
    for path in _FACTS:
        if (fact := _at(reply, path)) is None:
            continue
        plain = orjson.loads(to_json(fact))
        entries = plain.items() if isinstance(plain, dict) else [("", plain)]
        for key, value in entries:
            if value is not None:
                name = (
                    f"{path} {key}".removesuffix(" name")
                    .replace(".", " ")
                    .replace("_", " ")
                    .strip()
                )
                yield name, f"{value:.10g}" if isinstance(value, float) else str(value)[:1000]
    for name in ("per", "horizon"):
        if (value := _at(request, name)) not in (None, 1):
            yield name, f"{value:.10g}"
    if periods := _at(reply, "periods"):
        yield "periods", " to ".join(dict.fromkeys([periods[0], periods[-1]]))
    if guarantee := _at(reply, "guarantee.statement"):
        yield "guarantee", guarantee


def describe_rows(rows: list[int], most: int) -> str:
    """Rows as runs, like "2-4, 9", cut short after `most` of them."""
    starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
    ends = np.append(starts[1:], len(rows)) - 1
    runs = [
        f"{rows[start]}" if start == end else f"{rows[start]}-{rows[end]}"
        for start, end in zip(starts[:most], ends, strict=False)
    ]
    return ", ".join(runs) + (
        f" and {len(rows) - starts[most]:,} more" if len(starts) > most else ""
    )
