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
from closs.core.models.model import WITH_COVARIATES, Model
from closs.core.models.posterior import Joint, Posterior
from closs.core.models.regression import HALF_AN_EVENT, regression_seconds
from closs.core.observations import Observations

# Set so that, in `benchmarks.accuracy`, the total's interval holds when most counts are hidden.
_HIDDEN_CORRELATION = 0.1


class Auto(Model):
    """Learns from the table how rates vary, and shrinks each as far as that warrants.

    Rates, relative to the overall rate or to a regression on the covariates, follow a mixture of
    gamma distributions. Nine mixtures of one to six gammas are fitted and averaged by their
    evidence, so that like units are pooled while a true outlier keeps its excess.
    """

    name: Literal["auto"] = "auto"

    uses: ClassVar[tuple[Use, ...]] = WITH_COVARIATES

    def posterior(self, observed: Observations, layout: Layout) -> Posterior:
        baseline = Baseline.of(observed, layout)
        fits = Fit.batches(baseline)
        size = observed.counts.shape
        mean, variance = _joined([fit.estimates() for fit in fits])
        return Posterior(
            _rates(mean, variance, baseline, size),
            lambda: _joint(fits, baseline, size),
            lambda: _report(fits[0], baseline, layout),
            group_effects=baseline.effects,
        )

    def seconds(self, layout: Layout, tables: int = 1) -> float:
        regressed = bool(layout.covariate_names or layout.groups)
        grouped = 1e-7 * tables * layout.units * len(layout.groups)
        return (
            regressed * regression_seconds(layout, tables)
            + grouped
            + _mixture_seconds(layout.units, tables)
        )

    def interval_seconds(self, layout: Layout, tables: int = 1) -> float:
        return 2 * _mixture_seconds(layout.units, tables)


def _mixture_seconds(units: int, tables: int) -> float:
    return 1e-3 + tables * (min(1.5e-4 * units**0.55, 0.05) + 4e-7 * units)


def _joined(batches: list[Floats]) -> Floats:
    return batches[0] if len(batches) == 1 else np.concatenate(batches, axis=-2)


def _rates(mean: Floats, variance: Floats, baseline: Baseline, size: tuple[int, ...]) -> Gamma:
    relative = Gamma.matching(mean, variance)
    return Gamma(relative.shape.reshape(size), (relative.rate / baseline.rate).reshape(size))


def _joint(fits: list[Fit], baseline: Baseline, size: tuple[int, ...]) -> Joint:
    weight, means, variances = _joined([fit.cautious_parts() for fit in fits])
    mean, variance = moments(weight, means, variances)
    # How far a relative rate follows a change in the log of its baseline: 0 if its count rules.
    following = np.maximum(mean - baseline.expected * variance, 0)
    slopes = baseline.slope_moves()
    slopes *= following
    level = following * _level_error(baseline, following, variance)
    variances += (
        np.einsum("d...,d...->...", slopes, slopes) + following**2 * baseline.group_variance
    )

    parts = _rates(means, variances, baseline, (-1, *size))
    counts, expected = baseline.counts[0], baseline.expected[0]
    rough = baseline.regression or baseline.hidden or np.any(baseline.group_variance)
    inputs = None if rough or len(size) > 1 or (counts % 1).any() else (counts, expected)
    rates = GammaMixture(weight.reshape(-1, *size), parts.shape, parts.rate, inputs)
    shared = [level, *slopes, *_hidden_moves(baseline, variance)]
    for moves in shared:
        moves *= baseline.rate
    return Joint(rates, [moves.reshape(size) for moves in shared], counted=True)


def _level_error(baseline: Baseline, following: Floats, variance: Floats) -> Floats:
    """The standard error of the log level, such that the overall total varies as a Poisson's."""
    moves = baseline.expected * following
    events = np.maximum(baseline.counts.sum(axis=1), HALF_AN_EVENT)
    lacking = events - np.vecdot(baseline.expected**2, variance)
    pairs = moves.sum(axis=1) ** 2 - np.vecdot(moves, moves)
    return np.sqrt(np.maximum(ratio(lacking, pairs), 0))[:, None]


def _hidden_moves(baseline: Baseline, variance: Floats) -> Floats:
    """Where counts lie within their range is inferred, not seen, so their errors run together."""
    if baseline.hidden is None:
        return np.empty((0, *variance.shape))
    units, moves = baseline.hidden[0], np.zeros((1, *variance.shape))
    moves[..., units] = np.sqrt(_HIDDEN_CORRELATION * variance[..., units])
    return moves


def _report(fit: Fit, baseline: Baseline, layout: Layout) -> dict[str, Any]:
    prior = fit.mixtures.averaged(nodes=1)
    gammas = {"weights": prior.weight, "relative_means": prior.mean, "shapes": prior.shape}
    report = {"mixture": {name: values.ravel().tolist() for name, values in gammas.items()}}
    if baseline.regression:
        return baseline.regression.coefficients(layout) | report
    return {"baseline_rate": (baseline.expected.sum() / baseline.exposure.sum()).item()} | report
