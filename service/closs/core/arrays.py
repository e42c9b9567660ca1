"""Names for the array types. Units run along the last axis; any earlier axis holds replicates."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def sums(codes: Ints, values: Floats | Bools, size: int = 0) -> Floats:
    """The sum of the values under each code, for at least `size` codes."""
    return np.bincount(codes, values, size).astype(np.float64, copy=False)


def ratio(top: Floats | float, bottom: Floats) -> Floats:
    """top / bottom, and 0 where bottom is 0."""
    return top / np.where(bottom == 0, np.inf, bottom)
