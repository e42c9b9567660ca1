"""Pooling over periods when some units lack some of them."""

import numpy as np
from scipy.special import chdtrc

from closs.core.arrays import Floats, ratio, sums
from closs.core.grouping import Grouping
from closs.core.notes import Note
from closs.operations.columns import Cells
from closs.operations.units import Units

_FALSE_ALARM = 0.01
_ROUNDS = 10


def weigh_periods(
    cells: Cells, exposure: Floats, periods: Grouping, units: Units
) -> tuple[Floats, list[Note]]:
    """Exposure times its period's relative rate, in the units that lack a period.

    Otherwise a unit that reported only in winter would pass for one with a high rate.
    """
    seen = ~cells.missing & (exposure > 0)
    pairs = np.unique((units.codes * len(periods.labels) + periods.codes)[seen])
    reported = np.bincount(pairs // len(periods.labels), minlength=units.count)
    count = np.count_nonzero(sums(periods.codes, seen))
    lacking = (reported > 0) & (reported < count)
    if not lacking.any():
        return exposure, []

    counts = np.where(seen, (cells.low + cells.high) / 2, 0)
    events, factor = periods.sum(counts), np.ones(len(periods.labels))
    for turn in range(_ROUNDS):
        rates = ratio(units.sum(counts), units.sum(seen * exposure * factor[periods.codes]))
        expected = sums(periods.codes, seen * exposure * rates[units.codes])
        statistic = ratio((events - expected) ** 2, expected).sum()
        if turn == 0 and chdtrc(count - 1, statistic) > _FALSE_ALARM:
            return exposure, []
        factor = (events + 0.5) / (expected + 0.5)
    factor /= np.average(factor, weights=periods.sum(exposure))
    message = "Rates differ by period and these units lack some, so their estimates allow for that."
    weighed = exposure * np.where(lacking[units.codes], factor[periods.codes], 1)
    return weighed, [Note("periods-weighed", message, units.rows(lacking))]
