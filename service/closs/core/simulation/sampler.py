"""Poisson draws from alias tables, at a few nanoseconds each.

A table for every mean is quickest while the tables fit in the processor's cache. Past that, a mean
is split into a multiple of 16, a multiple of 1/16 and a remainder: the first two have shared
tables, and independent Poisson counts add up to a Poisson count.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from closs.core.arrays import Floats

Words = NDArray[np.uint64]

LARGEST_TABLED_MEAN = 16384
_MOST_CELLS = 2**17
# A cell holds a 52-bit threshold above a 12-bit alias. A table's address holds, from the top, its
# first cell (32 bits), its smallest count (16) and its size less one (16).
_ALIAS_BITS = np.uint64(12)
_ALIAS_MASK = np.uint64(2**12 - 1)
_LOW_16 = np.uint64(2**16 - 1)


class PoissonSampler:
    """Draws blocks of `tables` tables with the same means."""

    def __init__(self, means: Floats, tables: int, fortran: bool) -> None:
        self._shape, self._fortran = (tables, len(means)), fortran
        self._large = np.flatnonzero(means > LARGEST_TABLED_MEAN)
        self._large_means = means[self._large]
        small = np.where(means > LARGEST_TABLED_MEAN, 0, means)

        parts, self._remainder = [small], None
        if _extent(np.unique(small))[1].sum() > _MOST_CELLS:
            coarse, fine = np.divmod(np.floor(16 * small) / 16, 16)
            parts = [16 * coarse, fine] if coarse.any() else [fine]
            remainder = self._spread(small - 16 * coarse - fine)
            self._remainder = (remainder, np.exp(-remainder))

        distinct, table = np.unique(parts, return_inverse=True)
        lows, sizes = _extent(distinct)
        starts = np.cumsum(sizes) - sizes
        self._cells = _build_tables(distinct, lows, sizes)
        addresses = (starts << 32 | lows << 16 | sizes - 1).astype(np.uint64)
        self._addresses = [self._spread(addresses[row]) for row in table.reshape(len(parts), -1)]

    def draw(self, generator: np.random.Generator) -> Floats:
        state = generator.bit_generator.random_raw(4)
        flat = np.zeros(self._shape[0] * self._shape[1])
        for addresses in self._addresses:
            _add_tabled(flat, addresses, self._cells, state)
        if self._remainder is not None:
            _add_tiny(flat, *self._remainder, state)
        counts = flat.reshape(self._shape, order="F" if self._fortran else "C")
        if len(self._large):
            shape = (len(counts), len(self._large))
            counts[:, self._large] = generator.poisson(self._large_means, shape)
        return counts

    def _spread(self, by_unit: NDArray[Any]) -> NDArray[Any]:
        """One entry for each value of a block, in the order of its memory."""
        return (np.repeat if self._fortran else np.tile)(by_unit, self._shape[0])


def _extent(means: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each table's smallest count and its size, a power of two. Tails left out are under 1e-17."""
    reach = 8.5 * np.sqrt(means)
    lows = np.floor(np.maximum(means - reach, 0))
    sizes = 2 ** np.ceil(np.log2(means + reach + 16 - lows))
    return lows.astype(np.int64), sizes.astype(np.int64)


@njit(cache=True)
def _build_tables(means: Floats, lows: NDArray[np.int64], sizes: NDArray[np.int64]) -> Words:
    cells = np.empty(sizes.sum(), np.uint64)
    start = 0
    for table in range(len(means)):
        mean, low, size = means[table], lows[table], sizes[table]
        # By recurrence from the mode, so that nothing overflows or cancels.
        shares = np.ones(size)
        mode = int(mean) - low
        for cell in range(mode + 1, size):
            shares[cell] = shares[cell - 1] * mean / (low + cell)
        for cell in range(mode - 1, -1, -1):
            shares[cell] = shares[cell + 1] * (low + cell + 1) / mean
        _pair_off(shares, cells[start : start + size])
        start += size
    return cells


@njit(cache=True)
def _pair_off(shares: Floats, cells: Words) -> None:
    """Vose's method: each cell under the average is topped up from one over it."""
    size = len(shares)
    scale = size / shares.sum()
    waiting = np.empty(
        size, np.int64
    )  # Cells under the average from the left, others from the right.
    under, over = 0, size
    for cell in range(size):
        shares[cell] *= scale
        cells[cell] = cell  # A cell that is never paired is its own alias.
        if shares[cell] < 1:
            waiting[under] = cell
            under += 1
        else:
            over -= 1
            waiting[over] = cell
    while under > 0 and over < size:
        cell, alias = waiting[under - 1], waiting[over]
        cells[cell] = np.uint64(shares[cell] * 2.0**52) << _ALIAS_BITS | np.uint64(alias)
        shares[alias] -= 1 - shares[cell]
        if shares[alias] < 1:
            waiting[under - 1] = alias
            over += 1
        else:
            under -= 1


@njit(inline="always")
def _rotate(word: np.uint64, bits: int) -> np.uint64:
    return word << np.uint64(bits) | word >> np.uint64(64 - bits)


@njit(inline="always")
def _xoshiro(a: np.uint64, b: np.uint64, c: np.uint64, d: np.uint64) -> tuple[np.uint64, ...]:
    """One step of xoshiro256++ (Blackman and Vigna, 2021): 64 random bits and the next state."""
    e, f = c ^ a, d ^ b
    return _rotate(a + d, 23) + a, a ^ f, b ^ e, e ^ b << np.uint64(17), _rotate(f, 45)


@njit(cache=True)
def _add_tabled(counts: Floats, addresses: Words, cells: Words, state: Words) -> None:
    a, b, c, d = state[0], state[1], state[2], state[3]
    for index in range(len(counts)):
        bits, a, b, c, d = _xoshiro(a, b, c, d)
        address = addresses[index]
        own = bits & address & _LOW_16
        cell = cells[(address >> np.uint64(32)) + own]
        # All ones if the cell keeps its own count. A branch here could not be predicted.
        keep = np.uint64(np.int64((bits >> _ALIAS_BITS) - (cell >> _ALIAS_BITS)) >> 63)
        offset = own & keep | cell & _ALIAS_MASK & ~keep
        counts[index] += np.int64((address >> np.uint64(16) & _LOW_16) + offset)
    state[0], state[1], state[2], state[3] = a, b, c, d


@njit(cache=True, error_model="numpy")
def _add_tiny(counts: Floats, means: Floats, chances_of_zero: Floats, state: Words) -> None:
    """By inversion, which nearly always stops at zero."""
    a, b, c, d = state[0], state[1], state[2], state[3]
    for index in range(len(counts)):
        bits, a, b, c, d = _xoshiro(a, b, c, d)
        left = np.int64(bits >> np.uint64(11)) * 2.0**-53
        chance, count = chances_of_zero[index], 0
        while left >= chance > 1e-18:
            left -= chance
            count += 1
            chance *= means[index] / count
            counts[index] += 1
    state[0], state[1], state[2], state[3] = a, b, c, d
