"""The rate expected of each unit before its own count is looked at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from closs.core.arrays import Floats
from closs.core.layout import Layout
from closs.core.models.regression import HALF_AN_EVENT, Regression, fit_regression
from closs.core.observations import Observations


@dataclass(frozen=True)
class Baseline:
    """Arrays are tables × units, or broadcast to that."""

    counts: Floats
    """A suppressed cell enters as the fractional count, over part of its exposure, that says of
    the rate what its range does."""
    exposure: Floats
    rate: Floats
    regression: Regression | None
    """Behind the rates, if there are covariates."""

    @classmethod
    def of(cls, observed: Observations, layout: Layout) -> "Baseline":
        """The overall rate or, with covariates, that of a negative binomial regression."""
        regression = None
        if layout.basis.size or observed.suppressed is not None:
            regression = fit_regression(observed, layout, "common-shape", HALF_AN_EVENT)
            observed = regression.observed
        counts, exposure = np.atleast_2d(observed.counts), observed.exposure
        if regression is None or not layout.basis.size:
            return cls(counts, exposure, _events(counts) / exposure.sum(), None)
        return cls(counts, exposure, np.atleast_2d(regression.prior.mean), regression)

    @cached_property
    def expected(self) -> Floats:
        return self.rate * self.exposure

    @cached_property
    def events(self) -> Floats:
        """Each table's total, which its estimates must add up to."""
        return _events(self.counts)

    def slope_moves(self) -> Floats:
        """How far each log rate moves, against the others, in each direction of uncertainty."""
        if self.regression is None:
            return np.empty((0, *self.counts.shape))
        moves = self.regression.log_rate_moves().reshape(-1, *self.counts.shape)
        # The mixture accounts for doubt about the level, so leave only that about the slopes.
        leaning = self.expected / np.atleast_2d(
            self.regression.rates.rate / self.regression.prior.rate
        )
        moves -= (np.vecdot(moves, leaning) / leaning.sum(axis=1))[..., None]
        return moves


def _events(counts: Floats) -> Floats:
    """With no events, half of one: the mean of Jeffreys's posterior."""
    return np.maximum(counts.sum(axis=1, keepdims=True), HALF_AN_EVENT)
