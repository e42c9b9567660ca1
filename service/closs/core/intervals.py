"""Exact confidence intervals, and the gamma quantiles behind them."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtri

from closs.core.arrays import Floats

# From here on the Cornish-Fisher series is as accurate as inversion, and far quicker.
_LARGE_SHAPE = 1e4


class Bounds(NamedTuple):
    lower: Floats
    upper: Floats


def garwood(counts: Floats, level: float) -> Bounds:
    """The exact interval for the mean of each Poisson count."""
    largest = int(counts.max())
    if largest + 1 < counts.size:
        # Whole numbers repeat, so work out each once.
        lower, upper = garwood(np.arange(largest + 1.0), level)
        index = counts.astype(np.intp)
        return Bounds(lower[index], upper[index])
    tail = (1 - level) / 2
    lower = gamma_quantile(np.maximum(counts, 1), tail) * (counts > 0)
    return Bounds(lower, gamma_quantile(counts + 1, 1 - tail))


def clopper_pearson(counts: Floats, trials: float, level: float) -> Bounds:
    """The exact interval for the probability behind each count out of `trials`."""
    tail = (1 - level) / 2
    distinct, index = np.unique(counts, return_inverse=True)
    rest = trials - distinct
    lower = np.where(distinct > 0, betaincinv(np.maximum(distinct, 1), rest + 1, tail), 0)
    upper = np.where(rest > 0, betaincinv(distinct + 1, np.maximum(rest, 1), 1 - tail), 1)
    return Bounds(lower[index], upper[index])


def gamma_quantile(shape: Floats, probability: float) -> Floats:
    """One quantile of many gamma distributions of rate 1."""
    large = shape >= _LARGE_SHAPE
    if not large.any():
        return gammaincinv(shape, probability)
    z = ndtri(probability)
    root = np.sqrt(np.maximum(shape, _LARGE_SHAPE))
    skew = (z**3 - 7 * z) / 36
    fourth = -(3 * z**4 + 7 * z**2 - 16) / 810
    fifth = (9 * z**5 + 256 * z**3 - 433 * z) / 38880
    quantile = shape + z * root + (z**2 - 1) / 3 + (skew + (fourth + fifth / root) / root) / root
    distinct, index = np.unique(shape[~large], return_inverse=True)
    quantile[~large] = gammaincinv(distinct, probability)[index]
    return quantile
