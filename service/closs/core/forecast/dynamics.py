"""What the filters for the total and for the units share."""

from typing import NamedTuple

import numpy as np

from closs.core.arrays import Floats, Ints
from closs.core.models.negative_binomial import log_probability

# A trend loses a tenth of its slope each period, and never exceeds this much in a period.
_DAMPING = 0.1
STEEPEST = 0.15
# After so long a gap nothing more is left to forget.
LONGEST_GAP = 1000


class Trend(NamedTuple):
    """How a damped trend moves over some time. Variances are per unit of the slope's own."""

    kept: Floats
    reach: Floats
    """What a slope of 1 adds to the level."""
    level_variance: Floats
    covariance: Floats
    slope_variance: Floats

    @classmethod
    def over(cls, time: Floats | Ints) -> "Trend":
        """The exact steps of an integrated Ornstein-Uhlenbeck process."""
        kept = np.exp(-_DAMPING * time)
        reach = (1 - kept) / _DAMPING
        level = (2 * _DAMPING * time - (1 - kept) * (3 - kept)) / _DAMPING**2
        return cls(kept, reach, level, reach * (1 - kept), 1 - kept**2)


def log_score(counts: Floats, mean: Floats, spread: Floats) -> Floats:
    """The log probability of counts of variance mean + spread × mean²."""
    return log_probability(counts, mean, 1 / np.maximum(spread, 1e-18))


def normalised(log_weights: Floats) -> Floats:
    """Weights that add up to 1 along the first axis."""
    weights = np.exp(log_weights - log_weights.max(axis=0))
    return weights / weights.sum(axis=0)
