"""Empirical Bayes: a gamma prior is fitted to the table, and then taken as known."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.special import chdtrc

from closs.core.arrays import Bools, Floats, ratio
from closs.core.layout import Layout
from closs.core.method import Use
from closs.core.models.likelihood import overall_rate
from closs.core.models.marginals import Gamma
from closs.core.models.model import WITH_COVARIATES, Model
from closs.core.models.posterior import Joint, Posterior
from closs.core.models.ranges import with_stand_ins
from closs.core.models.regression import Regression, fit_regression, regression_seconds
from closs.core.notes import Note
from closs.core.observations import Observations


class Marshall(Model):
    """A gamma prior whose mean and variance are estimated by moments (Marshall, 1991)."""

    name: Literal["marshall"] = "marshall"

    def posterior(self, observed: Observations, layout: Layout) -> Posterior:
        observed = with_stand_ins(observed, lambda table: Gamma.matching(*_moments(table)))
        mean, variance = _moments(observed)
        prior = Gamma.matching(mean, variance)
        rates, exposure = prior.given(observed), observed.exposure
        error = np.sqrt(variance * (exposure @ exposure) + mean * exposure.sum()) / exposure.sum()

        def report() -> dict[str, Any]:
            gamma = {"shape": prior.shape.item(), "rate": prior.rate.item()} if variance else {}
            return {"mean": mean.item(), "variance": variance.item()} | gamma

        return _plugged_in(
            rates, lambda: (error * prior.rate / rates.rate)[None], variance == 0, report
        )

    def seconds(self, layout: Layout, tables: int = 1) -> float:
        return 1e-4 + 2e-8 * tables * layout.units


def _moments(observed: Observations) -> tuple[Floats, Floats]:
    counts, exposure = observed.counts, observed.exposure
    mean = overall_rate(counts, exposure)
    squares = ratio((counts - mean * exposure) ** 2, exposure).sum(axis=-1, keepdims=True)
    excess = squares - mean * np.count_nonzero(exposure)
    # Rounding must not decide whether a table whose spread is exactly a Poisson's has any more.
    return mean, np.where(excess > 1e-10 * squares, excess, 0) / exposure.sum()


class _Regressed(Model):
    uses: ClassVar[tuple[Use, ...]] = WITH_COVARIATES

    def seconds(self, layout: Layout, tables: int = 1) -> float:
        return regression_seconds(layout, tables)


class GammaPoisson(_Regressed):
    """A gamma prior by maximum likelihood; with covariates, a negative binomial regression."""

    name: Literal["gamma-poisson"] = "gamma-poisson"

    def posterior(self, observed: Observations, layout: Layout) -> Posterior:
        fit = fit_regression(observed, layout, "common-shape")

        def report() -> dict[str, Any]:
            shape, rate = fit.prior.shape[0].item(), fit.prior.rate[0].item()
            spread = {"dispersion": 1 / shape, "shape": shape, "rate": rate}
            if layout.covariate_names:
                del spread["rate"]
            return (spread if fit.dispersed else {"dispersion": 0.0}) | fit.coefficients(layout)

        return _from_regression(fit, report)


class EmpiricalBayesRegression(_Regressed):
    """Rates from Gamma(b μ, b) around a log-linear μ, by maximum likelihood (section 4.2)."""

    name: Literal["empirical-bayes-regression"] = "empirical-bayes-regression"

    def posterior(self, observed: Observations, layout: Layout) -> Posterior:
        fit = fit_regression(observed, layout, "common-rate")

        def report() -> dict[str, Any]:
            b = fit.prior.rate[0].item()
            spread = {"dispersion": 1 / b, "b": b} if fit.dispersed else {"dispersion": 0.0}
            return spread | fit.coefficients(layout)

        return _from_regression(fit, report)


class PoissonRegression(_Regressed):
    """Every rate lies exactly on a log-linear curve in the covariates (section 4.1)."""

    name: Literal["poisson-regression"] = "poisson-regression"

    def posterior(self, observed: Observations, layout: Layout) -> Posterior:
        fit = fit_regression(observed, layout, "none")
        mean = fit.prior.mean
        moves = fit.log_rate_moves()
        moves *= mean
        rates = Gamma.matching(mean, np.einsum("d...,d...->...", moves, moves))
        return Posterior(
            rates,
            lambda: Joint(rates, moves, counted=True),
            lambda: fit.coefficients(layout),
            fit.notes + _overdispersion(fit),
        )


def _overdispersion(fit: Regression) -> list[Note]:
    """Pearson's test."""
    expected = fit.prior.mean * fit.observed.exposure
    freedom = np.count_nonzero(fit.observed.exposure) - len(fit.likelihood.design)
    statistic = ratio((fit.observed.counts - expected) ** 2, expected).sum(axis=-1)
    if freedom < 1 or (chdtrc(freedom, statistic) > 0.01).all():
        return []
    message = (
        "The counts vary more than this model allows, so its intervals are too narrow. "
        '"auto" and "gamma-poisson" allow for that.'
    )
    return [Note("overdispersed", message)]


def _from_regression(fit: Regression, report: Callable[[], dict[str, Any]]) -> Posterior:
    collapsed = ~fit.dispersed.reshape(*fit.observed.counts.shape[:-1], 1)
    return _plugged_in(fit.rates, fit.shared, collapsed, report, fit.notes)


def _plugged_in(
    rates: Gamma,
    shared: Callable[[], Floats],
    collapsed: Bools,
    report: Callable[[], dict[str, Any]],
    notes: Sequence[Note] = (),
) -> Posterior:
    def joint() -> Joint:
        moves = shared()
        if not collapsed.all():
            return Joint(rates, moves)
        # The prior is a point, and the only doubt left is where that lies.
        return Joint(Gamma.matching(rates.mean, (moves**2).sum(axis=0)), moves, counted=True)

    return Posterior(rates, joint, report, notes, collapsed)
