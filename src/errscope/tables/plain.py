"""Small tables with fixed columns: costs, joint distributions and leaderboards."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from errscope.arrays import Floats
from errscope.errors import InputError, suggest
from errscope.tables.cells import Cells, Expected, listed, match_name
from errscope.tables.column_types import Request, type_column, type_columns
from errscope.tables.columns import as_text
from errscope.tables.files import read_cells
from errscope.tables.options import ReadOptions
from errscope.tables.spelling import NUMBER_MARKERS, match_spellings


def read_columns(
    source: Any,
    text: Sequence[str] = (),
    numbers: Sequence[str] = (),
    options: ReadOptions | None = None,
    optional: Sequence[str] = (),
) -> pl.DataFrame:
    """The named columns, as String and Float64, with no cell empty. `optional` ones are text."""
    options = options or ReadOptions()
    cells = read_cells(source, options, Expected((*text, *numbers)))
    present = [name for name in optional if match_name(name, cells.frame.columns)]
    columns = [_as_names(_column(cells, name), options) for name in (*text, *present)]
    columns += _as_numbers([_column(cells, name) for name in numbers], cells, options)
    return pl.DataFrame([filled(column, cells.source) for column in columns])


def read_costs(source: Any, classes: Sequence[Any], options: ReadOptions | None = None) -> Floats:
    """`costs[true, predicted]`, from a list of `true, predicted, cost` or from a square table."""
    names = [as_text(label) for label in classes]
    options = replace(options or ReadOptions(), header=True)
    cells = read_cells(source, options, Expected(("cost",)))
    entries = _cost_entries(cells, options)

    costs = np.where(np.eye(len(names)), 0, np.nan)
    given = set()
    for *pair, cost in entries:
        true, predicted = (_class_code(name, names, cells.source) for name in pair)
        if cost is None:
            continue
        if cost < 0:
            raise InputError(f"{cells.source} has a cost of {cost:g}; costs must be zero or more.")
        if (true, predicted) in given and costs[true, predicted] != cost:
            raise InputError(f"{cells.source} has two costs for {listed(pair)}; keep one.")
        given.add((true, predicted))
        costs[true, predicted] = cost
    for true, predicted in np.argwhere(np.isnan(costs))[:1]:
        raise InputError(
            f"{cells.source} has no cost for calling a true {names[true]!r} {names[predicted]!r}; "
            "give one for every kind of mistake."
        )
    if not costs.any():
        raise InputError(f"Every cost in {cells.source} is zero; give mistakes a cost.")
    return costs


def _cost_entries(cells: Cells, options: ReadOptions) -> list[tuple[Any, ...]]:
    frame = cells.frame

    def named(*choices: str) -> str | None:
        return next(filter(None, (match_name(name, frame.columns) for name in choices)), None)

    true, predicted = named("true", "label", "actual", "truth"), named("predicted", "prediction")
    if true and predicted:
        pairs = [
            filled(_as_names(frame[name], options), cells.source) for name in (true, predicted)
        ]
        return list(
            zip(*pairs, *_as_numbers([_column(cells, "cost")], cells, options), strict=True)
        )
    if frame.width - frame.height not in (0, 1):
        raise InputError(
            f"{cells.source} is not a table of costs; give the columns true, predicted and cost, "
            "or a square with a row for each true class and a column for each predicted one."
        )
    columns = frame.get_columns()[-frame.height :]
    rows = frame.columns if frame.width == frame.height else _as_names(frame[:, 0], options)
    return [
        (row, column.name, cost)
        for column in _as_numbers(columns, cells, options)
        for row, cost in zip(rows, column, strict=True)
    ]


def _class_code(name: str | None, classes: list[str], source: str) -> int:
    name = name or ""
    name = match_spellings([name], classes).get(name, name)
    if name not in classes:
        raise InputError(f"{source} names {name!r}, which is no class; {suggest(name, classes)}")
    return classes.index(name)


def _column(cells: Cells, name: str) -> pl.Series:
    names = cells.frame.columns
    if not (found := match_name(name, names)):
        raise InputError(
            f"{cells.source} has no column {name!r}, only {listed(names, 8)}; rename or add one."
        )
    return cells.frame[found].alias(name)


def _as_names(column: pl.Series, options: ReadOptions) -> pl.Series:
    """Text in which only an empty cell is missing, and letter case counts."""
    words = column.unique().cast(pl.String).drop_nulls().str.strip_chars()
    kept = tuple(words.filter(words.str.to_lowercase().is_in(NUMBER_MARKERS)))
    literal = replace(options, not_missing=kept, keep_case=True)
    return type_column(Request(column, "category"), literal).values


def _as_numbers(columns: list[pl.Series], cells: Cells, options: ReadOptions) -> list[pl.Series]:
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
