"""Charts of risk: along the total mean, along c, and between simulated methods."""

import numpy as np
from matplotlib.axes import Axes

from closs.charts.sheet import (
    BLUE,
    DOT,
    GREY,
    INK,
    ORANGE,
    PALE,
    log_x,
    row_sheet,
    segments,
    sheet,
    split,
)
from closs.charts.words import method_name, number, plural
from closs.core.arrays import Floats
from closs.core.losses import LOSS_WORDS, Loss
from closs.core.rules.c_loss import CLoss
from closs.operations.choose_c import ChooseCReply
from closs.operations.risk import RiskCurveReply, RiskCurveRequest, risk_curve
from closs.operations.simulation_models import SimulateReply

_MOST_MARKED = 30


def savings_curve(reply: RiskCurveReply) -> Axes:
    upper = sheet("What the units gain and the total pays", _about(reply))
    lower = split(upper)
    saving = reply.saving_percent
    _gain_and_cost(upper, lower, reply.total_means, saving["weighted"], -saving["total"])
    _along_totals(lower, reply.total_means)
    return upper


def loss_curve(reply: RiskCurveReply, loss: Loss) -> Axes:
    axes = sheet(f"Risk under {_loss_name(loss, reply.c)}", _about(reply))
    _line(axes, reply.total_means, reply.risk[loss], BLUE, reply.method.name)
    axes.axhline(reply.raw_risk[loss][0], color=GREY, linestyle="--", label="Raw counts")
    axes.set_ylim(0, 1.05 * max(reply.risk[loss].max(), reply.raw_risk[loss][0]))
    axes.set_ylabel("Expected loss")
    _along_totals(axes, reply.total_means)
    return axes


def trade_off(units: int, tolerance_percent: float, reply: ChooseCReply) -> Axes:
    """Both sides of the choice against c, at the total mean that decided it."""
    about = f"{plural(units, 'unit')} · {number(reply.total_mean)} events expected in all"
    upper = sheet("The trade-off behind c", about)
    lower = split(upper)
    # The total's cost soars as c falls, so the left end stays near the choice.
    least = 0 if reply.c < 5 else reply.c / 4
    cs = np.linspace(least, min(max(3 * reply.c, 4), 1e12), 49)
    savings = [
        risk_curve(
            RiskCurveRequest(method=CLoss(c=c), units=units, total_means=[reply.total_mean])
        ).saving_percent
        for c in cs.tolist()
    ]
    gain, cost = (np.concatenate([s[loss] for s in savings]) for loss in ("weighted", "total"))
    _gain_and_cost(upper, lower, cs, gain, -cost)
    lower.axhline(tolerance_percent, color=GREY, linestyle="--", linewidth=1, label="Tolerance")
    for axes, height, name in (
        (upper, reply.weighted_saving_percent, ""),
        (lower, reply.total_excess_percent, f"c = {number(reply.c)}"),
    ):
        axes.axvline(reply.c, color=INK, linewidth=0.6)
        axes.plot(reply.c, height, **DOT, color=INK, label=name)
    lower.set_xlabel("c")
    return upper


def simulated_savings(reply: SimulateReply, loss: Loss) -> Axes:
    about = f"Under {_loss_name(loss, reply.c)} · {plural(reply.replicates, 'replicate')}"
    names = [method_name(result.method) for result in reply.results]
    axes = row_sheet("Error saved against the raw data", about, names)
    figures = [result.saving_percent[loss] for result in reply.results]
    saving = np.array([figure.estimate for figure in figures])
    reach = 2 * np.array([figure.standard_error for figure in figures])
    rows = np.arange(len(saving), dtype=float)
    axes.barh(rows, saving, 0.62, color=[PALE if each >= 0 else "#f3c9ab" for each in saving])
    look = {"marker": "|", "markersize": 6, "color": INK, "linewidth": 1}
    segments(axes, rows, saving - reach, saving + reach, "x", **look, label="± 2 standard errors")
    axes.axvline(0, color=GREY, linewidth=0.8)
    for row, each in enumerate(saving):
        end = max(each + reach[row], 0)
        text = f"{number(each)}%"
        axes.annotate(text, (end, row), (5, 0), textcoords="offset points", va="center", size=9)
    low, high = min((saving - reach).min(), 0), max((saving + reach).max(), 0)
    span = high - low or 1
    axes.set_xlim(low - 0.02 * span, high + span * 42 / (axes.bbox.width - 42))
    axes.set_xlabel("Risk saved, %")
    return axes


def _gain_and_cost(upper: Axes, lower: Axes, x: Floats, gain: Floats, cost: Floats) -> None:
    _line(upper, x, gain, BLUE, "Units: weighted error saved")
    _line(lower, x, cost, ORANGE, "Total: error added")
    for axes, name in (upper, "Gain, %"), (lower, "Cost, %"):
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.set_ylabel(name)


def _line(axes: Axes, x: Floats, y: Floats, color: str, name: str) -> None:
    order = np.argsort(x)
    marker = "o" if len(x) <= _MOST_MARKED else ""
    axes.plot(x[order], y[order], color=color, marker=marker, markersize=4, label=name)


def _along_totals(axes: Axes, totals: Floats) -> None:
    axes.set_xlabel("Events expected in all")
    if np.median(totals) < totals.max() / 10:
        log_x(axes, totals.min() / 1.2, totals.max() * 1.2)


def _about(reply: RiskCurveReply) -> str:
    return f"{plural(reply.units, 'unit')} · {method_name(reply.method)} against the raw counts"


def _loss_name(loss: Loss, c: float | None) -> str:
    return LOSS_WORDS[loss] + (f" with c = {number(c or 0)}" if loss.endswith("c_loss") else "")
