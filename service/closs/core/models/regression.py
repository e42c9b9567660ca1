"""Maximum-likelihood fits of a log-linear rate, with or without gamma spread around it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from closs.core.arrays import Bools, Floats, Ints
from closs.core.layout import Layout
from closs.core.models.likelihood import Likelihood, Spread, weighted_gram
from closs.core.models.marginals import POINT_SHAPE, Gamma
from closs.core.models.newton import Peak, Surface, maximise
from closs.core.models.ranges import with_stand_ins
from closs.core.notes import Note
from closs.core.observations import Observations

# The weight of the prior that holds coefficients which the data would send to infinity.
HALF_AN_EVENT = 0.5
# A coefficient of the standardised design with a larger variance has no finite estimate.
_UNDETERMINED = 1e4
_LONGEST_STEP = 3.0


@dataclass(frozen=True)
class Regression:
    """Arrays over units have the shape of the counts; `peak` always has an axis of tables."""

    observed: Observations
    """What was fitted: the table, with stand-ins for its suppressed cells."""
    likelihood: Likelihood
    spread: Spread
    peak: Peak
    dispersed: Bools
    """Whether each table shows spread beyond Poisson noise. If not, its prior is a point."""
    restrained: Bools
    """Whether each table needed a weak prior to keep its coefficients finite."""

    @cached_property
    def prior(self) -> Gamma:
        """Each unit's prior; its mean is the regression's rate."""
        ratios = np.exp(self.likelihood.log_ratios(self.peak.point))
        shape = np.exp(self.peak.point[:, -1:]) * (ratios if self.spread == "common-rate" else 1)
        shape = np.where(self.dispersed[:, None], shape, POINT_SHAPE)
        rate = (shape / (ratios * self.likelihood.overall)).reshape(self.observed.counts.shape)
        return Gamma(np.broadcast_to(shape, ratios.shape).reshape(rate.shape), rate)

    @cached_property
    def rates(self) -> Gamma:
        """Each unit's posterior, taking the fitted prior as known."""
        return self.prior.given(self.observed)

    def log_rate_moves(self) -> Floats:
        """How far each log regression rate moves in each independent direction of uncertainty."""
        moves = self.peak.root[:, :-1].transpose(2, 0, 1) @ self.likelihood.design
        return moves.reshape(-1, *self.observed.counts.shape)

    def shared(self) -> Floats:
        """The same for each posterior mean, as `Joint` takes it."""
        prior, rates = self.prior, self.rates
        on_prior = prior.rate / rates.rate
        by_shape = on_prior * (prior.mean - rates.mean)
        moves = self.log_rate_moves()
        moves *= on_prior * (prior.mean if self.spread == "common-rate" else rates.mean)
        for move, shape_move in zip(moves, self.peak.root[:, -1].T, strict=True):
            move += by_shape * shape_move.reshape(*by_shape.shape[:-1], 1)
        return moves

    def coefficients(self, layout: Layout) -> dict[str, Any]:
        """Those of one table's log rate, on the caller's scale, with their standard errors."""
        to_caller, names = to_callers_scale(layout), layout.covariate_names
        intercept, *slopes = (to_caller @ self.peak.point[0, :-1]).tolist()
        error, *errors = np.linalg.norm(to_caller @ self.peak.root[0, :-1], axis=1).tolist()
        return {
            "intercept": intercept + np.log(self.likelihood.overall).item(),
            "intercept_standard_error": error,
            "coefficients": dict(zip(names, slopes, strict=True)),
            "standard_errors": dict(zip(names, errors, strict=True)),
        }

    @property
    def notes(self) -> list[Note]:
        if len(self.likelihood.design) == 1 or not self.restrained.any():
            return []
        message = (
            "Some coefficient has no finite estimate, as when a category has no events. A weak "
            "prior, worth half an event for each coefficient, keeps them all finite."
        )
        return [Note("coefficients-restrained", message)]


def to_callers_scale(layout: Layout) -> Floats:
    """The matrix from the coefficients of a `Likelihood` to those of the caller's covariates."""
    if layout.covariates is None:
        return np.ones((1, 1))
    matrix = layout.covariates.from_basis()
    matrix[:, 1:] *= np.sqrt(layout.units)
    return matrix


def regression_seconds(layout: Layout, tables: int) -> float:
    columns = len(layout.covariate_names)
    return 2e-3 + tables * (5e-5 + layout.units * (6e-7 + 1e-7 * columns) + 1e-6 * columns**2)


def fit_regression(
    observed: Observations, layout: Layout, spread: Spread, prior_events: float = 0
) -> Regression:
    """Fit one table or a block. Without covariates this is the best gamma prior for all units.

    `prior_events` is a weak prior that pulls toward the overall rate with the force of at most
    that many events for each coefficient, whatever the covariates' scale or coding.
    """
    fit = partial(_fit, layout=layout, spread=spread, prior_events=prior_events)
    return fit(with_stand_ins(observed, lambda table: fit(table).prior))


def _fit(observed: Observations, layout: Layout, spread: Spread, prior_events: float) -> Regression:
    likelihood = Likelihood.of(observed, layout)
    tables, columns = len(likelihood.counts), len(likelihood.design)
    eventless = likelihood.counts.sum(axis=-1) < 0.5
    force = np.maximum(prior_events, HALF_AN_EVENT * eventless)
    poisson = _climb(likelihood, "none", np.zeros((tables, columns)), np.arange(tables), force)
    if len(loose := np.flatnonzero(poisson.variances.max(axis=-1) > _UNDETERMINED)):
        force[loose] = max(prior_events, HALF_AN_EVENT)
        again = _climb(likelihood, "none", np.zeros((len(loose), columns)), loose, force)
        for array, part in zip(poisson, again, strict=True):
            array[loose] = part

    peak = Peak(
        np.zeros((tables, columns + 1)), poisson.value, np.zeros((tables, *[columns + 1] * 2))
    )
    peak.point[:, :-1], peak.root[:, :-1, :-1] = poisson.point, poisson.root
    dispersed = np.zeros(tables, np.bool_)
    if spread != "none" and len(some := np.flatnonzero(~eventless)):
        start = np.column_stack([poisson.point, _first_log_shape(likelihood, poisson, spread)])
        spreading = _climb(likelihood, spread, start[some], some, force)
        better = spreading.value > poisson.value[some] + 1e-7
        dispersed[some[better]] = True
        for array, part in zip(peak, spreading, strict=True):
            array[dispersed] = part[better]
    return Regression(observed, likelihood, spread, peak, dispersed, force > prior_events)


def _first_log_shape(likelihood: Likelihood, poisson: Peak, spread: Spread) -> Floats:
    """A moment estimate that no one unit can rule: a huge one would often hide all spread."""
    ratios = np.exp(likelihood.log_ratios(poisson.point))
    mean, counts = ratios * likelihood.overall * likelihood.exposure, likelihood.counts
    weights = (1 + mean) ** -2.0
    for_unit_shape = weights * mean * mean / (ratios if spread == "common-rate" else 1)
    excess = (weights * ((counts - mean) ** 2 - counts)).sum(axis=-1)
    noise = np.sqrt(((weights * mean) ** 2).sum(axis=-1))
    return np.maximum(np.log(for_unit_shape.sum(axis=-1) / np.maximum(excess, noise)), -2)


def _climb(
    likelihood: Likelihood, spread: Spread, start: Floats, tables: Ints, force: Floats
) -> Peak:
    """`start` has a row for each of `tables`, and `force` an entry for every table."""
    columns, restrained = len(likelihood.design), force[tables].any()
    # Past this log shape the spread adds under a thousandth to any count's variance.
    negligible = np.log(1e3 * (1 + likelihood.counts.max(axis=-1)))[tables]

    def surface(points: Floats, active: Ints) -> Surface:
        total = likelihood.surface(spread, points, tables[active])
        if restrained:
            prior = _weak_prior(likelihood, points, force[tables[active]])
            total.value[:] += prior.value
            total.gradient[:, :columns] += prior.gradient
            total.information[:, :columns, :columns] += prior.information
        return total

    def steer(points: Floats, steps: Floats, active: Ints) -> tuple[Floats, Bools | bool]:
        steps = shortened(steps)
        if spread == "none":
            return steps, False
        # With no spread the likelihood is linear in 1 / shape, and Newton's step is always 1.
        rise = steps[:, -1]
        fleeing = (rise > 0.9) & (rise < 1.1)
        hopeless = points[:, -1] > negligible[active] + 15 * ~fleeing
        steps[fleeing, -1] = _LONGEST_STEP
        return steps, hopeless

    return maximise(surface, start, steer)


def shortened(steps: Floats) -> Floats:
    return steps / np.maximum(np.abs(steps).max(axis=-1, keepdims=True) / _LONGEST_STEP, 1)


def _weak_prior(likelihood: Likelihood, points: Floats, force: Floats) -> Surface:
    """A logistic density on each log ratio, weighted by leverage, which sums to 1 a coefficient."""
    design = likelihood.design
    weights = force[:, None] * np.einsum("cu,cu->u", design, design) / design.shape[1]
    logs = likelihood.log_ratios(points)
    pull, size = np.tanh(logs / 2), np.abs(logs)
    return Surface(
        (weights * (2 * np.log1p(np.abs(pull)) - size)).sum(axis=-1),
        -(weights * pull) @ design.T,
        weighted_gram(design, weights * (1 - pull * pull) / 2),
    )
