"""The funnel plot: raw rates against exposure, between the limits that chance alone would set."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from closs.charts.ranked import MOST_DRAWN, view
from closs.charts.sheet import BLUE, DOT, GREY, INK, ORANGE, log_x, sheet
from closs.charts.words import fit, number, percent, plural, text_width, unit_name
from closs.core.arrays import Bools, Floats, Ints
from closs.core.intervals import gamma_quantile

_LEVELS = {0.95: "--", 0.998: ":"}
_CELLS = 90
_MOST_NAMED = 6


def funnel(
    scale: str,
    labels: Sequence[str] | None,
    raw: Floats,
    exposure: Floats,
    events: float,
    flagged: Bools | None,
    threshold: float | None,
) -> Axes:
    """With equal exposures there is no funnel, so the units stand in the table's order."""
    units = np.flatnonzero(~np.isnan(raw) & (exposure > 0))
    rates, exposure = raw[units], exposure[units]
    marked = np.zeros(len(units), bool) if flagged is None else flagged[units]
    facts = [plural(len(units), "unit")]
    if threshold is not None:
        facts.append(f"{marked.sum():,} flagged as probably above {number(threshold)}")
    if len(units) > MOST_DRAWN:
        facts.append("close points merged")
    axes = sheet("Raw rates against what chance allows", " · ".join(facts))
    axes.set_ylabel(scale)
    if not len(units):
        return axes

    if exposure.max() > exposure.min() * (1 + 1e-9):
        x, ends = exposure, (exposure.min() / 1.2, exposure.max() * 1.2)
        log_x(axes, *ends)
        across = sizes = np.geomspace(*ends, 200)
        axes.set_xlabel("Exposure")
    else:
        x, across = (units + 1).astype(float), np.array([-0.01, 1.01]) * (len(raw) + 1)
        sizes = np.full(2, exposure[0])
        axes.set_xlim(*across)
        axes.locator_params("x", integer=True)
        axes.set_xlabel("Units in the table's order")

    overall = rates @ exposure / exposure.sum()
    shown = np.array([overall, overall if threshold is None else threshold])
    curves = {}
    if events > 0:
        means = sizes * events / exposure.sum()
        curves = {level: overall * limits(means, level) / means for level in _LEVELS}
        shown = np.append(shown, curves[0.998][:, -1])
    low, high = view(np.append(shown, rates[marked]), rates)
    axes.set_ylim(low, high)

    look: dict[str, Any]
    axes.axhline(overall, color=INK, linewidth=0.8, zorder=3, label="Overall")
    for level, (lower, upper) in curves.items():
        look = {"color": INK, "linewidth": 0.9, "linestyle": _LEVELS[level], "zorder": 3}
        axes.plot(across, np.minimum(upper, 2 * high), **look, label=percent(level))
        axes.plot(across, np.where(lower > 0, lower, np.nan), **look)
    if threshold is not None and not np.isclose(threshold, overall, rtol=1e-6, atol=0):
        axes.axhline(threshold, color=ORANGE, linewidth=0.8, zorder=3, label="Threshold")

    beyond = (rates > high) | (rates < low)
    points = np.column_stack([x, np.clip(rates, low, high)])
    size = float(np.clip(70 / len(units) ** 0.5, 2.5, 6))
    for chosen, look, name in (
        (~marked & ~beyond, {"color": BLUE, "alpha": 0.6}, "Unit"),
        (marked, {"color": ORANGE, "marker": "D", "zorder": 4}, "Flagged"),
        (beyond, {"color": GREY, "marker": "X", "clip_on": False}, "Off the axis"),
    ):
        if chosen.any():
            axes.plot(*_thinned(axes, points[chosen]).T, **DOT | look, markersize=size, label=name)
    excess = np.where(marked, (rates - overall) * np.sqrt(exposure), -np.inf)
    notable = _largest(excess, min(int(marked.sum()), 3 * _MOST_NAMED))
    _name(axes, points[notable], [unit_name(labels, unit) for unit in units[notable]])
    return axes


def limits(means: Floats, level: float) -> Floats:
    """The lower and upper count for each mean, such that a count lies beyond them just when its
    exact interval leaves that mean out. They are that interval's ends, read the other way."""
    tail = (1 - level) / 2
    counts = np.geomspace(max(means.min() / 4 - 9, 1), 2 * means.max() + 30, 2000)
    lower = np.interp(means, gamma_quantile(counts, 1 - tail), counts - 1)
    return np.array([lower, np.interp(means, gamma_quantile(counts, tail), counts)])


def _thinned(axes: Axes, points: Floats) -> Floats:
    """One point from each occupied cell of a grid, so that no outlier is lost."""
    if len(points) <= MOST_DRAWN:
        return points
    cells = ((axes.transScale + axes.transLimits).transform(points) * _CELLS).astype(np.intp)
    holder = np.full((_CELLS + 1) ** 2, -1)
    holder[cells[:, 0] * (_CELLS + 1) + cells[:, 1]] = np.arange(len(points))
    return points[holder[holder >= 0]]


def _largest(values: Floats, count: int) -> Ints:
    top = np.argpartition(-values, max(count - 1, 0))[:count]
    return top[np.argsort(-values[top])]


def _name(axes: Axes, points: Floats, names: list[str]) -> None:
    """Names beside the first few points that have room for one."""
    taken: list[tuple[float, float, float]] = []
    for point, name in zip(points, names, strict=True):
        line = fit(name, 120)
        x, y = axes.transData.transform(point)
        side = 1 if x + text_width(line) < axes.bbox.x1 else -1
        left, right = sorted([x - 4 * side, x + side * (text_width(line) + 6)])
        if all(abs(y - row) > 11 or right < start or left > end for start, end, row in taken):
            taken.append((left, right, y))
            axes.annotate(
                line,
                tuple(point),
                (6 * side, 0),
                textcoords="offset points",
                ha="left" if side > 0 else "right",
                va="center",
                size=9,
                color=ORANGE,
                zorder=5,
                bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5},
            )
        if len(taken) == _MOST_NAMED:
            return
