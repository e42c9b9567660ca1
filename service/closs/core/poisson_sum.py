"""Expectations over a Poisson count, in constant time whatever its mean.

For a smooth function, summing every h-th count with h up to a third of a standard deviation
gives the full sum to rounding error, so 96 counts serve any mean.
"""

import numpy as np
from scipy.special import gammaln

from closs.core.arrays import Floats

_NODES = 96
_NODES_BELOW_MEAN = 40
# Past this mean, the terms of the plain log probability cancel and lose digits.
_LARGE_MEAN = 1000
_ARCTANH_SERIES = 1 / np.arange(27.0, 1, -2)


def poisson_nodes(mean: Floats, *, every_count: bool = False) -> tuple[Floats, Floats]:
    """Counts and their weights along a new last axis: E f(Z) is the weighted sum of f(counts).

    A function with a kink needs `every_count`, whose cost grows as the root of the mean.
    """
    mean = mean[..., None]
    step = np.maximum(np.floor(np.sqrt(mean) / 3), 1)
    first = np.maximum(np.floor(mean) - _NODES_BELOW_MEAN * step, 0)
    if every_count:
        counts = first + np.arange(_NODES * step.max())
    else:
        counts = first + step * np.arange(_NODES)

    large = mean[..., 0] > _LARGE_MEAN
    if large.all():
        log_weights = _saddle_point(counts, mean)
    else:
        log_weights = counts * np.log(mean) - mean - gammaln(counts + 1)
        if large.any():
            log_weights[large] = _saddle_point(counts[large], mean[large])
    weights = np.exp(log_weights)
    return counts, weights / weights.sum(axis=-1, keepdims=True)


def _saddle_point(counts: Floats, mean: Floats) -> Floats:
    """The log probability up to a constant, with the deviance as a series that cannot cancel."""
    gap = counts - mean
    v = gap / (counts + mean)
    deviance = gap * v + 2 * counts * v**3 * np.polyval(_ARCTANH_SERIES, v * v)
    stirling = (1 / 12 - 1 / (360 * counts * counts)) / counts
    return -deviance - 0.5 * np.log(counts / mean) - stirling
