"""From a table's rows to a history: who was seen when, and what the coming exposure is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from closs.core.arrays import Floats, Ints, ratio, sums
from closs.core.errors import InputError, quote, suggest
from closs.core.forecast.history import History
from closs.core.forecast.panel import cells_of
from closs.core.grouping import Grouping
from closs.core.notes import Note
from closs.operations.forecast_models import ForecastRequest, ObservedHistory
from closs.operations.periods import Calendar, read_calendar
from closs.operations.units import Units

MOST_PERIODS = 20_000


@dataclass(frozen=True)
class Timeline:
    """The table's periods up to the last with a count, and the time of each row."""

    calendar: Calendar
    name_at: dict[int, str]
    of_row: Ints

    @classmethod
    def of(cls, request: ForecastRequest) -> "Timeline":
        periods = Grouping.of(request.periods or ["1"] * len(request.counts))
        if len(periods.labels) > MOST_PERIODS:
            raise InputError(
                f"There are {len(periods.labels):,} periods; the limit is {MOST_PERIODS:,}. Send "
                "the latest ones, or add them up into longer periods.",
                "periods",
            )
        calendar = read_calendar(periods.labels, periods.first_entries.tolist())
        of_row = np.array(calendar.times)[periods.codes]
        last = of_row[~request.counts.missing].max(initial=0)
        named = sorted(zip(calendar.times, periods.labels, strict=True))
        return cls(calendar, {time: name for time, name in named if time <= last}, of_row)

    def coming(self, season: int, horizon: int) -> tuple[Ints, bool]:
        """The times to forecast, and whether some phase of the season is closed.

        A phase is closed if three cycles have lacked it. The horizon runs from the next open one.
        """
        past = np.array(list(self.name_at))
        is_open = np.bincount(past % season, minlength=season) > 0
        is_open |= np.bincount(past % season).max() < 3
        following = past[-1] + 1 + np.arange(season)
        times = following[is_open[following % season]][0] + np.arange(horizon)
        return times[is_open[times % season]], not is_open.all()

    def observed(self, request: ForecastRequest) -> ObservedHistory:
        period, cells = np.searchsorted(list(self.name_at), self.of_row), request.counts
        total = sums(period, cells.low * cells.known)[: len(self.name_at)]
        total[sums(period, cells.known)[: len(total)] == 0] = np.nan
        return ObservedHistory(periods=list(self.name_at.values()), total=total)


def read_history(request: ForecastRequest, units: Units, timeline: Timeline) -> History:
    if request.strata is None:
        series, unit, stratum = units.codes, np.arange(units.count), np.zeros(units.count, np.intp)
    else:
        strata = Grouping.of(request.strata)
        pairs, series = np.unique(
            units.codes * len(strata.labels) + strata.codes, return_inverse=True
        )
        unit, stratum = np.divmod(pairs, len(strata.labels))
    order, starts = cells_of(series, timeline.of_row)
    first = order[starts]

    def pooled(column: Floats) -> Floats:
        return np.add.reduceat(column[order], starts)

    exposure = pooled(units.exposure(request))
    low, high = pooled(request.counts.low), pooled(request.counts.high)
    history = History(
        units.count, unit, stratum, series[first], timeline.of_row[first], low, high, exposure
    )
    if not history.informative.any():
        raise InputError("No row has both a count and a positive exposure.", "counts")
    return history


def coming_exposure(
    request: ForecastRequest, units: Units, history: History
) -> tuple[Floats, list[Note]]:
    """Each series' exposure in a coming period. A unit's is split among its strata as of late."""
    latest, notes = history.latest(history.exposure), []
    recent = history.time >= history.time[history.informative].max(initial=0)
    current = np.isin(history.stratum_of_series, history.stratum_of_series[history.series[recent]])
    if not current.all():
        message = "Strata that no unit has in the last period are not forecast."
        latest, notes = latest * current, [Note("strata-retired", message)]
    if not request.next_exposure:
        return latest, notes
    given = by_label(request.next_exposure, units, "next_exposure")
    if (absent := np.isnan(given)).any():
        message = f"next_exposure leaves out {absent.sum():,} of the units; theirs is the latest."
        notes.append(Note("latest-exposure", message))
    if request.exposure is None:
        message = "The table has no exposure, so next_exposure is a multiple of a past period's."
        notes.append(Note("relative-exposure", message))
        given = given * history.by_unit(latest)
    unit = history.unit_of_series
    split = np.where(history.by_unit(latest)[unit] > 0, latest, 1)
    share = ratio(split, history.by_unit(split)[unit])
    return np.where(absent[unit], latest, given[unit] * share), notes


def by_label(values: Mapping[str, float], units: Units, field: str) -> Floats:
    """A value for each unit; NaN where there is none."""
    if units.labels is None:
        raise InputError("The table has no labels for this to refer to. Give labels.", field)
    found = np.array([values.get(label, np.nan) for label in units.labels])
    if np.count_nonzero(~np.isnan(found)) < len(values):
        known = set(units.labels)
        unknown = next(label for label in values if label not in known)
        raise InputError(
            f"No row has the label {quote(unknown)}. {suggest(unknown, units.labels[:1000])} A new "
            "unit needs a row, with a missing count.",
            field,
            unknown,
        )
    return found
