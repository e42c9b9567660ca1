"""The charts of a reply that estimates each unit."""

import numpy as np
from matplotlib.axes import Axes

from closs.charts.funnel import funnel
from closs.charts.ranked import Values, ranked
from closs.charts.words import method_name
from closs.operations.estimate import EstimateReply, EstimateRequest
from closs.operations.normal import NormalEstimateReply
from closs.operations.units import Units


def raw_and_estimated(reply: EstimateReply | NormalEstimateReply, scale: str) -> Axes:
    values = Values(reply.labels, reply.estimates, reply.raw, reply.interval)
    return ranked("Raw values and estimates", method_name(reply.method), scale, values)


def rates_funnel(request: EstimateRequest, reply: EstimateReply) -> Axes:
    by_row = np.ones(len(request.counts)) if request.exposure is None else request.exposure
    exposure = Units.of(request).observations(request.counts, by_row).exposure
    return funnel(
        scale_of(request), reply.labels, reply.raw, exposure, reply.total.observed, None, None
    )


def scale_of(request: EstimateRequest) -> str:
    """What the estimates measure."""
    times = "" if request.per == 1 else f" × {request.per:,.15g}"
    if request.method.name == "multinomial":
        return f"Share of all events{times}"
    if request.strata is not None:
        return f"Ratio to the expected count{times}"
    if request.exposure is None:
        return f"Events{' per period' if request.periods else ''}{times}"
    return "Rate" if request.per == 1 else f"Rate per {request.per:,.15g}"
