"""A chart on matplotlib axes. Names are drawn as typed, never as mathematics."""

from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes

from errscope.report.charts import Bars, Chart, Lines, Reference, Role, Stack
from errscope.report.wording import visible

_BLUE, _ORANGE, _GREEN, _PURPLE = "#0072b2", "#c96a00", "#00785a", "#b0568c"
_PALE, _GREY, _RED, _INK = "#b3d4e8", "#9aa5b1", "#b8400a", "#17212b"
_SERIES: dict[Role, dict[str, Any]] = {
    "held-out": {"color": _BLUE, "marker": "o", "markersize": 3.5},
    "extrapolated": {"color": _BLUE, "linestyle": "--"},
    "training": {"color": _PURPLE, "linestyle": ":", "linewidth": 2},
    "bound": {"color": _GREEN, "marker": "s", "markersize": 3.5},
    "penalty": {"color": _GREY, "linestyle": "-."},
}
_PARTS = ((_GREY, ""), (_BLUE, ""), (_ORANGE, "//"), (_PURPLE, ".."))


def draw(chart: Chart, ax: Axes | None) -> Axes:
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        ax = _new_axes(chart) if ax is None else ax
        match chart:
            case Bars():
                _bars(chart, ax)
            case Stack():
                _stack(chart, ax)
            case Lines():
                _lines(chart, ax)
        upright = isinstance(chart, Lines)
        _references(chart.references, ax, upright)
        value_axis = ax.yaxis if upright else ax.xaxis
        value_axis.set_ticks(*_unzipped(chart.ticks))
        value_axis.set_label_text(chart.unit.name)
        ax.set_title(f"{visible(chart.title)} ({chart.basis})", loc="left")
        ax.spines[["top", "right"]].set_visible(False)
        if ax.get_legend_handles_labels()[0]:
            beside: dict[str, Any] = (
                {} if upright else {"loc": "upper left", "bbox_to_anchor": (1, 1)}
            )
            ax.legend(edgecolor="none", fontsize="small", **beside)
    return ax


def _new_axes(chart: Chart) -> Axes:
    from matplotlib import pyplot

    height = 1.4 + 0.3 * len(chart.bars) if isinstance(chart, Bars) else 4.2
    size = (8, 2.4 if isinstance(chart, Stack) else height)
    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def _bars(chart: Bars, ax: Axes) -> None:
    strong = _GREEN if chart.basis == "proved" else _BLUE
    for at, bar in enumerate(chart.bars):
        if bar.value is not None:
            ax.barh(at, bar.value, height=0.6, color=strong if bar.marked else _PALE)
        if bar.low is not None and bar.high is not None:
            line = "-" if chart.basis == "proved" else "--"
            ax.plot([bar.low, bar.high], [at, at], line, marker="|", color=_INK, linewidth=1)
    labels = [visible(f"{bar.label}: {bar.figure}") for bar in chart.bars]
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)


def _stack(chart: Stack, ax: Axes) -> None:
    spans = chart.spans
    for part, (color, hatch) in zip(chart.parts, _PARTS, strict=True):
        start, end = spans.get(part.label, (0.0, 0.0))
        style: dict[str, Any] = {"color": color, "hatch": hatch, "edgecolor": "white"}
        if end < start:
            style = {"color": "white", "hatch": "\\\\\\", "edgecolor": color, "zorder": 1.5}
        ax.barh(0, end - start, 0.5, start, label=f"{part.label}: {part.figure}", **style)
    ax.set_yticks([])
    ax.set_ylim(-0.5, 0.5)


def _lines(chart: Lines, ax: Axes) -> None:
    for series in chart.series:
        if not series.points:
            continue
        style = _SERIES[series.role]
        xs, ys = [point.x for point in series.points], [point.y for point in series.points]
        ax.plot(xs, ys, label=series.label, **style)
        if series.band:
            places, lows, highs = zip(*series.band, strict=True)
            ax.fill_between(places, lows, highs, color=style["color"], alpha=0.14, linewidth=0)
    for point in chart.points:
        if point.marked:
            ax.scatter(point.x, point.y, 130, facecolors="none", edgecolors=_INK, label="chosen")
    if chart.logarithmic:
        ax.set_xscale("log")
        ax.minorticks_off()
    ax.set_xticks(*_unzipped(chart.x_ticks))
    ax.set_xlabel(visible(chart.x_label), parse_math=False)


def _references(references: Sequence[Reference], ax: Axes, upright: bool) -> None:
    line, band = (ax.axhline, ax.axhspan) if upright else (ax.axvline, ax.axvspan)
    for one in references:
        if one.until is not None:
            band(one.value, one.until, color=_GREY, alpha=0.3, linewidth=0, label=one.label)
        elif one.role == "goal":
            line(one.value, color=_RED, linestyle="--", label=one.label)
        else:
            line(one.value, color=_INK, label=one.label)


def _unzipped(ticks: Sequence[tuple[float, str]]) -> tuple[list[float], list[str]]:
    return [value for value, _ in ticks], [label for _, label in ticks]
