"""What the units assigned to a gamma say of its mean m and its shape a.

A count y with expected count e is negative binomial. With the gamma's rate b = a / m, its log
likelihood is a log b − (a + y) log(b + e), plus terms without m that the cells hold ready.
"""

from dataclasses import dataclass

import numpy as np

from closs.core.arrays import Floats
from closs.core.models.auto.cells import Cells
from closs.core.models.auto.shapes import LOG_SHAPES, SHAPES, ShapeGrid

# log m has a Student prior about 0: its tails let the data place a gamma any distance away.
_DEGREES = 8.0
_SCALE = 1.4
_LOG_NORMALISER = -0.031  # Of Student's density with these degrees, against the normal's.


@dataclass(frozen=True)
class Components:
    """Arrays are tables × components, and then as each says."""

    size: Floats
    """The expected number of units."""
    log_mean: Floats
    """× knots: the likeliest log m, given the shape."""
    precision: Floats
    """× knots: of log m, given the shape."""
    shape_probability: Floats
    """× the points of the grid."""
    log_evidence: Floats
    coefficients: Floats
    """× statistics: a cell's statistics times these are its expected log likelihood."""


def first_log_mean(cells: Cells, members: Floats) -> Floats:
    """The pooled rate of each component's members, as the same guess at every knot."""
    rate = (members @ cells.counts[..., None] + 0.5) / (members @ cells.expected[..., None] + 0.5)
    return np.repeat(np.log(rate), len(SHAPES), axis=2)


def update(cells: Cells, members: Floats, log_mean: Floats, grid: ShapeGrid) -> Components:
    """Fit every gamma to its `members`: tables × components × cells, in units."""
    bins = cells.bin_expected.shape[1]
    sums = members @ cells.statistics
    units, events, shape_terms = sums[..., :bins], sums[..., bins : 2 * bins], sums[..., 2 * bins :]
    size = units.sum(axis=2)
    expected = cells.bin_expected[:, None]

    # One step toward the m at which weighted events and weighted expected events balance.
    rate = SHAPES * np.exp(-log_mean)
    weight = 1 / (rate[..., None] + expected[:, None])
    observed = rate * np.matvec(weight, events)
    information = SHAPES * np.matvec(weight, units * expected)
    prior_precision = (_DEGREES + 1) / (_DEGREES * _SCALE**2 + log_mean**2)
    pull = prior_precision * log_mean
    up = observed + prior_precision + np.maximum(-pull, 0)
    down = information + prior_precision + np.maximum(pull, 0)
    change = up / down
    log_mean = log_mean + np.log(change)
    precision = information + prior_precision

    # Integrate log m out by Laplace's method, and the shape on the grid.
    log_rate = LOG_SHAPES - log_mean
    logs = np.log((rate / change)[..., None] + expected[:, None])
    log_likelihood = (
        shape_terms
        + SHAPES * (size[..., None] * log_rate - np.matvec(logs, units))
        - np.matvec(logs, events)
    )
    log_prior = -(_DEGREES + 1) / 2 * np.log(1 + log_mean**2 / (_DEGREES * _SCALE**2))
    at_knots = log_likelihood + log_prior - np.log(precision * _SCALE**2) / 2 + _LOG_NORMALISER
    log_joint = at_knots @ grid.from_knots + grid.log_prior
    peak = log_joint.max(axis=2, keepdims=True)
    probability = np.exp(np.maximum(log_joint - peak, -50))
    mass = probability.sum(axis=2, keepdims=True)
    probability /= mass

    knots = probability @ grid.from_knots.T
    weighted = knots * SHAPES
    per_unit = np.vecdot(weighted, log_rate)[..., None] - np.vecmat(weighted, logs)
    coefficients = np.concatenate([per_unit, -np.vecmat(knots, logs), knots], axis=2)
    log_evidence = (peak + np.log(mass))[..., 0]
    return Components(size, log_mean, precision, probability, log_evidence, coefficients)
