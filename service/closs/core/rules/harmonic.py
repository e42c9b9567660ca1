"""Differences of harmonic numbers h(n) = 1 + 1/2 + … + 1/n, in constant time for any n."""

import numpy as np
from scipy.special import digamma

from closs.core.arrays import Floats

_COUNTS = np.arange(4096.0)
_HARMONIC = digamma(_COUNTS + 1) - digamma(1)
_REMAINDER = digamma(_COUNTS + 1) - np.log(_COUNTS + 0.5)


def harmonic(counts: Floats, above: Floats | None = None) -> Floats:
    """h(counts) − h(above), accurate even for neighbouring counts near 10¹²."""
    start = np.zeros(1) if above is None else above
    if max(counts.max(), start.max()) < len(_HARMONIC):
        values = _look_up(_HARMONIC, counts)
        if above is not None:
            values -= _look_up(_HARMONIC, above)
        return values
    # h(n) is log(n + ½) plus a constant and a small remainder.
    gap = counts - start
    log_ratio = np.copysign(np.log1p(np.abs(gap) / (np.minimum(counts, start) + 0.5)), gap)
    return log_ratio + (_remainder(counts) - _remainder(start))


def _remainder(counts: Floats) -> Floats:
    last = len(_REMAINDER) - 1
    series = 1 / (24 * (counts + 0.5) ** 2)
    return np.where(counts > last, series, _look_up(_REMAINDER, np.minimum(counts, last)))


def _look_up(table: Floats, counts: Floats) -> Floats:
    # `take` gives C order, so a block in Fortran order goes through it transposed.
    if counts.flags.f_contiguous:
        return table.take(counts.T.astype(np.intp), mode="wrap").T
    return table.take(counts.astype(np.intp), mode="wrap")
