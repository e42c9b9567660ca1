"""The ways in which a table's total may move, and how likely each is before any data."""

from functools import cache
from typing import NamedTuple

import numpy as np

from closs.core.arrays import Floats

# Each kind of movement: the relative sizes of shock, walk, slope and swell, then its weight in
# data without a season and with one. Short periods are ruled more by passing shocks.
_KINDS = np.array(
    [
        (1.0, 0.0, 0.0, 0.0, 2, 6),
        (1.0, 0.3, 0.0, 0.0, 1, 3),
        (0.7, 0.0, 0.0, 0.7, 2, 2),
        (0.7, 0.7, 0.0, 0.0, 2, 2),
        (0.0, 1.0, 0.0, 0.0, 2, 2),
        (1.0, 0.0, 0.2, 0.0, 1, 1),
        (0.6, 0.4, 0.5, 0.0, 3, 3),
        (0.0, 0.6, 0.7, 0.0, 2, 2),
    ]
)
_SCALES, _USUAL_SCALE = np.geomspace(0.005, 1, 10), 0.05
# The chance that the total does not move at all: plain Poisson data.
_STILL = 0.4
# A season's size, smoothness and weight.
_SEASONS = np.array(
    [
        (0, 1.5, 0.4),
        (0.04, 1.5, 0.2),
        (0.12, 1.5, 0.23),
        (0.3, 4, 0.1),
        (0.4, 1.5, 0.05),
        (2.5, 1.5, 0.02),
    ]
)


class Variances(NamedTuple):
    """Of the parts of the log factor, with one entry for each setting."""

    shock: Floats
    walk: Floats
    slope: Floats
    swell: Floats
    season: Floats
    smoothness: Floats
    """Not a variance: that of the season's k-th wave falls as k to this power."""


@cache
def total_settings(seasonal: bool) -> tuple[Variances, Floats]:
    """Every kind at every scale with every size of season, and their log weights."""
    moves = (_KINDS[:, None, :4] * _SCALES[:, None]).reshape(-1, 4)
    # Student's t on the log scale: an epidemic moves twenty times as much as is usual.
    of_scale = (1 + np.log(_SCALES / _USUAL_SCALE) ** 2 / 4) ** -2.5
    weights = np.outer(_KINDS[:, 4 + seasonal], of_scale).ravel()
    weights *= (1 - _STILL) / weights.sum()
    rows = [
        (*move, size, smoothness, weight * chance)
        for size, smoothness, chance in (_SEASONS if seasonal else _SEASONS[:1])
        for move, weight in [
            (np.zeros(4), _STILL / (2 if size else 1)),
            *zip(moves, weights, strict=True),
        ]
    ]
    columns = np.array(rows).T
    return Variances._make([*columns[:5] ** 2, columns[5]]), np.log(columns[6])
