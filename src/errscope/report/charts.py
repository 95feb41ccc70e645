"""Three kinds of chart, as plain values that the page and matplotlib both draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from errscope.report.wording import Unit

Basis = Literal["proved", "estimated", "not measured", "exact", "counted"]
# Each has its own color and, for readers who cannot tell the colors apart, its own line or marker.
Role = Literal["held-out", "training", "extrapolated", "bound", "penalty"]
Tick: TypeAlias = tuple[float, str]

_MOST_TICKS = 6


@dataclass(frozen=True)
class Reference:
    """A level to compare with: a line, or a band from `value` up to `until`."""

    label: str
    value: float
    until: float | None = None
    role: Literal["goal", "floor", "other"] = "other"


@dataclass(frozen=True)
class Bar:
    """`figure` is the value as it is written. A bar without a value is not measured."""

    label: str
    value: float | None
    figure: str
    low: float | None = None
    high: float | None = None
    note: str = ""
    marked: bool = False


@dataclass(frozen=True)
class Bars:
    """Figures side by side. A terminal shows them as a table."""

    title: str
    unit: Unit
    basis: Basis
    bars: Sequence[Bar]
    references: Sequence[Reference] = ()

    @property
    def ticks(self) -> list[Tick]:
        ends = [end for bar in self.bars for end in (bar.value, bar.low, bar.high)]
        return round_ticks([0.0, *ends, *_ends(self.references)], self.unit)


@dataclass(frozen=True)
class Stack:
    """Parts that sum to a whole. A part's `note` says what it means."""

    title: str
    unit: Unit
    basis: Basis
    parts: Sequence[Bar]
    references: Sequence[Reference] = ()

    @property
    def spans(self) -> dict[str, tuple[float, float]]:
        """Where each measured part starts and ends. A negative one runs back from the far end."""
        spans, end = {}, 0.0
        sizes = {part.label: part.value for part in self.parts if part.value}
        for label, size in sorted(sizes.items(), key=lambda entry: entry[1] < 0):
            spans[label] = (end, end + size)
            end += size
        return spans

    @property
    def ticks(self) -> list[Tick]:
        ends = [end for _, end in self.spans.values()]
        return round_ticks([0.0, *ends, *_ends(self.references)], self.unit)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float | None = None
    high: float | None = None
    marked: bool = False


@dataclass(frozen=True)
class Series:
    label: str
    role: Role
    points: Sequence[Point]

    @property
    def band(self) -> list[tuple[float, float, float]]:
        return [
            (point.x, point.low, point.high)
            for point in self.points
            if point.low is not None and point.high is not None
        ]


@dataclass(frozen=True)
class Lines:
    """Errors along a ladder, or against a size."""

    title: str
    unit: Unit
    basis: Basis
    x_label: str
    x_ticks: Sequence[Tick]
    series: Sequence[Series]
    references: Sequence[Reference] = ()
    logarithmic: bool = False

    @property
    def points(self) -> list[Point]:
        return [point for series in self.series for point in series.points]

    @property
    def ticks(self) -> list[Tick]:
        ends = [end for point in self.points for end in (point.y, point.low, point.high)]
        return round_ticks([*ends, *_ends(self.references)], self.unit)


Chart: TypeAlias = Bars | Stack | Lines


def round_ticks(values: Sequence[float | None], unit: Unit) -> list[Tick]:
    """Round figures, of which the first and the last enclose the values."""
    known = [value for value in values if value is not None] or [0.0]
    low, high = min(known), max(known)
    if high - low < 1e-9:
        low, high = min(low, 0.0), max(high, 0.01 if unit.percent else 1.0)
    power = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    for step in (power * factor for factor in (1, 2, 5, 10, 20)):
        multiples = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        if len(multiples) <= _MOST_TICKS:
            break
    return [(multiple * step, unit.given(multiple * step)) for multiple in multiples]


def thinned(ticks: Sequence[Tick]) -> Sequence[Tick]:
    """Few enough to be read on a phone."""
    room = 36 // (2 + max((len(label) for _, label in ticks), default=1))
    return ticks[:: max(1, math.ceil(len(ticks) / max(room, 2)))]


def goal_line(goal: float | None, unit: Unit) -> list[Reference]:
    return [] if goal is None else [Reference(f"goal {unit.given(goal)}", goal, role="goal")]


def _ends(references: Sequence[Reference]) -> list[float | None]:
    return [end for reference in references for end in (reference.value, reference.until)]
