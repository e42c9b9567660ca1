"""Timing side by side. Every figure is a ratio to a baseline that ran beside it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any


@dataclass(frozen=True)
class Row:
    """One comparison. `ours` and `theirs` are in `unit`, and less is better."""

    work: str
    baseline: str
    ours: float
    theirs: float
    faster: float | None = None
    """The target, as the least that theirs ÷ ours may be."""
    within: float | None = None
    """The target, as the most that ours ÷ theirs may be."""
    unit: str = "s"

    def __str__(self) -> str:
        if self.faster is not None:
            ratio = self.theirs / self.ours
            missed = ", missed" if ratio < self.faster else ""
            verdict = f"{ratio:.3g}× better | {self.faster:g}×{missed}"
        else:
            ratio = self.ours / self.theirs
            missed = ", missed" if self.within is not None and ratio > self.within else ""
            target = "" if self.within is None else f"within {self.within:g}×{missed}"
            verdict = f"{ratio:.3g}× its cost | {target}"
        sizes = f"{self.ours:.3g} {self.unit} | {self.theirs:.3g} {self.unit}"
        return f"| {self.work} | {self.baseline} | {sizes} | {verdict} |"


def side_by_side(
    *works: Callable[[], object],
    rounds: int = 3,
    least_seconds: float = 0.1,
    clock: Callable[[], float] = time.perf_counter,
) -> list[float]:
    """The median seconds of one call of each, warmed first and then run in turn."""
    calls = [max(1, int(least_seconds / max(_time(work, 1, clock), 1e-6))) for work in works]
    times = [
        [_time(work, count, clock) for work, count in zip(works, calls, strict=True)]
        for _ in range(rounds)
    ]
    return [median(column) for column in zip(*times, strict=True)]


def _time(work: Callable[[], object], calls: int, clock: Callable[[], float]) -> float:
    start = clock()
    for _ in range(calls):
        work()
    return (clock() - start) / calls


def show(title: str, table: Any) -> None:
    """Print a data frame as Markdown."""
    print(f"\n## {title}\n\n| | {' | '.join(table.columns)} |\n{'|---' * (table.shape[1] + 1)}|")
    for name, row in table.iterrows():
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
