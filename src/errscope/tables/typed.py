"""A column to be typed, a typed one, and what all the ways between them share."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, cast

import polars as pl

from errscope.arrays import Floats
from errscope.tables.dates import (
    MOMENT,
)
from errscope.tables.options import ReadOptions
from errscope.tables.spelling import NUMBER_MARKERS

PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"


# "any" is worked out; "spare" too, but the column is not used, so that it may not stop the reading.
Kind = Literal["any", "spare", "number", "time", "ordered", "category"]


@dataclass(frozen=True)
class Habits:
    """How a table writes what could be read in two ways."""

    decimal: str | None = None
    day_first: bool | None = None


NO_HABITS = Habits()


@dataclass(frozen=True, eq=False)
class Typed:
    """A typed column. `markers` counts the texts read as missing. Text has its `levels`."""

    values: pl.Series
    markers: dict[str, int] = field(default_factory=dict)
    levels: pl.Series | None = None
    habits: Habits = NO_HABITS
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Request:
    """A column to be typed, with the markers, habits and levels that training found in it."""

    column: pl.Series
    kind: Kind = "any"
    markers: tuple[str, ...] = ()
    habits: Habits = NO_HABITS
    levels: tuple[str, ...] = ()


def told_markers(request: Request, options: ReadOptions) -> set[str]:
    return {"", *request.markers, *options.missing}


def usual_markers(texts: Iterable[str], request: Request, options: ReadOptions) -> set[str]:
    usual = {text for text in texts if text.lower() in NUMBER_MARKERS}
    return usual.difference(options.not_missing, request.levels) if usual else usual


def typed_numbers(numbers: pl.Series, options: ReadOptions) -> Typed:
    codes = pl.Series(options.missing, dtype=pl.String) if options.missing else None
    if codes is None and math.isfinite(numbers.sum()):
        return Typed(numbers)
    marked = ~numbers.is_finite()
    if codes is not None:
        marked |= numbers.is_in(codes.cast(pl.Float64, strict=False).drop_nulls().to_list())
    markers = dict(
        as_written(numbers.filter(marked)).alias("text").value_counts().sort("text").rows()
    )
    return Typed(numbers.set(marked.fill_null(False), None), markers)


def loses_digits(numbers: pl.Series) -> bool:
    """Whether any is so large that a float cannot tell it from the next whole number."""
    return any(abs(cast(float, end or 0)) >= 2**53 for end in (numbers.min(), numbers.max()))


def seconds_of(values: pl.Series) -> Floats:
    return values.dt.epoch("us").to_numpy() / 1e6 if values.dtype == MOMENT else values.to_numpy()


def as_written(values: pl.Series) -> pl.Series:
    """Numbers or times as the shortest text that tells them apart."""
    if values.dtype == MOMENT:
        return values.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    return values.cast(pl.String).str.strip_suffix(".0") if values.dtype == pl.Float64 else values
