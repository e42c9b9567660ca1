"""Where the period factor goes next: a Kalman filter on its logarithm, averaged over settings.

The logarithm is a wandering level, a damped trend, a passing swell, a season and a shock.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from closs.core.arrays import Floats, Ints
from closs.core.forecast.dynamics import (
    LONGEST_GAP,
    STEEPEST,
    Trend,
    even_normals,
    log_score,
    normalised,
)

WINDOW = 400
_SETTINGS = 192
_HARMONICS = 12
_SWELL_KEPT = 0.6
_LEVEL, _SLOPE, _SWELL, _SEASON = 0, 1, 2, slice(3, None)


class Variances(NamedTuple):
    """One entry for each setting."""

    shock: Floats
    walk: Floats
    slope: Floats
    swell: Floats
    season: Floats
    season_walk: Floats


@dataclass(frozen=True)
class FactorForecast:
    """The factor in each coming period, and how far their sum may be off under each setting."""

    factors: Floats
    weights: Floats
    spreads: Floats
    variances: Variances


@cache
def _prior() -> tuple[Variances, Floats]:
    unrest, seasonal, *own = even_normals(_SETTINGS, 8)
    medians = np.array([0.025, 0.02, 0.015, 0.015, 0.1, 0.003])
    deviations = medians[:, None] * np.exp(0.9 * unrest + 0.9 * np.array(own))
    deviations[4:] *= seasonal > -0.5
    # Plain Poisson data, with or without a season, must not be left to a chance setting.
    deviations[:, :3] = 0
    deviations[4, 1:3] = 0.1, 0.4
    weights = np.full(_SETTINGS, 0.75 / (_SETTINGS - 3))
    weights[:3] = 0.2, 0.03, 0.02
    return Variances(*np.minimum(deviations, 1) ** 2), np.log(weights)


def forecast_factor(
    times: Ints, totals: Floats, sizes: Floats, season: int, coming: Ints
) -> FactorForecast:
    """From totals that are Poisson with mean size × factor, the factor at the `coming` times."""
    window = max(WINDOW, 3 * season)
    times, totals, sizes = times[-window:], totals[-window:], sizes[-window:]
    variances, log_weights = _prior()
    loadings, shares = _loadings(np.concatenate([times, coming]), season)
    state = _State(variances, shares, loadings[0], totals[0], sizes[0])
    gaps = np.diff(np.concatenate([times, coming]))
    for gap, loading, total, size in zip(gaps, loadings[1:], totals[1:], sizes[1:], strict=False):
        state.advance(gap)
        log_weights = log_weights + state.observe(loading, total, size)
    weights = normalised(log_weights)
    state.advance(gaps[len(times) - 1])
    paths, variance = state.project(loadings[len(times) :])
    factors = paths @ weights
    apart = np.log(paths.sum(axis=0) / factors.sum())
    # A gamma of large spread piles up at zero, so the log variance is not blown up further.
    return FactorForecast(factors, weights, variance + apart**2, variances)


def _loadings(times: Ints, season: int) -> tuple[Floats, Floats]:
    """What each part of the state adds at each time, and each wave's share of the season."""
    harmonics = np.arange(1, min(season // 2, _HARMONICS) + 1)
    angles = np.outer(times % season, harmonics) * (2 * np.pi / season)
    shares = harmonics**-1.5 / np.sum(harmonics**-1.5)
    fixed = np.tile([1.0, 0.0, 1.0], (len(times), 1))
    return np.hstack([fixed, np.cos(angles), np.sin(angles)]), np.tile(shares, 2)


class _State:
    """Means and covariances, with the settings along the last axis."""

    def __init__(
        self, variances: Variances, shares: Floats, loading: Floats, total: float, size: float
    ) -> None:
        self.variances, self.shares = variances, shares
        self._steps: dict[int, tuple[Floats, Floats]] = {}
        own = np.vstack(
            [
                np.zeros(_SETTINGS),
                variances.slope,
                variances.swell,
                np.outer(shares, variances.season),
            ]
        )
        self.mean = np.zeros_like(own)
        self.mean[_LEVEL] = np.log((total + 0.25) / size)
        # The level is the first observation less every other part of it.
        self.covariance = np.eye(len(own))[:, :, None] * own
        self.covariance[_LEVEL] = self.covariance[:, _LEVEL] = -loading[:, None] * own
        self.covariance[_LEVEL, _LEVEL] = loading**2 @ own + variances.shock + 1 / (total + 0.25)

    def advance(self, gap: int) -> None:
        move, noise = self._step(min(gap, LONGEST_GAP))
        self.mean = move @ self.mean
        moved = np.tensordot(move, self.covariance, 1)
        self.covariance = move @ moved + noise

    def observe(self, loading: Floats, total: Floats, size: float) -> Floats:
        """Update as a gamma prior would be, which stays unbiased for small counts."""
        shock = self.variances.shock
        shared = np.tensordot(loading, self.covariance, 1)
        spread = np.maximum(loading @ shared + shock, 1e-18)
        mean = size * np.exp(np.clip(loading @ self.mean + shock / 2, -200, 200))
        learnt = spread * total / (1 + spread * total)
        surprise = np.log1p(spread * total) - np.log1p(spread * mean) + learnt * shock / 2
        gain = shared / spread
        self.mean += gain * surprise
        self.mean[_SLOPE] = np.clip(self.mean[_SLOPE], -STEEPEST, STEEPEST)
        self.covariance -= gain[:, None] * (shared * learnt)
        return log_score(total, mean, spread)

    def project(self, loadings: Floats) -> tuple[Floats, Floats]:
        """The mean factor now and in each later period, and the log variance of their sum."""
        move, noise = self._step(1)
        mean, logs = self.mean, []
        for loading in loadings:
            logs.append(loading @ mean + self.variances.shock / 2)
            mean = move @ mean
        paths = np.exp(np.clip(logs, -200, 200))
        parts = paths / paths.sum(axis=0)
        # Going backward, `effect` is what the state at each time does to the sum.
        effect = np.zeros_like(mean)
        variance = self.variances.shock * (parts**2).sum(axis=0)
        for ahead in reversed(range(len(loadings))):
            effect = move.T @ effect + np.outer(loadings[ahead], parts[ahead])
            covariance = noise if ahead else self.covariance
            variance += np.einsum("ik,ijk,jk->k", effect, covariance, effect)
        return paths, np.maximum(variance, 0)

    def _step(self, gap: int) -> tuple[Floats, Floats]:
        if gap == 1 and self._steps:
            return self._steps[1]
        trend, variances = Trend.over(np.array(gap)), self.variances
        move, swell = np.eye(len(self.mean)), _SWELL_KEPT**gap
        move[_LEVEL, _SLOPE], move[_SLOPE, _SLOPE] = trend.reach, trend.kept
        move[_SWELL, _SWELL] = swell
        own = np.vstack(
            [
                variances.walk * gap + variances.slope * trend.level_variance,
                variances.slope * trend.slope_variance,
                variances.swell * (1 - swell**2),
                np.outer(self.shares, variances.season_walk * gap),
            ]
        )
        noise = np.eye(len(own))[:, :, None] * own
        noise[_LEVEL, _SLOPE] = noise[_SLOPE, _LEVEL] = variances.slope * trend.covariance
        if gap == 1:
            self._steps[1] = move, noise
        return move, noise
