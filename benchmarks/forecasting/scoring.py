"""Rolling origins: every period is forecast from those before it, through the public operation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlogy
from scipy.stats import nbinom

from benchmarks.forecasting.panels import Panel, poisson
from benchmarks.forecasting.peers import static_posterior
from closs.core.arrays import Bools, Floats
from closs.operations.forecast import ForecastReply, ForecastRequest, forecast
from closs.operations.request import validate


@dataclass(frozen=True)
class Origin:
    """The units scored are those with a count before `time`, and in every period forecast."""

    panel: Panel
    time: int
    horizon: int
    seen: Bools
    scored: Bools

    @property
    def observed(self) -> Floats:
        return self.panel.counts[self.scored, self.time : self.time + self.horizon].sum(axis=1)

    @property
    def exposure(self) -> Floats:
        ahead = self.panel.exposure[:, self.time : self.time + self.horizon]
        return ahead.mean(axis=1) * self.scored

    def by_closs(self, level: float) -> ForecastReply:
        panel = self.panel
        unit, period = np.nonzero(~np.isnan(panel.counts[:, : self.time]))
        request = {
            "counts": panel.counts[unit, period],
            "exposure": panel.exposure[unit, period],
            "labels": unit.tolist(),
            "periods": period.tolist(),
            "groups": {name: [of[u] for u in unit] for name, of in panel.groups.items()},
            "next_exposure": {str(u): float(self.exposure[u]) for u in np.flatnonzero(self.seen)},
            "season": panel.season,
            "horizon": self.horizon,
            "level": level,
            "backtest": False,
        }
        return forecast(validate(ForecastRequest, request))

    def by_peer(self, peer: Callable[[Floats, Floats, int], Floats]) -> Floats:
        """Never under half an event in the whole past: a forecast of 0 has infinite deviance."""
        past = (self.seen, slice(self.time))
        rates = peer(self.panel.counts[past], self.panel.exposure[past], self.panel.season)
        return np.maximum(rates * self.exposure[self.seen], 0.5 / self.time)[self.scored[self.seen]]

    def deviance(self, forecasts: Floats) -> float:
        observed = self.observed
        return 2 * (xlogy(observed, observed / forecasts) - observed + forecasts).sum()


def origins(panel: Panel, horizon: int = 1) -> Iterator[Origin]:
    known = ~np.isnan(panel.counts)
    for time in range(1, known.shape[1] - horizon + 1):
        seen = known[:, :time].any(axis=1)
        scored = seen & known[:, time : time + horizon].all(axis=1)
        yield Origin(panel, time, horizon, seen, scored)


@dataclass
class Score:
    """Each origin's deviance, and whether each interval held."""

    deviance: list[float] = field(default_factory=list)
    units: list[bool] = field(default_factory=list)
    groups: list[bool] = field(default_factory=list)
    totals: list[bool] = field(default_factory=list)


def score(panel: Panel, level: float = 0.9, horizon: int = 1) -> Score:
    result = Score()
    for origin in origins(panel, horizon):
        reply, observed = origin.by_closs(level), origin.observed
        scored = origin.scored[origin.seen]
        result.deviance.append(origin.deviance(reply.forecasts[scored]))
        lower, upper = reply.interval.lower[scored], reply.interval.upper[scored]
        result.units.extend((lower <= observed) & (observed <= upper))
        result.totals.append(reply.total.lower <= observed.sum() <= reply.total.upper)
        for name, groups in (reply.groups or {}).items():
            of_unit = np.array(panel.groups[name])[origin.scored]
            for label, low, high in zip(groups.labels, groups.lower, groups.upper, strict=True):
                if label in of_unit:
                    result.groups.append(low <= observed[of_unit == label].sum() <= high)
    return result


def poisson_widths(units: int, periods: int, mean: float, tables: int = 20) -> Floats:
    """The mean widths of 90% intervals ÷ static empirical Bayes's, for units and for the total."""
    ours, theirs = np.zeros(2), np.zeros(2)
    for seed in range(tables):
        panel = poisson(units, periods + 1, mean, seed)
        *_, origin = origins(panel)
        reply = origin.by_closs(0.9)
        ours += (
            np.mean(reply.interval.upper - reply.interval.lower),
            (reply.total.upper - reply.total.lower),
        )
        shape, rate = static_posterior(panel.counts[:, :-1], panel.exposure[:, :-1])
        means = shape * origin.exposure / rate
        extra = means**2 / shape
        theirs += _width(means, extra).mean(), _width(means.sum(), extra.sum())
    return ours / theirs


def _width(mean: Floats, extra: Floats) -> Floats:
    lower, upper = nbinom.interval(0.9, mean**2 / extra, mean / (mean + extra))
    return upper - lower
