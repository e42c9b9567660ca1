"""Bayes rules for priors that the caller states."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from closs.core.arrays import Floats, ratio
from closs.core.layout import Layout
from closs.core.method import Give
from closs.core.models.marginals import Gamma
from closs.core.models.model import Model
from closs.core.models.posterior import Joint, Posterior, overall
from closs.core.models.ranges import with_stand_ins
from closs.core.models.truncated_gamma import TruncatedGamma
from closs.core.observations import Observations

Shape = Annotated[float, Field(ge=1e-9, le=1e15)]
Size = Annotated[float, Field(ge=1e-30, le=1e30)]


class _Stated(Model):
    gives: ClassVar[tuple[Give, ...]] = ("simulation", "posterior")

    def seconds(self, layout: Layout, tables: int = 1) -> float:
        return 5e-5 + 2e-8 * tables * layout.units


class GammaPrior(_Stated):
    """The Bayes rule for a gamma prior that you state: (3.4), and (2.3) with `c`."""

    name: Literal["gamma-prior"] = "gamma-prior"
    shape: Shape = Field(description="The prior is worth this many events.")
    rate: Size = Field(description="The prior is worth this much exposure.")

    def posterior(self, observed: Observations, layout: Layout) -> Posterior:
        prior = Gamma(np.array(self.shape), np.array(self.rate))
        rates = prior.given(with_stand_ins(observed, lambda _: prior))
        return Posterior(rates, lambda: Joint(rates))


class Bounded(_Stated):
    """The Bayes rule for rates that are uniform from 0 to a known bound (section 5.2)."""

    name: Literal["bounded"] = "bounded"
    upper: Size = Field(description="No rate, for one unit of exposure, is above this.")

    def posterior(self, observed: Observations, layout: Layout) -> Posterior:
        like_uniform = Gamma(np.ones(()), np.array(2 / self.upper))
        observed = with_stand_ins(observed, lambda _: like_uniform)
        reach = np.broadcast_to(observed.exposure * self.upper, observed.counts.shape)
        rates = TruncatedGamma(observed.counts + 1, reach, self.upper)
        return Posterior(rates, lambda: Joint(rates, ceiling=self.upper))

    def seconds(self, layout: Layout, tables: int = 1) -> float:
        return 3e-4 + 5e-7 * tables * layout.units

    def interval_seconds(self, layout: Layout, tables: int = 1) -> float:
        return 1e-3 + 3e-6 * tables * layout.units


class DirichletPrior(_Stated):
    """A flat prior on the total, and a Dirichlet prior on each unit's share of it: (2.18)."""

    name: Literal["dirichlet-prior"] = "dirichlet-prior"
    weights: list[Shape] | None = Field(
        None,
        fail_fast=True,
        description="Each unit's prior share of the events, worth as many events as they sum to. "
        "By default they follow the exposures and average 1.",
    )

    def resolve(self, layout: Layout) -> Self:
        if self.weights is not None:
            layout.per_unit(self.weights, "weights")
        return self

    def posterior(self, observed: Observations, layout: Layout) -> Posterior:
        exposure = np.ones(layout.units) if layout.exposure is None else layout.exposure
        weights = exposure / exposure.mean()
        if self.weights is not None:
            weights = layout.per_unit(self.weights, "weights")

        def prior_of(table: Observations) -> Gamma:
            """Independent gammas of one rate have Dirichlet shares; this rate fits the total."""
            prior_events = weights @ (table.exposure / exposure)
            return Gamma(weights, exposure * prior_events / (overall(table.counts) + 1))

        observed = with_stand_ins(observed, prior_of)
        shares, total = prior_of(observed).given(observed), overall(observed.counts) + 1
        mean = shares.mean * total / overall(shares.mean * observed.exposure)
        whole = overall(shares.shape * observed.exposure / exposure)
        # Each rate is a beta times a gamma. Two rates' covariance is (ties − 1) × their means.
        ties = (1 + 1 / total) / (1 + 1 / whole)
        spread = np.maximum(ties / shares.shape + (ties - 1), 0)
        matched = Gamma.matching(mean, mean * mean * spread)
        kept = (1 - 1 / np.maximum(shares.shape, 1)) * (1 - 1 / total)
        harmonic = mean * ratio(kept, np.maximum(1 - 1 / whole, kept))
        rates = _Shares(matched.shape, matched.rate, harmonic)
        shared = mean * np.sqrt(np.maximum(ties - 1, 0))
        return Posterior(rates, lambda: Joint(rates, [shared], counted=True))


@dataclass(frozen=True)
class _Shares(Gamma):
    harmonic: Floats

    def harmonic_mean(self, counts: Floats) -> Floats:
        return self.harmonic
