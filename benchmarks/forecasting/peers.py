"""The alternatives. Each takes the past counts and exposures, and gives every unit's rate."""

import warnings

import numpy as np
from scipy.optimize import minimize
from scipy.stats import nbinom
from statsforecast.models import AutoETS

from closs.core.arrays import Floats

# AutoETS refuses a shorter series.
ETS_PERIODS = 7


def last_period(counts: Floats, exposure: Floats, season: int) -> Floats:
    return np.array([rates[-1] for rates in _series(counts, exposure)])


def pooled_mean(counts: Floats, exposure: Floats, season: int) -> Floats:
    return np.divide(*_pooled(counts, exposure))


def static_bayes(counts: Floats, exposure: Floats, season: int) -> Floats:
    return np.divide(*static_posterior(counts, exposure))


def auto_ets(counts: Floats, exposure: Floats, season: int) -> Floats:
    """On rates scaled to the mean exposure; the last period where the series is too short."""
    scale = exposure.mean(axis=1)
    forecasts = []
    with warnings.catch_warnings(action="ignore"):
        for series in _series(counts * scale[:, None], exposure):
            enough = len(series) >= ETS_PERIODS
            forecasts.append(
                AutoETS(season).forecast(series, 1)["mean"][0] if enough else series[-1]
            )
    return forecasts / scale


PEERS = {
    "last period": last_period,
    "pooled mean": pooled_mean,
    "static Bayes": static_bayes,
    "AutoETS": auto_ets,
}


def static_posterior(counts: Floats, exposure: Floats) -> tuple[Floats, Floats]:
    """Each unit's gamma shape and rate, under the prior of greatest likelihood."""
    events, at_risk = _pooled(counts, exposure)

    def loss(logs: Floats) -> float:
        shape, mean = np.exp(logs)
        return -nbinom.logpmf(events, shape, shape / (shape + mean * at_risk)).sum()

    start = np.log((events.sum() + 0.5) / at_risk.sum())
    bounds = [(-5, 12), (start - 5, start + 5)]
    shape, mean = np.exp(minimize(loss, [0, start], method="Nelder-Mead", bounds=bounds).x)
    return shape + events, shape / mean + at_risk


def _pooled(counts: Floats, exposure: Floats) -> tuple[Floats, Floats]:
    return np.nansum(counts, axis=1), (exposure * ~np.isnan(counts)).sum(axis=1)


def _series(counts: Floats, exposure: Floats) -> list[Floats]:
    return [rates[~np.isnan(rates)] for rates in counts / exposure]
