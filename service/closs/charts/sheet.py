"""What every chart shares: its look, its frame, and the way it writes numbers and labels."""

import re
from collections.abc import Callable, Sequence
from io import BytesIO
from threading import Lock
from typing import Any, Literal

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from closs.core.arrays import Floats
from closs.core.method import Method

# Blue and orange stay apart for colour-blind readers.
INK, GREY, RULE, BLUE, PALE, ORANGE = (
    "#1c2430",
    "#5f6b7a",
    "#e6e9ee",
    "#1f5fbf",
    "#b5cdf0",
    "#c8500a",
)
DOT: dict[str, Any] = {"linestyle": "", "marker": "o", "markeredgewidth": 0}
RING: dict[str, Any] = {"linestyle": "", "marker": "o", "markerfacecolor": "none", "color": GREY}

# Lengths are in points.
WIDTH, HEIGHT, ROW = 540, 260, 16
_EDGE, _ABOVE, _BELOW, _NUMBERS = 12, 76, 44, 70
MOST_ROWS = 60

_STYLE: dict[Any, Any] = {
    # Text is left to the viewer's fonts, which cover more scripts than ours. The last family has a
    # stand-in for every character, so that any label can be measured.
    "svg.fonttype": "none",
    "font.family": ["sans-serif", "Last Resort High-Efficiency"],
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,
    "svg.hashsalt": "closs",  # Otherwise ids are random.
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": GREY,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "xtick.color": GREY,
    "ytick.color": INK,
    "ytick.major.size": 0,
    "grid.color": RULE,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handlelength": 1.3,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.3,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
}
_styling = Lock()  # Matplotlib's settings are global.
# XML cannot hold most of these, and the rest would break the line or turn it round.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def render(chart: Callable[[], Axes]) -> bytes:
    """The SVG of the axes that `chart` draws, with a legend for whatever it labelled."""
    with _styling, style.context(["default", _STYLE]):
        figure = chart().get_figure(root=True)
        assert figure is not None
        _add_legend(figure)
        svg = BytesIO()
        metadata = {"Title": figure.get_label(), "Date": None, "Creator": None}
        figure.savefig(svg, format="svg", metadata=metadata)
        return svg.getvalue()


def _add_legend(figure: Figure) -> None:
    if not any(axes.get_legend_handles_labels()[0] for axes in figure.axes):
        return
    corner = _EDGE / WIDTH, 1 - 52 / figure.bbox.height
    legend = figure.legend(ncols=9, loc="upper left", bbox_to_anchor=corner)
    for key in legend.get_lines():  # A crowded chart's marks are too fine to recognise alone.
        key.set_markersize(6)
        if key.get_color() == PALE:
            key.set_linewidth(4)


def sheet(title: str, subtitle: str) -> Axes:
    """Axes with numbers both ways."""
    axes = _frame(title, subtitle, HEIGHT, _NUMBERS)
    _numbered(axes.yaxis)
    axes.grid(axis="y")
    return axes


def split(upper: Axes) -> Axes:
    """Give the lower half of a sheet to new axes with the same x."""
    left, bottom, width, height = upper.get_position().bounds
    upper.set_position((left, bottom + 0.54 * height, width, 0.46 * height))
    lower = upper.figure.add_axes((left, bottom, width, 0.46 * height), sharex=upper)
    upper.tick_params(labelbottom=False)
    for axes in upper, lower:
        _numbered(axes.yaxis, steps=5)
        axes.grid(axis="y")
    return lower


def row_sheet(title: str, subtitle: str, names: Sequence[str]) -> Axes:
    """Axes with a named row at each of y = 0, 1, … from the top."""
    names = [fit(name, 0.4 * WIDTH) for name in names]
    left = _EDGE + 8 + max(map(text_width, names), default=0)
    axes = _frame(title, subtitle, max(ROW * len(names), min(26 * len(names), 220), 60), left)
    axes.set_yticks([])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    # Plain text costs a fraction of what a tick does.
    for row, name in enumerate(names):
        place = axes.get_yaxis_transform()
        axes.text(-0.015, row, name, transform=place, ha="right", va="center_baseline")
    axes.grid(axis="x")
    return axes


def _frame(title: str, subtitle: str, height: float, left: float) -> Axes:
    # Fixed margins: a layout engine would draw everything twice.
    whole = _ABOVE + height + _BELOW
    figure = Figure((WIDTH / 72, whole / 72), dpi=72, label=title)
    figure.text(_EDGE / WIDTH, 1 - 24 / whole, title, size=13, weight="bold", family="sans-serif")
    subtitle = fit(subtitle, WIDTH - 2 * _EDGE)
    figure.text(_EDGE / WIDTH, 1 - 41 / whole, subtitle, color=GREY)
    right = 28
    axes = figure.add_axes(
        (left / WIDTH, _BELOW / whole, 1 - (left + right) / WIDTH, height / whole)
    )
    _numbered(axes.xaxis)
    return axes


def _numbered(axis: Axis, steps: int = 7) -> None:
    axis.set_major_locator(MaxNLocator(steps, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value, digits=7)))


def log_x(axes: Axes, low: float, high: float) -> None:
    axes.set_xscale("log")
    axes.set_xlim(low, high)
    _numbered(axes.xaxis)
    if high > 8 * low:
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5), numticks=8)
        )
    axes.xaxis.set_minor_locator(NullLocator())


def segments(
    axes: Axes, at: Floats, low: Floats, high: Floats, along: Literal["x", "y"], **look: Any
) -> None:
    """A line from each `low` to its `high`, all as one path."""
    across = np.repeat(at, 3)
    ends = np.column_stack([low, high, np.full(len(at), np.nan)]).ravel()
    axes.plot(*((ends, across) if along == "x" else (across, ends)), solid_capstyle="butt", **look)


def number(value: float, digits: int = 3) -> str:
    """Short enough for a tick: 0.25, 1,200, 35k, 1.5M."""
    size = abs(value)
    if size >= 1e15 or size < 1e3:
        text = f"{float(f'{value:.{digits}g}') + 0:.{digits + 1}g}"
    elif size < 1e4:
        text = f"{round(value, max(digits - 4, 0)):,.{max(digits, 4)}g}"
    else:
        power = min(int(np.log10(size)) // 3, 4)
        text = f"{number(value / 1000**power, digits)}{' kMBT'[power]}"
    return text.replace("-", "−", text.startswith("-"))


def percent(share: float) -> str:
    return f"{100 * share:.9g}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def method_name(method: Method) -> str:
    """Such as `c-loss (c = 3)`: the name, and the plain parameters that are not at their defaults."""
    fields = type(method).model_fields
    given = [
        f"{name} = {number(value) if isinstance(value, float) else value}"
        for name, value in method
        if isinstance(value, int | float | str) and value != fields[name].default
    ]
    return f"{method.name} ({', '.join(given)})" if given else method.name


def unit_name(labels: Sequence[str] | None, unit: int) -> str:
    return f"Unit {unit + 1}" if labels is None else labels[unit]


def fit(text: str, width: float) -> str:
    """One line of at most `width`. It is cut in the middle, as labels often differ at one end."""
    kept = min(len(text), int(width / 3))
    while True:
        cut = text if kept == len(text) else f"{text[: kept - kept // 3]}…{text[-(kept // 3) :]}"
        line = _UNPRINTABLE.sub(" ", cut)
        if (needed := text_width(line)) <= width or kept <= 3:
            return line
        kept = max(3, min(kept - 1, int(kept * width / needed)))


def text_width(line: str) -> float:
    return text_to_path.get_text_width_height_descent(line, FontProperties(), ismath=False)[0]
