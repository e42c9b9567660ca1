"""Charts of replies, as SVG."""

from collections.abc import Callable
from functools import partial

from matplotlib.axes import Axes

from closs.charts import estimates, forecasts, risks
from closs.charts.sheet import NARROW, WIDE, render
from closs.core.errors import InputError, quote, suggest
from closs.core.losses import Loss
from closs.operations.choose_c import ChooseCReply, ChooseCRequest
from closs.operations.estimate_models import EstimateReply, EstimateRequest
from closs.operations.forecast_models import ForecastReply, ForecastRequest
from closs.operations.normal import NormalEstimateReply
from closs.operations.reply import Reply
from closs.operations.request import Request
from closs.operations.risk import RiskCurveReply
from closs.operations.simulation_models import SimulateReply


def draw(request: Request | None, reply: Reply, chart: str | None = None) -> bytes:
    """The named chart of a reply, or else its first. A simulation's needs no request.

    With `-narrow` after its name, a chart is drawn for a phone.
    """
    charts = _charts_of(request, reply)
    if not charts:
        raise InputError("This reply has no chart; ask for JSON.", "format")
    chart = chart or next(iter(charts))
    if (name := chart.removesuffix("-narrow")) not in charts:
        raise InputError(f"There is no chart {quote(name)} here. {suggest(name, charts)}", "chart")
    return render(charts[name], WIDE if name == chart else NARROW)


def _charts_of(request: Request | None, reply: Reply) -> dict[str, Callable[[], Axes]]:
    match request, reply:
        case EstimateRequest() as table, EstimateReply() as rates:
            return {
                "estimates": partial(estimates.ranked_rates, table, rates),
                "funnel": partial(estimates.rates_funnel, table, rates),
            }
        case ForecastRequest() as history, ForecastReply() as coming:
            return {
                "total": partial(forecasts.total_with_history, history, coming),
                "units": partial(forecasts.by_unit, coming),
            }
        case _, NormalEstimateReply() as means:
            return {"estimates": partial(estimates.ranked_means, means)}
        case _, RiskCurveReply() as curve:
            by_loss = {str(loss): partial(risks.loss_curve, curve, loss) for loss in curve.risk}
            return {"savings": partial(risks.savings_curve, curve), **by_loss}
        case ChooseCRequest(units=units, tolerance_percent=tolerance), ChooseCReply() as choice:
            return {"trade-off": partial(risks.trade_off, units, tolerance, choice)}
        case _, SimulateReply() as study:
            first: Loss = "c_loss" if study.c else "weighted"
            losses = first, *study.raw_risk
            return {loss: partial(risks.simulated_savings, study, loss) for loss in losses}
    return {}
