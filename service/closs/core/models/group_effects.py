"""How far whole groups lie from the rate that the rest of a model expects of them.

Shrinking every unit toward one level errs the same way throughout a group that differs, and in
the group's total those errors add up.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from closs.core.arrays import Bools, Floats, ratio
from closs.core.grouping import Grouping
from closs.core.layout import Layout
from closs.core.models.posterior import overall
from closs.core.models.regression import HALF_AN_EVENT, Regression, fit_regression
from closs.core.observations import Observations

# The chance that like groups show a spread, and again that one of them stands out. It takes less
# to widen an interval than to move an estimate.
_FALSE_EFFECT, _FALSE_DOUBT = 0.1, 0.5
# A count weighs up to this many deviations above its group's level: a hot spot is not its group.
_HIGHEST_SCORE = 3
_ROUNDS = 4


class GroupEffects(NamedTuple):
    factor: Floats
    """For each unit. It is exactly 1 unless the data show that groups differ."""
    variance: Floats
    """Of each unit's log factor."""
    groupings: list[str]
    """Those with an effect."""
    unlike: dict[str, Bools]
    """Which groups of each grouping may well differ from the rest."""

    @classmethod
    def find(cls, observed: Observations, layout: Layout) -> "GroupEffects":
        return cls.beyond(fit_regression(observed, layout, "common-shape", HALF_AN_EVENT), layout)

    @classmethod
    def beyond(cls, fit: Regression, layout: Layout) -> "GroupEffects":
        """Each grouping explains what those before it have left, the coarsest first."""
        counts, spread = fit.observed.counts, 1 / fit.prior.shape
        expected = fit.prior.mean * fit.observed.exposure
        factor, variance = np.ones_like(counts), np.zeros_like(counts)
        groupings, unlike = [], {}
        for name in sorted(layout.groups, key=lambda name: (len(layout.groups[name].labels), name)):
            grouping = layout.groups[name]
            events, worth = _evidence(counts, expected * factor, spread, grouping)
            trust = _trust(events, worth, _FALSE_EFFECT)
            factor *= (1 + trust * (ratio(events, worth) - 1))[..., grouping.codes]
            variance += ratio(trust, np.maximum(events, 1))[..., grouping.codes]
            unlike[name] = _trust(events, worth, _FALSE_DOUBT) > 0
            if trust.any():
                groupings.append(name)
        return cls(factor, variance, groupings, unlike)


def _evidence(
    counts: Floats, expected: Floats, spread: Floats, grouping: Grouping
) -> tuple[Floats, Floats]:
    """Each group's events, and those expected, both discounted to vary as a Poisson count does."""
    weight = 1 / (1 + spread * expected)
    worth, mean = grouping.sum(weight * expected), expected
    for _ in range(_ROUNDS):
        highest = mean + _HIGHEST_SCORE * np.sqrt((1 + mean) * (1 + spread * mean))
        events = grouping.sum(weight * np.minimum(counts, highest))
        mean = expected * ratio(events, worth)[..., grouping.codes]
    return events, worth * ratio(overall(events), overall(worth))


def _trust(events: Floats, worth: Floats, false_alarm: float) -> Floats:
    """The weight of each group's own level: from the spread of them all, or its own distance."""
    groups = np.maximum(np.count_nonzero(worth, axis=-1, keepdims=True), 2)
    excess = overall(ratio((events - worth) ** 2, worth)) - chdtri(groups - 1, false_alarm)
    between = ratio(
        np.maximum(excess, 0), overall(worth) - ratio(overall(worth**2), overall(worth))
    )
    distance = 4 * (np.sqrt(events + 3 / 8) - np.sqrt(worth + 3 / 8)) ** 2
    alone = 1 - chdtri(1, false_alarm / groups) / np.maximum(distance, 1e-9)
    # Short of 1, so that a group without events keeps a positive rate.
    return np.clip(np.maximum(1 - 1 / (1 + between * worth), alone), 0, 1 - 1e-9)
