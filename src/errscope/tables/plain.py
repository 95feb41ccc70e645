"""Small tables with fixed columns: joint distributions, leaderboards and costs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from errscope.errors import InputError
from errscope.tables.cells import Cells, Expected, listed, match_name
from errscope.tables.column_types import type_column, type_columns
from errscope.tables.files import read_cells
from errscope.tables.options import ReadOptions
from errscope.tables.spelling import NUMBER_MARKERS
from errscope.tables.typed import Request


def read_columns(
    source: Any,
    text: Sequence[str] = (),
    numbers: Sequence[str] = (),
    options: ReadOptions | None = None,
) -> pl.DataFrame:
    """The named columns, as String and Float64, with no cell empty."""
    options = options or ReadOptions()
    cells = read_cells(source, options, Expected((*text, *numbers)))
    columns = [as_names(column_named(cells, name), options) for name in text]
    columns += as_numbers([column_named(cells, name) for name in numbers], cells, options)
    return pl.DataFrame([filled(column, cells.source) for column in columns])


def column_named(cells: Cells, name: str) -> pl.Series:
    names = cells.frame.columns
    if not (found := match_name(name, names)):
        raise InputError(
            f"{cells.source} has no column {name!r}, only {listed(names, 8)}; rename or add one."
        )
    return cells.frame[found].alias(name)


def as_names(column: pl.Series, options: ReadOptions) -> pl.Series:
    """Text in which only an empty cell is missing, and letter case counts."""
    words = column.unique().cast(pl.String).drop_nulls().str.strip_chars()
    kept = tuple(words.filter(words.str.to_lowercase().is_in(NUMBER_MARKERS)))
    literal = replace(options, not_missing=kept, keep_case=True)
    return type_column(Request(column, "category"), literal).values


def as_numbers(columns: list[pl.Series], cells: Cells, options: ReadOptions) -> list[pl.Series]:
    requests = [Request(_without_fractions(column), "number") for column in columns]
    return [typed.values for typed in type_columns(requests, cells, options)]


def _without_fractions(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    above, below = column.str.extract_groups(r"^\s*(\d+)\s*/\s*(\d+)\s*$").struct.unnest()
    quotients = above.cast(pl.Float64, strict=False) / below.cast(pl.Float64, strict=False)
    # With an exponent, 9/8 cannot be mistaken for 1,125.
    spelled = [None if value is None else f"{value:.17e}" for value in quotients]
    return pl.Series(column.name, spelled, pl.String).fill_null(column)


def filled(column: pl.Series, source: str) -> pl.Series:
    """The column, which must have no missing cell."""
    if column.has_nulls():
        raise InputError(
            f"{source} has no {column.name!r} in {column.null_count():,} of {len(column):,} rows "
            f"(first in row {column.is_null().arg_true()[0] + 1:,}); fill in every row."
        )
    return column
