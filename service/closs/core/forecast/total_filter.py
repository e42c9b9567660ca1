"""Where the period factor goes next: a Kalman filter on its logarithm, averaged over settings.

The logarithm is a wandering level, a damped trend, a passing swell, a season and a shock.
A phase of the season may also have a peak of its own, and days have a yearly wave.
"""

from dataclasses import dataclass

import numpy as np

from closs.core.arrays import Bools, Floats, Ints
from closs.core.forecast.dynamics import LONGEST_GAP, STEEPEST, Trend, log_score, normalised
from closs.core.forecast.total_settings import Variances, total_settings

_WINDOW = 400
# How much a total moves changes too, so the evidence for a setting fades.
_MEMORY = 0.98
_HARMONICS = 12
_DAYS_A_YEAR = 365.25
# The variance of each yearly wave in daily data, from the slowest.
_YEARLY = np.array([0.15, 0.04]) ** 2
# Each period a wave changes by this share of its size, up to that variance.
_SEASON_WALK, _LARGEST_WALKING = 0.03, 0.1
_SWELL_KEPT = 0.6
_UPSET_CHANCE, _UPSET_SCALE, _UPSET_LASTS = 0.02, 0.5, 0.4
_SLIGHT_DOUBT = 0.025
_LEVEL, _SLOPE, _SWELL = 0, 1, 2
# The season's waves follow these three, and stand still but for noise.
_MOVING = slice(3)


@dataclass(frozen=True)
class FactorForecast:
    """The factor in each coming period, and how far their sum may be off under each setting."""

    factors: Floats
    weights: Floats
    spreads: Floats
    variances: Variances


def forecast_factor(
    times: Ints, totals: Floats, sizes: Floats, season: int, coming: Ints
) -> FactorForecast:
    """From totals that are Poisson with mean size × factor, the factor at the `coming` times."""
    yearly = season == 7 and int(np.ptp(times)) > _DAYS_A_YEAR / 2
    window = max(_WINDOW, 3 * int(_DAYS_A_YEAR if yearly else season))
    times, totals, sizes = times[-window:], totals[-window:], sizes[-window:]
    variances, log_weights = total_settings(season > 1)
    ahead = np.arange(coming[0], coming[-1] + 1)
    loadings, waves = _loadings(np.concatenate([times, ahead]), season, yearly, variances)
    state = _State(variances, waves, season, loadings[0], totals[0], sizes[0])
    evidence = np.zeros_like(log_weights)
    for at in range(1, len(times)):
        state.advance(times[at] - times[at - 1])
        score = state.observe(loadings[at], times[at] % season, totals[at], sizes[at])
        evidence = _MEMORY * evidence + score
    weights = normalised(log_weights + evidence)
    state.advance(coming[0] - times[-1])
    paths, variance = state.project(loadings[len(times) :], ahead % season, np.isin(ahead, coming))
    factors = paths @ weights
    apart = np.log(paths.sum(axis=0) / factors.sum())
    return FactorForecast(factors, weights, variance + apart**2, variances)


def _loadings(
    times: Ints, season: int, yearly: bool, variances: Variances
) -> tuple[Floats, Floats]:
    """What each part of the state adds at each time, and each wave's variance in each setting."""
    harmonics = np.arange(1, min(season // 2, _HARMONICS) + 1)
    angles = np.outer(times % season, harmonics) * (2 * np.pi / season)
    shares = harmonics[:, None] ** -variances.smoothness
    waves = variances.season * shares / shares.sum(axis=0)
    if yearly:
        turns = np.outer(times, np.arange(1, len(_YEARLY) + 1)) / _DAYS_A_YEAR
        angles = np.hstack([angles, 2 * np.pi * turns])
        waves = np.vstack([waves, np.outer(_YEARLY, np.ones_like(variances.season))])
    fixed = np.tile([1.0, 0.0, 1.0], (len(times), 1))
    return np.hstack([fixed, np.cos(angles), np.sin(angles)]), np.vstack([waves, waves])


class _State:
    """Means and covariances, with the settings along the last axis."""

    def __init__(
        self,
        variances: Variances,
        waves: Floats,
        season: int,
        loading: Floats,
        total: float,
        size: float,
    ) -> None:
        self.variances, self.waves = variances, waves
        self.peak, self.peak_variance = np.zeros((2, season, len(variances.shock)))
        # Without a season, an upset has no time to come back at.
        self.visits = np.full(season, 0 if season > 1 else np.inf)
        upsets = np.where(variances.shock + variances.walk > 0, _UPSET_CHANCE, 1e-300)
        self._log_upset, self._log_usual = np.log(upsets), np.log1p(-upsets)
        self._next_period = self._over(1)
        own = np.vstack([np.zeros_like(variances.slope), variances.slope, variances.swell, waves])
        self.mean = np.zeros_like(own)
        self.mean[_LEVEL] = np.log((total + 0.25) / size)
        # The level is the first observation less every other part of it.
        self.covariance = np.eye(len(own))[:, :, None] * own
        self.covariance[_LEVEL] = self.covariance[:, _LEVEL] = -loading[:, None] * own
        self.covariance[_LEVEL, _LEVEL] = loading**2 @ own + variances.shock + 1 / (total + 0.25)

    def advance(self, gap: int) -> None:
        move, noise = self._step(min(gap, LONGEST_GAP))
        covariance = self.covariance
        self.mean[_MOVING] = move @ self.mean[_MOVING]
        covariance[_MOVING] = np.tensordot(move, covariance[_MOVING], 1)
        covariance[:, _MOVING] = move @ covariance[:, _MOVING]
        covariance += noise

    def observe(self, loading: Floats, phase: int, total: Floats, size: float) -> Floats:
        """Update as a gamma prior would be, which stays unbiased for small counts.

        A total far out of line is an upset. It may pass or last, so it moves the level part of the
        way and leaves it in doubt until the next period. It may also come back in the next cycle,
        the more likely the fewer cycles have passed without it.
        """
        shock, peak, doubt = self.variances.shock, self.peak[phase], self.peak_variance[phase]
        shared = np.tensordot(loading, self.covariance, 1)
        spread = np.maximum(loading @ shared + shock + doubt, 1e-18)
        mean = size * np.exp(np.clip(loading @ self.mean + peak + shock / 2, -200, 200))
        # An upset's logarithm is Cauchy, since it may be of any size.
        miss = np.log((total + 1) / (mean + 1))
        distance = miss / _UPSET_SCALE
        upset = self._log_upset - np.log(np.pi * _UPSET_SCALE * (1 + distance**2) * (total + 1))
        upset -= 2 * np.log1p(doubt / _SLIGHT_DOUBT)  # A second one at this phase is a peak.
        score = np.logaddexp(log_score(np.array([total]), mean, spread) + self._log_usual, upset)
        chance = np.exp(upset - score)

        learnt = spread * total / (1 + spread * total)
        surprise = np.log1p(spread * total) - np.log1p(spread * mean) + learnt * shock / 2
        gain = shared * ((1 - chance) / spread)
        self.mean += gain * surprise
        self.mean[_SLOPE] = np.clip(self.mean[_SLOPE], -STEEPEST, STEEPEST)
        self.covariance -= gain[:, None] * (shared * learnt)
        lasts, jump = _UPSET_LASTS * chance, (total - mean) / (mean + 1)
        self.mean[_LEVEL] += np.log1p(lasts * jump)
        self.covariance[_LEVEL, _LEVEL] += lasts * (1 - lasts) * (jump / (1 + lasts * jump)) ** 2

        self.visits[phase] += 1
        recurs, own_gain = chance / (1 + self.visits[phase]) ** 2, doubt * (1 - chance) / spread
        peak += own_gain * surprise
        doubt += recurs * miss**2 - own_gain * doubt * learnt
        return score

    def project(self, loadings: Floats, phases: Ints, wanted: Bools) -> tuple[Floats, Floats]:
        """The mean factor in each `wanted` period, and the log variance of their sum."""
        move, noise = self._step(1)
        mean, logs = self.mean.copy(), []
        for loading in loadings:
            logs.append(loading @ mean + self.variances.shock / 2)
            mean[_MOVING] = move @ mean[_MOVING]
        paths = np.exp(np.clip(logs + self.peak[phases], -200, 200)) * wanted[:, None]
        parts = paths / paths.sum(axis=0)
        # Going backward, `effect` is what the state at each time does to the sum.
        effect = np.zeros_like(mean)
        variance = self.variances.shock * (parts**2).sum(axis=0)
        of_phase = np.zeros_like(self.peak)
        np.add.at(of_phase, phases, parts)
        variance += (of_phase**2 * self.peak_variance).sum(axis=0)
        for ahead in reversed(range(len(loadings))):
            effect[_MOVING] = move.T @ effect[_MOVING]
            effect += np.outer(loadings[ahead], parts[ahead])
            covariance = noise if ahead else self.covariance
            variance += np.einsum("ik,ijk,jk->k", effect, covariance, effect)
        return paths[wanted], np.maximum(variance, 0)

    def _step(self, gap: int) -> tuple[Floats, Floats]:
        return self._next_period if gap == 1 else self._over(gap)

    def _over(self, gap: int) -> tuple[Floats, Floats]:
        """The map of the moving parts over some periods, and the covariance that they add."""
        trend, variances = Trend.over(np.array(gap)), self.variances
        move, swell = np.eye(3), _SWELL_KEPT**gap
        move[_LEVEL, _SLOPE], move[_SLOPE, _SLOPE] = trend.reach, trend.kept
        move[_SWELL, _SWELL] = swell
        own = np.vstack(
            [
                variances.walk * gap + variances.slope * trend.level_variance,
                variances.slope * trend.slope_variance,
                variances.swell * (1 - swell**2),
                np.minimum(self.waves, _LARGEST_WALKING) * (_SEASON_WALK**2 * gap),
            ]
        )
        noise = np.eye(len(own))[:, :, None] * own
        noise[_LEVEL, _SLOPE] = noise[_SLOPE, _LEVEL] = variances.slope * trend.covariance
        return move, noise
