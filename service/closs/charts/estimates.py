"""The charts of a reply that estimates each unit."""

import numpy as np
from matplotlib.axes import Axes

from closs.charts.funnel import funnel
from closs.charts.ranked import Values, ranked
from closs.charts.words import method_name
from closs.operations.estimate_models import EstimateReply, EstimateRequest
from closs.operations.normal import NormalEstimateReply
from closs.operations.units import Units

_TITLE = "Raw values and estimates"


def ranked_means(reply: NormalEstimateReply) -> Axes:
    values = Values(reply.labels, reply.estimates, reply.raw, reply.interval)
    return ranked(_TITLE, method_name(reply.method), "Value", values)


def ranked_rates(request: EstimateRequest, reply: EstimateReply) -> Axes:
    values = Values(reply.labels, reply.estimates, reply.raw, reply.interval, reply.exceedance)
    return ranked(_TITLE, method_name(reply.method), _scale(request), values)


def rates_funnel(request: EstimateRequest, reply: EstimateReply) -> Axes:
    if reply.expected is not None:
        exposure, per, across = reply.expected, 1.0, "Expected events"
    else:
        by_row = np.ones(len(request.counts)) if request.exposure is None else request.exposure
        exposure = Units.of(request).sum(by_row * ~request.counts.missing)
        per, across = request.per, "Periods" if request.exposure is None else "Exposure"
    if request.method.name == "multinomial":
        per /= reply.total.observed
    # Hidden counts are the small ones, so the others alone would set the overall rate too high.
    rates = np.where(np.isnan(reply.raw), np.nan_to_num(reply.estimates), reply.raw)
    overall = rates @ exposure / exposure.sum()
    return funnel(reply, exposure, overall, per, across, _scale(request))


def _scale(request: EstimateRequest) -> str:
    """What the estimates measure."""
    times = "" if request.per == 1 else f" × {request.per:,.15g}"
    if request.strata is not None:
        return "Ratio to the expected count"
    if request.method.name == "multinomial":
        return f"Share of all events{times}"
    if request.exposure is None:
        return f"Events{' per period' if request.periods else ''}{times}"
    return "Rate" if request.per == 1 else f"Rate per {request.per:,.15g}"
