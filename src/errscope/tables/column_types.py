"""Gives each column one type, from all of its rows: Float64, Datetime or String."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import polars as pl

from errscope.arrays import Floats
from errscope.tables.ambiguity import Undecided, without_options
from errscope.tables.bare_columns import bare_values, bare_words
from errscope.tables.cells import Cells
from errscope.tables.dates import MOMENT
from errscope.tables.frames import as_series
from errscope.tables.options import ReadOptions
from errscope.tables.text_columns import TextColumn
from errscope.tables.typed import (
    NO_HABITS,
    Habits,
    Request,
    Typed,
    loses_digits,
    seconds_of,
    typed_numbers,
)

_ROWS_FOR_THREADS = 20_000  # with fewer, the time goes to Python and threads only queue for it


def type_columns(requests: Sequence[Request], cells: Cells, options: ReadOptions) -> list[Typed]:
    """Type the columns that speak for themselves, then the others by the habits of those."""

    def alone(request: Request) -> Typed | None:
        try:
            return type_column(request, options)
        except Undecided:
            return None

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        is_long = cells.frame.height >= _ROWS_FOR_THREADS
        attempts = pool.map(alone, requests) if is_long else map(alone, requests)
        typed = {position: column for position, column in enumerate(attempts) if column}
    marks = {cells.decimal, *(column.habits.decimal for column in typed.values())} - {None}
    orders = {column.habits.day_first for column in typed.values()} - {None}
    for position, request in enumerate(requests):
        if position not in typed:
            habits = Habits(
                next(iter(marks)) if len(marks) == 1 else _usual_mark(request, cells),
                next(iter(orders)) if len(orders) == 1 else request.habits.day_first,
            )
            try:
                typed[position] = type_column(request, options, habits)
            except Undecided:
                if request.kind != "spare":
                    raise
                typed[position] = type_column(replace(request, kind="category"), options, habits)
    return [typed[position] for position in range(len(requests))]


def _usual_mark(request: Request, cells: Cells) -> str | None:
    """1.234 is a fraction, unless it stands beside 987 in the kind of file that Europe writes."""
    if request.habits.decimal:
        return request.habits.decimal
    text = _plain(request.column)
    if text.str.contains(r"\d,\d").any():
        return None
    beside_whole = text.str.contains(r"^\D*[1-9]\d{1,2}\D*$").any()
    return None if beside_whole and cells.delimiter in (";", "\t") else "."


def type_column(request: Request, options: ReadOptions, habits: Habits = NO_HABITS) -> Typed:
    column, kind = _plain(request.column), request.kind
    if request.column.dtype in (pl.Categorical, pl.Enum) and kind in ("any", "spare"):
        kind = "category"
    if kind == "time" and not column.count():
        return Typed(column.cast(MOMENT, strict=False))
    if column.dtype == MOMENT and kind not in ("category", "number"):
        return Typed(column)
    if column.dtype == pl.Float64 and kind not in ("category", "time"):
        return typed_numbers(column, options)
    if column.dtype == pl.String:
        typed = None
        if kind in ("any", "spare", "category"):
            typed = bare_words(column, request, options)
        if typed is None and kind != "category":
            typed = bare_values(column, request, options)
        if typed is not None:
            return typed
    return TextColumn(column, request, options).typed(kind, habits)


@without_options()
def read_moments(column: Any) -> Floats:
    """Text that puts rows in order, as numbers."""
    series = as_series(column).alias("times")
    cells = Cells("times", series.to_frame())
    return seconds_of(type_columns([Request(series, "ordered")], cells, ReadOptions())[0].values)


def _plain(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype in (pl.Float64, pl.String):
        return column
    if dtype.is_integer() and loses_digits(column):
        return column.cast(pl.String)
    if dtype.is_numeric() or dtype == pl.Null:
        return column.cast(pl.Float64)
    if dtype in (pl.Date, pl.Datetime):
        return column.dt.epoch("us").cast(MOMENT)
    if dtype in (pl.Duration, pl.Time):
        return column.cast(pl.Duration("us")).dt.total_microseconds() / 1e6
    if dtype in (pl.Boolean, pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    cells = [None if cell is None else str(cell) for cell in column.to_list()]
    return pl.Series(column.name, cells, pl.String)
