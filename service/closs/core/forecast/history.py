"""A table's past as it was sent, with strata and suppressed cells, and the panel made of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaincc

from closs.core.arrays import Bools, Floats, Ints
from closs.core.forecast.panel import Panel

_ROUNDS = 8


@dataclass(frozen=True)
class History:
    """Cells in order of series, then time. A series is one stratum of one unit.

    A count lies from `low` to `high`, which is infinite if it is missing.
    """

    units: int
    unit_of_series: Ints
    stratum_of_series: Ints
    series: Ints
    time: Ints
    low: Floats
    high: Floats
    exposure: Floats

    @cached_property
    def informative(self) -> Bools:
        return np.isfinite(self.high) & (self.exposure > 0)

    @cached_property
    def known(self) -> Bools:
        return (self.low == self.high) & (self.exposure > 0)

    def take(self, cells: Bools) -> "History":
        columns = ("series", "time", "low", "high", "exposure")
        return replace(self, **{name: getattr(self, name)[cells] for name in columns})

    def by_series(self, values: Floats) -> Floats:
        return np.bincount(self.series, values, len(self.unit_of_series))

    def by_unit(self, of_series: Floats) -> Floats:
        return np.bincount(self.unit_of_series, of_series, self.units)

    def latest(self, values: Floats) -> Floats:
        """Each series' last value, or 0 if it has no cell."""
        last = np.diff(self.series, append=-1) != 0
        return np.bincount(self.series[last], values[last], len(self.unit_of_series))

    def panel(self) -> tuple[Panel, Floats]:
        """One cell for each unit and period, and the risk of each series' stratum.

        Exposure is weighed by that risk, so a stratum that is absent is not taken for a zero.
        """
        seen = self.take(self.informative)
        counts = seen.low if seen.known.all() else seen._likely_counts()
        stratum, strata = self.stratum_of_series[seen.series], self.stratum_of_series.max() + 1
        expected = seen.exposure * ((counts.sum() + 0.5) / seen.exposure.sum())
        risk = (np.bincount(stratum, counts, strata) + 0.5) / (
            np.bincount(stratum, expected, strata) + 0.5
        )
        unit, exposure = self.unit_of_series[seen.series], seen.exposure * risk[stratum]
        return Panel.of(self.units, unit, seen.time, counts, exposure), risk[self.stratum_of_series]

    def _likely_counts(self) -> Floats:
        """Each suppressed count's mean within its range, given its series and its period."""
        hidden = ~self.known
        low, high = self.low[hidden], self.high[hidden]
        period = np.unique(self.time, return_inverse=True)[1]
        counts = (self.low + self.high) / 2
        means = self.exposure * ((counts.sum() + 0.5) / self.exposure.sum())
        for _ in range(_ROUNDS):
            for margin in (self.series, period):
                # The half event keeps a margin with no events from a rate of zero.
                observed, expected = np.bincount(margin, counts), np.bincount(margin, means)
                means = means * (observed + 0.5)[margin] / (expected + 0.5)[margin]
            counts[hidden] = _mean_within(means[hidden], low, high)
        return counts


def _mean_within(mean: Floats, low: Floats, high: Floats) -> Floats:
    """E[Y | low ≤ Y ≤ high] for Poisson Y; the nearer end if the range is all but impossible."""

    def between(low: Floats, high: Floats) -> Floats:
        return gammaincc(high + 1, mean) - gammaincc(np.maximum(low, 1), mean) * (low > 0)

    chance = between(low, high)
    shifted = between(np.maximum(low - 1, 0), high - 1)
    return np.clip(mean * np.where(chance > 1e-9, shifted / np.maximum(chance, 1e-9), 1), low, high)
