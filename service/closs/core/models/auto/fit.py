"""The steps of `auto`, from counts to estimates and to the distribution behind the intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from closs.core.arrays import Floats
from closs.core.models.auto.baseline import Baseline
from closs.core.models.auto.cells import Cells, summarise
from closs.core.models.auto.mixtures import Mixtures, fit_mixtures
from closs.core.models.auto.prior import Prior, moments, three_parts
from closs.core.models.auto.shapes import FOR_ESTIMATES, FOR_INTERVALS, ShapeGrid
from closs.core.models.auto.starts import first_responsibility

# Above this many units a gamma's shape is known well enough for one value to stand for it.
_LARGE = 20_000


def sweeps(units: int) -> int:
    """More units tell finer differences between mixtures, which take longer to find."""
    return min(round(3 + 2 * units**0.25), 40)


def nodes(units: int) -> int:
    return 1 if units > _LARGE else 3


@dataclass(frozen=True)
class Fit:
    """Of tables × units. Rates here are relative: ratios to the baseline's."""

    counts: Floats
    expected: Floats
    events: Floats
    cells: Cells
    units: int
    """Those with a count."""

    @classmethod
    def of(cls, baseline: Baseline) -> "Fit":
        counts, expected, seen = baseline.counts, baseline.expected, baseline.exposure > 0
        cells = summarise(counts.compress(seen, axis=1), expected.compress(seen, axis=1))
        return cls(counts, expected, baseline.events, cells, int(seen.sum()))

    @cached_property
    def mixtures(self) -> Mixtures:
        grid = ShapeGrid.of(FOR_ESTIMATES, self.units)
        return fit_mixtures(self.cells, grid, first_responsibility(self.cells), sweeps(self.units))

    @cached_property
    def prior(self) -> Prior:
        return self.mixtures.averaged(nodes(self.units))

    def estimates(self) -> Floats:
        """The posterior mean and variance of each relative rate."""
        mean, variance = self.prior.posterior(self.counts, self.expected, moments)
        scale = self._to_total(mean)
        return np.array([mean * scale, variance * scale**2])

    def cautious_parts(self) -> Floats:
        """Weights, means and variances of three parts of each posterior, under the wider prior."""
        grid = ShapeGrid.of(FOR_INTERVALS, self.units)
        again = fit_mixtures(
            self.cells, grid, self.mixtures.responsibility, sweeps(self.units) // 2
        )
        parts = again.averaged(nodes(self.units)).posterior(self.counts, self.expected, three_parts)
        weight, mean, variance = parts
        scale = self._to_total((weight * mean).sum(axis=0))
        mean *= scale
        variance *= scale**2
        return parts

    def _to_total(self, mean: Floats) -> Floats:
        """The factor, near 1, that makes each table's estimates add up to its events."""
        return self.events / np.vecdot(mean, self.expected)[:, None]
