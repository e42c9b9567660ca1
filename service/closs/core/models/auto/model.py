"""`auto` as a method: its posterior on the caller's scale, its report and its cost."""

from typing import Any, ClassVar, Literal

import numpy as np

from closs.core.arrays import Floats, ratio
from closs.core.layout import Layout
from closs.core.method import Use
from closs.core.models.auto.baseline import Baseline
from closs.core.models.auto.fit import Fit
from closs.core.models.auto.prior import moments
from closs.core.models.marginals import Gamma, GammaMixture
from closs.core.models.model import Model
from closs.core.models.posterior import Joint, Posterior
from closs.core.observations import Observations


class Auto(Model):
    """Learns from the table how rates vary, and shrinks each as far as that warrants.

    Rates, relative to the overall rate or to a regression on the covariates, follow a mixture of
    gamma distributions. Nine mixtures of one to six gammas are fitted and averaged by their
    evidence, so that like units are pooled while a true outlier keeps its excess.
    """

    name: Literal["auto"] = "auto"

    uses: ClassVar[tuple[Use, ...]] = ("unequal-exposure", "covariates", "missing", "suppressed")

    def posterior(self, observed: Observations, layout: Layout) -> Posterior:
        baseline = Baseline.of(observed, layout)
        fit = Fit.of(baseline)
        size = observed.counts.shape
        return Posterior(
            _rates(*fit.estimates(), baseline, size),
            lambda: _joint(fit, baseline, size),
            lambda: _report(fit, baseline),
        )

    def seconds(self, layout: Layout, tables: int = 1) -> float:
        return 2e-3 + tables * (1e-3 + min(2e-5 * layout.units, 0.1) + 1e-6 * layout.units)

    def interval_seconds(self, layout: Layout, tables: int = 1) -> float:
        return 2 * self.seconds(layout, tables)


def _rates(mean: Floats, variance: Floats, baseline: Baseline, size: tuple[int, ...]) -> Gamma:
    relative = Gamma.matching(mean, variance)
    return Gamma(relative.shape.reshape(size), (relative.rate / baseline.rate).reshape(size))


def _joint(fit: Fit, baseline: Baseline, size: tuple[int, ...]) -> Joint:
    weight, means, variances = fit.cautious_parts()
    mean, variance = moments(weight, means, variances)
    # How far a relative rate follows a change in the log of its baseline: 0 if its count rules.
    following = np.maximum(mean - fit.expected * variance, 0)
    slopes = baseline.slope_moves() * following
    level = following * _level_error(fit, following, variance)
    variances += (slopes**2).sum(axis=0)

    parts = _rates(means, variances, baseline, (-1, *size))
    smooth = len(size) == 1 and baseline.regression is None
    inputs = (fit.counts[0], fit.expected[0]) if smooth and (fit.counts % 1 == 0).all() else None
    rates = GammaMixture(weight.reshape(-1, *size), parts.shape, parts.rate, inputs)
    shared = np.concatenate([level[None], slopes]) * baseline.rate
    return Joint(rates, shared.reshape(-1, *size), counted=True)


def _level_error(fit: Fit, following: Floats, variance: Floats) -> Floats:
    """The standard error of the log level, such that the overall total varies as a Poisson's."""
    moves = fit.expected * following
    lacking = fit.events[:, 0] - np.vecdot(fit.expected**2, variance)
    pairs = moves.sum(axis=1) ** 2 - np.vecdot(moves, moves)
    return np.sqrt(np.maximum(ratio(lacking, pairs), 0))[:, None]


def _report(fit: Fit, baseline: Baseline) -> dict[str, Any]:
    return {}
