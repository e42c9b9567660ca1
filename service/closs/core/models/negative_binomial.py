"""The negative binomial likelihood, in forms that lose no digits to huge counts or shapes."""

import numpy as np
from scipy.special import digamma, gammaln

from closs.core.arrays import Floats

_HALF_LOG_TWO_PI = np.log(2 * np.pi) / 2
_SERIES_FROM = 12


def log_probability(counts: Floats, mean: Floats, shape: Floats) -> Floats:
    """Of counts, whole or not, that are Poisson around a gamma of this mean and shape."""
    some = np.maximum(counts, 1e-300)
    factorial = gamma_remainder(some) + np.log(some)
    gammas = gamma_remainder(shape + counts) - gamma_remainder(shape) - factorial
    return closeness(counts, mean, shape)[0] + gammas


def log_kernel(counts: Floats, exposure: Floats, shape: Floats, rate: Floats) -> Floats:
    """`log_probability` under a gamma of this shape and rate, less terms in the counts alone."""
    mean = np.maximum(exposure * shape / rate, 1e-200)
    return (
        closeness(counts, mean, shape)[0] + gamma_remainder(shape + counts) - gamma_remainder(shape)
    )


def closeness(counts: Floats, mean: Floats, shape: Floats) -> tuple[Floats, Floats]:
    """Minus half the deviance, and the log of the posterior mean over the prior's."""
    spread, residual = shape + mean, counts - mean
    lift = log_ratio(shape + counts, spread, residual)
    some = np.maximum(counts, 1e-100)
    fall = log_ratio((shape + counts) * mean, spread * some, shape * (mean - some))
    return shape * lift + counts * fall, lift


def log_ratio(top: Floats, bottom: Floats, difference: Floats) -> Floats:
    """log(top / bottom), given top − bottom as well."""
    size = np.log1p(np.abs(difference) / np.maximum(np.minimum(top, bottom), 1e-200))
    return np.copysign(size, difference)


def gamma_remainder(x: Floats) -> Floats:
    """log Γ(x) − x log x + x: the part that does not grow."""
    small = x < _SERIES_FROM
    inverse = 1 / np.maximum(x, _SERIES_FROM)
    square = inverse * inverse
    log = np.log(x)
    series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))
    value = series + _HALF_LOG_TWO_PI - log / 2
    if small.any():
        few = x[small]
        value[small] = gammaln(few) + few * (1 - log[small])
    return value


def remainder_slopes(x: Floats) -> tuple[Floats, Floats]:
    """The first two derivatives of `gamma_remainder`: ψ(x) − log x and ψ′(x) − 1/x."""
    small = x < _SERIES_FROM
    inverse = 1 / np.maximum(x, _SERIES_FROM)
    square = inverse * inverse
    first = -inverse / 2 - square * (
        1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240))
    )
    second = _trigamma_remainder(inverse, square)
    if small.any():
        few = x[small]
        first[small] = digamma(few) - np.log(few)
        # SciPy's trigamma is ten times slower than four steps of its recurrence.
        near, one, two, three, far = 1 / (few + np.arange(5)[:, None])
        steps = near * (near - 1) + one * one + two * two + three * three
        second[small] = steps + far + _trigamma_remainder(far, far * far)
    return first, second


def _trigamma_remainder(inverse: Floats, square: Floats) -> Floats:
    return square * (0.5 + inverse * (1 / 6 - square * (1 / 30 - square / 42)))
