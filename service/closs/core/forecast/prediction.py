"""A forecast's uncertainty, for units, groups and any weighted sum of the units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from closs.core.arrays import Bools, Floats, ratio
from closs.core.forecast.counts import Counts
from closs.core.forecast.total_filter import FactorForecast
from closs.core.grouping import Grouping
from closs.core.intervals import Bounds

# Real counts have outliers: far in the tails, what exceeds Poisson follows Student's t.
_FREEDOM = 4


@dataclass(frozen=True)
class Groups:
    """A grouping, and the spread of each group's share when it is forecast as a unit."""

    grouping: Grouping
    spread: Floats


@dataclass(frozen=True)
class Prediction:
    """Each count is the total's mean × the unit's share, both uncertain, plus Poisson noise.

    A spread is a relative variance. `spread` is that of each unit's share.
    """

    means: Floats
    spread: Floats
    unseen: Bools
    factor: FactorForecast
    groups: dict[str, Groups]

    def units(self, tail: float) -> Counts:
        """Counts whose quantiles at `tail` are those of the forecast."""
        return self._counts(self.means, self._of_shares(self._shares, self._own), tail)

    def of_groups(self, name: str, tail: float) -> Counts:
        grouping = self.groups[name].grouping
        shares = grouping.sum(self._shares)
        from_units = ratio(grouping.sum(self._shares**2 * self._own), shares**2)
        own = np.maximum(from_units, _unshared(shares, self.groups[name].spread))
        return self._counts(grouping.sum(self.means), self._of_shares(shares, own), tail)

    def total(self, tail: float) -> Counts:
        return self._counts(self.means.sum(keepdims=True), np.zeros(1), tail)

    def weighted(self, weights: Floats, tail: float) -> tuple[Counts, float]:
        """Σ weights × counts, as a number of lots and the size of a lot."""
        amounts = weights * self.means
        if not amounts.any():
            return Counts(np.zeros(1), np.zeros(1)), 1.0
        parts = amounts / amounts.sum()
        lot = weights.max() - float(parts @ (weights.max() - weights))
        tilt = parts - self._shares
        spreads = [tilt**2 @ self._own] + [
            groups.grouping.sum(tilt) ** 2
            @ _unshared(groups.grouping.sum(self._shares), groups.spread)
            for groups in self.groups.values()
        ]
        return self._counts(np.array([amounts.sum() / lot]), np.array([max(spreads)]), tail), lot

    @cached_property
    def _shares(self) -> Floats:
        return ratio(self.means, self.means.sum())

    @cached_property
    def _own(self) -> Floats:
        return _unshared(self._shares, self.spread)

    @staticmethod
    def _of_shares(shares: Floats, own: Floats) -> Floats:
        """The spread of each share of a sum of independent parts."""
        return np.maximum(own * (1 - 2 * shares) + shares**2 @ own, 0)

    def _counts(self, means: Floats, spread: Floats, tail: float) -> Counts:
        tail = min(tail, 1 - tail, 0.45)
        from_units = self._shares**2 * self.spread
        common = max(self._common(tail), from_units[~self.unseen].sum()) + from_units @ self.unseen
        heavy = (stdtrit(_FREEDOM, tail) / ndtri(tail)) ** 2 * (1 - 2 / _FREEDOM)
        return Counts(means, np.minimum((spread + common) * max(heavy, 1), 25))

    def _common(self, tail: float) -> float:
        """The one spread that gives the total the quantile it has under the mix of settings."""
        noise = 1 / max(self.means.sum(), 1e-12)
        deviations = np.sqrt(self.factor.spreads + noise)
        score = -ndtri(tail)
        trials = np.geomspace(deviations.min(), deviations.max(), 200)
        tails = ndtr(-score * trials[:, None] / deviations) @ self.factor.weights
        return max(float(np.interp(-tail, -tails, trials)) ** 2 - noise, 0)


def _unshared(shares: Floats, spread: Floats) -> Floats:
    """Among few units each moves the total, which hides part of its own spread."""
    return spread / np.maximum(1 - shares @ shares, 0.5)


def interval(counts: Counts, level: float) -> Bounds:
    """Whole numbers around the mean, unless there is no exposure."""
    tail = (1 - level) / 2
    lower = np.minimum(counts.limit(1 - tail), np.floor(counts.mean))
    return Bounds(lower, np.maximum(counts.limit(tail), np.ceil(counts.mean)))


def sufficient(prediction: Prediction, costs: Floats, level: float) -> float:
    """The least budget that covers the cost with probability `level`."""
    lots, lot = prediction.weighted(costs, 1 - level)
    return float(lots.limit(1 - level)[0] * lot)


def overspend_probability(prediction: Prediction, costs: Floats, budget: float) -> float:
    """The inverse of `sufficient`. The spread depends on the tail, so the two are made to agree."""
    low, high = -7.0, 7.0
    for _ in range(24):
        tail = float(ndtr(middle := (low + high) / 2))
        lots, lot = prediction.weighted(costs, tail)
        chance = float(lots.exceed(np.floor([min(budget / lot * (1 + 1e-15), 1e30)]))[0])
        low, high = (middle, high) if chance > tail else (low, middle)
    return chance
