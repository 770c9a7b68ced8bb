"""Draw one chart on Matplotlib's axes."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from crosstally._report.charts.matrices import amount_text
from crosstally._report.charts.shapes import (
    Bars,
    Chart,
    ConfusedPairs,
    Curves,
    DotPlot,
    Grid,
    HeatMap,
    UnitSquare,
)
from crosstally._report.escape import shortened, visible
from crosstally._report.formatting import number_text

_BLUE, _RED, _GREY, _FAINT = "#23629f", "#c0392b", "#555c66", "#e6e9ed"
_LINE_INCHES = 0.21
_MARKERS = "osD^v<>ph*"
_DASHED = {"color": _GREY, "linestyle": (0, (3, 2)), "linewidth": 1}
# Text inside the axes cannot move their margins, and measuring it is slow.
_IN_CELL = {"ha": "center", "va": "center", "in_layout": False}
_RING = {"marker": "o", "markersize": 15, "fillstyle": "none", "color": "black", "linestyle": ""}


def inches_high(chart: Chart) -> float:
    remarks = 0.15 * len(chart.remarks)
    match chart:
        case DotPlot():
            return 0.75 + _LINE_INCHES * len(chart.dots) + remarks
        case ConfusedPairs():
            return 0.75 + _LINE_INCHES * max(len(chart.pairs), 1) + remarks
        case HeatMap():
            return float(np.clip(1.1 + 0.36 * len(chart.truth), 2, 3.9))
        case Bars():
            return 0.75 + _LINE_INCHES * len(chart.amounts) + remarks
        case Grid():
            return 1 + min(0.4 * len(chart.rows), max(2.4, 0.17 * len(chart.rows))) + remarks
        case Curves():
            return 2.9 + 0.17 * -(-(len(chart.lines) + len(chart.limits)) // 2) + remarks
        case UnitSquare():
            return 3.2 + 0.17 * -(-len(chart.lines) // 2) + remarks
    raise AssertionError(chart)


def paint(chart: Chart, panel: Any) -> None:
    """`panel` is a figure or a subfigure."""
    axes = panel.subplots()
    panel.suptitle(_fit(chart.title, 44), x=0.01, ha="left", fontweight="bold", fontsize=10)
    if chart.remarks:
        text = "\n".join(_fit(remark, 60) for remark in chart.remarks)
        panel.supxlabel(text, x=0.01, ha="left", fontsize=8, color=_GREY)
    match chart:
        case DotPlot():
            _dots(chart, axes)
        case ConfusedPairs():
            names = (
                f"{_fit(truth, 12)} → {_fit(predicted, 12)}" for truth, predicted, _ in chart.pairs
            )
            _bars(names, [amount for *_, amount in chart.pairs], "truth → predicted", axes)
        case Bars():
            _bars(chart.amounts, list(chart.amounts.values()), "rows", axes)
        case HeatMap():
            _heat_map(chart, axes)
        case Grid():
            _grid(chart, axes)
        case Curves():
            _curves(chart, axes)
        case UnitSquare():
            _unit_square(chart, axes)


def _dots(chart: DotPlot, axes: Any) -> None:
    for at, dot in enumerate(chart.dots):
        colour = _RED if dot.fails else _BLUE
        axes.plot([dot.low, dot.high], [at, at], color=colour, linewidth=1.5)
        axes.plot(dot.value, at, "D" if dot.fails else "o", color=colour, markersize=5)
        if dot.is_selected:
            axes.plot(dot.value, at, **_RING | {"markersize": 11})
        place = {"xycoords": ("axes fraction", "data"), "va": "center", "annotation_clip": False}
        text = number_text(None if math.isnan(dot.value) else dot.value)
        axes.annotate(text, (1.02, at), color=_RED if dot.fails else _GREY, **place)
    limits = {limit for dot in chart.dots for limit in dot.limits}
    for limit in sorted(limits):
        bound = [limit if limit in dot.limits else math.nan for dot in chart.dots]
        edges = np.arange(len(chart.dots)).repeat(2) + [-0.5, 0.5] * len(chart.dots)
        axes.plot(np.repeat(bound, 2), edges, **_DASHED)
    if chart.is_difference:
        axes.axvline(0, color=_GREY, linewidth=0.6)
    _name_lines(axes, (dot.name for dot in chart.dots))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set_xmargin(0.08)
    axes.grid(axis="y", color=_FAINT)


def _bars(names: Iterable[str], amounts: list[float], label: str, axes: Any) -> None:
    bars = axes.barh(range(len(amounts)), amounts, color=_BLUE, height=0.7)
    axes.bar_label(bars, list(map(amount_text, amounts)), padding=3, color=_GREY)
    _name_lines(axes, names)
    axes.set(xticks=[], xmargin=0.2, xlabel=label if amounts else "")
    axes.spines["bottom"].set_visible(False)


def _heat_map(chart: HeatMap, axes: Any) -> None:
    if not chart.amounts.size:
        axes.text(0.5, 0.5, "No rows", ha="center", color=_GREY)
        axes.set_axis_off()
        return
    totals = chart.amounts.sum(axis=1, keepdims=True)
    shares = chart.amounts / np.where(totals, totals, 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    texts = {cell: amount_text(amount) for cell, amount in np.ndenumerate(chart.amounts)}
    size = min(9.0, 330 / (len(chart.predicted) * max(map(len, texts.values()))))
    for (row, column), text in texts.items():
        colour = "white" if shares[row, column] > 0.6 else "black" if text != "0" else "#9aa1aa"
        axes.text(column + 0.5, row + 0.5, text, color=colour, size=size, **_IN_CELL)
    across = [_fit(name, 14) for name in chart.predicted]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = len(across) * (1 + max(map(len, across))) > 40
    axes.set_xticks(np.arange(len(across)) + 0.5, across, **slant if is_crowded else {})
    axes.set_yticks(np.arange(len(chart.truth)) + 0.5, [_fit(name, 14) for name in chart.truth])
    axes.set(xlabel="predicted", ylabel="truth", ylim=(len(chart.truth), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _grid(chart: Grid, axes: Any) -> None:
    rows, columns = chart.values.shape
    axes.pcolormesh(chart.shades, cmap="RdBu", vmin=-2.5, vmax=2.5, edgecolors="white", linewidth=1)
    for (row, column), value in np.ndenumerate(chart.values):
        if not math.isnan(value):
            text = f"{value:z.{chart.decimals}f}" if abs(value) < 10 else f"{value:.2g}"
            colour = "white" if abs(chart.shades[row, column]) > 1.6 else "black"
            style = {"size": min(9, 60 / columns), "color": colour, **_IN_CELL}
            axes.text(column + 0.5, row + 0.5, text, **style)
    across = [_fit(name, max(36 // columns, 3)) for name in chart.columns]
    axes.set_xticks(np.arange(columns) + 0.5, across, size=7.5)
    down = [_fit(name, 30 if columns < 8 else 24) for name in chart.rows]
    axes.set_yticks(np.arange(rows) + 0.5, down, size=7.5)
    axes.set_ylim(rows, 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _curves(chart: Curves, axes: Any) -> None:
    drawn = []
    for points, marker in zip(chart.lines.values(), _MARKERS, strict=False):
        drawn += axes.plot(*zip(*sorted(points.items()), strict=True), marker=marker, markersize=4)
    drawn += [axes.axhline(limit, **_DASHED) for limit in chart.limits.values()]
    for k, value in chart.selected:
        axes.plot(k, value, **_RING)
    if chart.span and (room := 0.12 * (chart.span[1] - chart.span[0])):
        axes.set_ylim(chart.span[0] - room, chart.span[1] + room)
    names = [_fit(name, 22) for name in (*chart.lines, *chart.limits)]
    axes.legend(drawn, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="k", xmargin=0.07)
    axes.grid(axis="y", color=_FAINT)


def _unit_square(chart: UnitSquare, axes: Any) -> None:
    if chart.has_diagonal:
        axes.plot([0, 1], [0, 1], **_DASHED)
    style = {"marker": "o" if chart.has_points else "", "markersize": 3.5, "linewidth": 1.3}
    drawn = [axes.plot(x, y, **style)[0] for _, x, y in chart.lines]
    names = [_fit(name, 22) for name, *_ in chart.lines]
    axes.legend(drawn, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    axes.set(xlabel=chart.x, ylabel=chart.y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.grid(color=_FAINT)


def _name_lines(axes: Any, names: Iterable[str]) -> None:
    fitted = [_fit(name, 27) for name in names]
    axes.set_yticks(range(len(fitted)), fitted)
    axes.set_ylim(max(len(fitted), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _fit(text: str, width: int) -> str:
    return shortened(visible(text), width)
