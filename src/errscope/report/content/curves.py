"""Errors along a ladder of classes, and against the number of rows."""

import math
import re
from collections.abc import Sequence

from errscope.diagnosis.results import CurvePoint, Ladder, LearningCurve
from errscope.report.blocks import Block, Say, Table, View, columns_of, untitled
from errscope.report.charts import Lines, Point, Reference, Series, Tick, goal_line, thinned
from errscope.report.wording import Unit

_ROUNDING = 1.05  # counts of rows needed come rounded
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")


def curve_view(curve: LearningCurve) -> View:
    unit = Unit.of(curve.loss)
    points = (*curve.measured, *curve.extrapolated)
    bases = ["held out"] * len(curve.measured) + ["extrapolated"] * len(curve.extrapolated)
    rows = [
        (f"{point.rows:,}", unit.level(point.training_error), unit.ranged(point.error), basis)
        for point, basis in zip(points, bases, strict=True)
    ]
    table = Table(("rows", "training", f"estimated {unit.name}", ""), ">>><", rows)
    chart = curve_chart(curve, unit, goal_line(curve.goal, unit))
    columns = (
        columns_of(points, "rows", "training_error")
        | {"error": [point.error.estimate for point in points]}
        | columns_of([point.error for point in points], "low", "high")
        | {"basis": bases}
    )
    sections = untitled(more_rows(curve, unit), [chart, table])
    return View(f"Learning curve: {curve.label}", sections, chart, columns)


def more_rows(curve: LearningCurve, unit: Unit) -> list[Block]:
    doubled = (
        f"an estimated {unit.name} of {unit.ranged(curve.doubled)}. Against training on all the "
        f"rows at hand, that gains {unit.ranged_gap(curve.gain)}."
    )
    found: list[Block] = [
        Say(doubled, "Twice the rows:", "estimated"),
        Say(f"{unit.ranged(curve.limit)}, extrapolated.", "Unlimited rows:", "estimated"),
    ]
    if curve.goal is not None:
        lead = f"Rows for {unit.given(curve.goal)}:"
        found.append(Say(_rows_needed(curve), lead, "estimated"))
    return found


def curve_chart(curve: LearningCurve, unit: Unit, references: Sequence[Reference]) -> Lines:
    training = [
        Point(point.rows, point.training_error)
        for point in curve.measured
        if point.training_error is not None
    ]
    series = [
        Series("held-out", "held-out", _held_out(curve.measured)),
        Series("extrapolated", "extrapolated", _held_out(curve.measured[-1:] + curve.extrapolated)),
        Series("training", "training", training),
    ]
    sizes = [point.rows for point in (*curve.measured, *curve.extrapolated)]
    ticks = _size_ticks(min(sizes, default=1), max(sizes, default=1))
    axis = "training rows, on a logarithmic scale"
    return Lines(curve.label, unit, "estimated", axis, ticks, series, references, logarithmic=True)


def ladder_chart(ladder: Ladder, unit: Unit, references: Sequence[Reference]) -> Lines:
    steps = list(enumerate(ladder.steps))
    held_out = [Point(at, step.error, marked=step.chosen) for at, step in steps]
    training = [Point(at, s.training_error) for at, s in steps if s.training_error is not None]
    series = [Series("held-out", "held-out", held_out), Series("training", "training", training)]
    axis, ticks = ladder_axis([step.label for step in ladder.steps])
    return Lines(ladder.family, unit, "estimated", axis, ticks, series, references)


def ladder_axis(labels: Sequence[str]) -> tuple[str, Sequence[Tick]]:
    """Labels that differ in one number give "tree of depth n", and that number at each tick."""
    longest = max(labels, key=len)
    places = list(_NUMBER.finditer(longest))
    found = enumerate(map(_NUMBER.findall, labels))
    alike = {at: numbers for at, numbers in found if len(numbers) == len(places)}
    varying = [
        at for at, same in enumerate(zip(*alike.values(), strict=True)) if len(set(same)) > 1
    ]
    if len(varying) != 1:
        positions = [(float(at), str(at + 1)) for at in range(len(labels))]
        return "candidates, in the order of the list", thinned(positions)
    start, end = places[varying[0]].span()
    ticks = [(float(at), numbers[varying[0]]) for at, numbers in alike.items()]
    return f"{longest[:start]}n{longest[end:]}", thinned(ticks)


def _held_out(points: Sequence[CurvePoint]) -> list[Point]:
    return [Point(p.rows, p.error.estimate, p.error.low, p.error.high) for p in points]


def _size_ticks(least: int, most: int) -> Sequence[Tick]:
    """The densest round sizes that there is room for."""
    ticks = [(float(size), f"{size:,}") for size in (least, most)]
    for leading in ((1, 2, 5), (1, 3), (1,)):
        rounded = [digit * 10**power for power in range(12) for digit in leading]
        if len(within := [size for size in rounded if least <= size <= most]) > 1:
            ticks = [(float(size), f"{size:,}") for size in within]
        if thinned(ticks) == ticks:
            break
    return thinned(ticks)


def _rows_needed(curve: LearningCurve) -> str:
    low, high = curve.rows_needed_low, curve.rows_needed_high
    if curve.rows_needed is None:
        hope = "" if low is None else f" (at the very best, {low:,})"
        return f"no number of rows is likely to bring this model there{hope}."
    if curve.measured and (high or math.inf) <= _ROUNDING * curve.measured[-1].rows:
        return "the rows at hand are likely to be enough."
    span = "" if low is None else f" ({low:,} to {f'{high:,}' if high else 'never'})"
    return f"about {curve.rows_needed:,}{span}, estimated from the curve."
