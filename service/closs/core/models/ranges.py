"""Suppressed cells: counts known only to lie in a range."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from closs.core.arrays import Floats
from closs.core.models.marginals import Gamma
from closs.core.models.negative_binomial import log_probability
from closs.core.observations import Observations, Suppressed

# A range narrower than this is summed; a wider one is summed this far each way from its mode,
# and integrated beyond.
NARROW = 24
_NODES = 48
_BLOCK = 60_000
_MOST_ROUNDS = 40
_SETTLED = 1e-5


class Hidden(NamedTuple):
    """The log probability of a range, and the mean and variance of the count given the range."""

    log_probability: Floats
    mean: Floats
    variance: Floats


def hidden_counts(low: Floats, high: Floats, mean: Floats, shape: Floats) -> Hidden:
    """For negative binomial counts of this mean and shape. The arguments broadcast."""
    given = np.array(np.broadcast_arrays(low, high, np.maximum(mean, 1e-100), shape))
    cells = given.reshape(4, -1)
    found = np.empty((3, cells.shape[1]))
    narrow = cells[1] - cells[0] < NARROW
    for chosen, terms, size in ((narrow, _every_count, NARROW), (~narrow, _around_mode, 150)):
        index = np.flatnonzero(chosen)
        for start in range(0, len(index), _BLOCK // size):
            block = index[start : start + _BLOCK // size]
            found[:, block] = _moments(*terms(*cells[:, block]))
    return Hidden(*found.reshape(3, *given.shape[1:]))


def _moments(counts: Floats, logs: Floats) -> Hidden:
    peak = logs.max(axis=0)
    weights = np.exp(logs - peak)
    total = weights.sum(axis=0)
    offsets = counts - counts[0]
    shift = (weights * offsets).sum(axis=0) / total
    variance = (weights * (offsets - shift) ** 2).sum(axis=0) / total
    return Hidden(peak + np.log(total), counts[0] + shift, variance)


def _every_count(low: Floats, high: Floats, mean: Floats, shape: Floats) -> tuple[Floats, Floats]:
    counts = low + np.arange((high - low).max() + 1)[:, None]
    steps = np.log((shape + counts[:-1]) / counts[1:] * (mean / (shape + mean)))
    logs = np.cumsum(np.vstack([log_probability(low, mean, shape), steps]), axis=0)
    return counts, np.where(counts <= high, logs, -np.inf)


def _around_mode(low: Floats, high: Floats, mean: Floats, shape: Floats) -> tuple[Floats, Floats]:
    mode = np.clip(np.floor(mean * (1 - 1 / shape)), low, high)
    stretch = 1 + mean / shape
    bulk = 8 * np.sqrt(np.maximum(mean, mode) * stretch) + 40 * stretch
    # Where the range holds only a tail, the slope at its end bounds how far the mass reaches.
    slope = np.log((np.maximum(shape, 1) + mode) / (mode + 1) * (mean / (shape + mean)))
    nodes, node_weights = (a[:, None] for a in np.polynomial.legendre.leggauss(_NODES))
    steps = np.arange(1.0, NARROW + 1)[:, None]
    counts, weights = [mode[None]], [np.ones((1, len(mode)))]
    for side, room in ((1, high - mode), (-1, mode - low)):
        reach = np.minimum(np.minimum(room, bulk), 40 / np.maximum(-side * slope, 1e-300))
        span = np.log((np.maximum(reach, NARROW) + 0.5) / (NARROW + 0.5))
        distances = (NARROW + 0.5) * np.exp(span * (nodes + 1) / 2)
        counts += [mode + side * steps, mode + side * distances]
        weights += [steps <= room, node_weights * distances * span / 2]
    at, weight = np.clip(np.vstack(counts), low, high), np.vstack(weights)
    logs = log_probability(at, mean, shape) + np.log(np.maximum(weight, 1e-300))
    return at, np.where(weight > 0, logs, -np.inf)


def with_stand_ins(
    observed: Observations, prior_of: Callable[[Observations], Gamma]
) -> Observations:
    """The table with each range replaced by a fractional count over part of its exposure.

    Each stand-in gives its unit's rate the posterior mean and variance that the range does,
    given the prior and the unit's other cells: expectation propagation. `prior_of` fits each
    unit's gamma prior to such a table, and the two steps take turns until they agree.
    """
    cells = observed.suppressed
    if cells is None:
        return observed

    def table(counts: Floats, exposure: Floats) -> Observations:
        units = len(observed.counts)
        return Observations(
            observed.counts + np.bincount(cells.unit, counts, units),
            observed.exposure + np.bincount(cells.unit, exposure, units),
        )

    middle = np.sqrt((cells.low + 1) * (cells.high + 1)) - 1
    worth = 1 / (1 + (cells.high - cells.low) ** 2 / (12 * (middle + 1)))
    counts, exposure = worth * middle, worth * cells.exposure
    for rounds in range(_MOST_ROUNDS):
        so_far = table(counts, exposure)
        prior = prior_of(so_far)
        shape, rate = (np.broadcast_to(a, so_far.counts.shape) for a in (prior.shape, prior.rate))
        others = Gamma(
            shape[cells.unit] + (so_far.counts[cells.unit] - counts),
            rate[cells.unit] + (so_far.exposure[cells.unit] - exposure),
        )
        new_counts, new_exposure = _stand_ins(cells, others)
        change = np.abs(new_counts - counts) + np.abs(new_exposure - exposure) * others.mean
        if (change < _SETTLED * (1 + new_counts)).all():
            return table(new_counts, new_exposure)
        # Ranges that say little can make the turns swing, and shorter steps calm them.
        step = 1 if rounds < 10 else 0.5
        counts = counts + step * (new_counts - counts)
        exposure = exposure + step * (new_exposure - exposure)
    return table(counts, exposure)


def _stand_ins(cells: Suppressed, others: Gamma) -> tuple[Floats, Floats]:
    _, mean, variance = hidden_counts(
        cells.low, cells.high, cells.exposure * others.mean, others.shape
    )
    shape, rate = others.shape + mean, others.rate + cells.exposure
    # Doubt about the count takes this share off the shape and the rate that it would give.
    doubt = variance / (shape + variance)
    lost = np.minimum(doubt, np.minimum(mean / shape, (1 - 1e-9) * cells.exposure / rate))
    return np.maximum(mean - lost * shape, 0), cells.exposure - lost * rate
