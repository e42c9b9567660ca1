"""Estimate every unit's mean, and their totals."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from closs.core.arrays import Bools, Floats
from closs.core.errors import InputError, quote
from closs.core.grouping import Grouping
from closs.core.intervals import Bounds, clopper_pearson, garwood
from closs.core.layout import Layout
from closs.core.method import Guarantee
from closs.core.notes import Note
from closs.core.rules.c_loss import CLoss, Multinomial
from closs.operations.columns import refuse
from closs.operations.methods import PoissonMethod, method_notes
from closs.operations.reply import Numbers, NumbersWithGaps, Reply
from closs.operations.request import Level
from closs.operations.table import Table
from closs.operations.units import Units, row_notes


class EstimateRequest(Table):
    method: PoissonMethod = CLoss()
    level: Level | None = Field(0.95, description="The intervals' level; null for none.")
    per: float = Field(1.0, ge=1e-15, le=1e15, description="Multiplies every rate.")

    def seconds(self) -> float:
        return self.method.seconds(Layout(len(self.counts)))


class Interval(Reply):
    kind: Literal["exact", "posterior"]
    level: float
    lower: NumbersWithGaps
    upper: NumbersWithGaps


class Total(Reply):
    """In events. The limits are null when no interval was asked for."""

    observed: float
    estimate: float
    lower: float | None
    upper: float | None


class GroupTotals(Reply):
    """In events, adding up to the total. The limits are null when no interval was asked for."""

    labels: list[str]
    observed: Numbers
    estimate: Numbers
    lower: Numbers | None
    upper: Numbers | None


class EstimateReply(Reply):
    """A unit that has no value is null, and a note says why."""

    method: PoissonMethod
    labels: list[str] | None
    raw: NumbersWithGaps
    estimates: NumbersWithGaps
    interval: Interval | None
    total: Total
    groups: dict[str, GroupTotals] | None = None
    fit: dict[str, Any] | None = None
    guarantee: Guarantee | None
    notes: list[Note]


def estimate(request: EstimateRequest) -> EstimateReply:
    """Estimate many Poisson means at once, with intervals and totals."""
    units = Units.of(request)
    cells, level = request.counts, request.level
    row_exposure = np.ones(len(cells)) if request.exposure is None else request.exposure
    if "suppressed" not in request.method.uses:
        message = f'{quote(request.method.name)} cannot use a suppressed count; "auto" can.'
        refuse(cells.suppressed, message, "counts")

    observed = units.observations(cells, row_exposure)
    covariates, covariate_notes = units.covariates(request.covariates, row_exposure)
    seen = observed.exposure > 0
    if not seen.any():
        raise InputError("No row has both a count and a positive exposure.", "counts")
    plain = request.exposure is None and units.of_row is None
    layout = Layout(
        units.count, None if plain else observed.exposure, covariates, units.groups(request.groups)
    ).take(seen)
    observed = observed.take(seen)
    counts = observed.counts

    method = request.method.resolve(layout)
    enough = layout.units >= method.minimum_units(layout)
    events = method.estimate(counts, layout) if enough else counts
    notes = row_notes(cells, row_exposure) + covariate_notes + method_notes(method, layout)
    total_count = counts.sum()
    if total_count == 0:
        notes.append(Note("no-events", "Every count is zero; only the upper limits say much."))

    bounds = None if level is None else garwood(counts, level)
    scale = request.per / observed.exposure
    if isinstance(method, Multinomial):
        if total_count == 0:
            raise InputError('"multinomial" needs at least one trial.', "counts")
        scale = scale / total_count
        if level is not None:
            lower, upper = clopper_pearson(counts, total_count, level)
            bounds = Bounds(lower * total_count, upper * total_count)

    def rates(values: Floats) -> Floats:
        return _with_gaps(values * scale, seen)

    return EstimateReply(
        method=method,
        labels=units.labels,
        raw=rates(counts),
        estimates=rates(events),
        interval=None
        if bounds is None or level is None
        else Interval(
            kind="exact", level=level, lower=rates(bounds.lower), upper=rates(bounds.upper)
        ),
        total=_total(total_count, events.sum(), level),
        groups={
            name: _group_totals(grouping, counts, events, level)
            for name, grouping in layout.groups.items()
        }
        or None,
        guarantee=method.guarantee(layout) if enough else None,
        notes=notes,
    )


def _with_gaps(values: Floats, present: Bools) -> Floats:
    if len(values) == len(present):
        return values
    spread = np.full(len(present), np.nan)
    spread[present] = values
    return spread


def _total(count: float, events: float, level: float | None) -> Total:
    if level is None:
        return Total(observed=count, estimate=events, lower=None, upper=None)
    lower, upper = garwood(np.array([count]), level)
    return Total(observed=count, estimate=events, lower=lower[0], upper=upper[0])


def _group_totals(
    grouping: Grouping, counts: Floats, events: Floats, level: float | None
) -> GroupTotals:
    observed = grouping.sum(counts)
    lower, upper = (None, None) if level is None else garwood(observed, level)
    return GroupTotals(
        labels=grouping.labels,
        observed=observed,
        estimate=grouping.sum(events),
        lower=lower,
        upper=upper,
    )
