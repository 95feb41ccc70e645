"""A file that gives the cost of each kind of mistake."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from errscope.arrays import Floats
from errscope.errors import InputError, suggest
from errscope.tables.ambiguity import without_options
from errscope.tables.cells import Cells, Expected, listed, match_name
from errscope.tables.columns import as_text
from errscope.tables.files import read_cells
from errscope.tables.options import ReadOptions
from errscope.tables.plain import as_names, as_numbers, column_named, filled
from errscope.tables.spelling import match_spellings


@without_options()
def read_costs(source: Any, classes: Sequence[Any]) -> Floats:
    """`costs[true, predicted]`, from a list of `true, predicted, cost` or from a square table."""
    names = [as_text(label) for label in classes]
    options = ReadOptions(header=True)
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
        pairs = [filled(as_names(frame[name], options), cells.source) for name in (true, predicted)]
        return list(
            zip(*pairs, *as_numbers([column_named(cells, "cost")], cells, options), strict=True)
        )
    if frame.width - frame.height not in (0, 1):
        raise InputError(
            f"{cells.source} is not a table of costs; give the columns true, predicted and cost, "
            "or a square with a row for each true class and a column for each predicted one."
        )
    columns = frame.get_columns()[-frame.height :]
    rows = frame.columns if frame.width == frame.height else as_names(frame[:, 0], options)
    return [
        (row, column.name, cost)
        for column in as_numbers(columns, cells, options)
        for row, cost in zip(rows, column, strict=True)
    ]


def _class_code(name: str | None, classes: list[str], source: str) -> int:
    name = name or ""
    name = match_spellings([name], classes).get(name, name)
    if name not in classes:
        raise InputError(f"{source} names {name!r}, which is no class; {suggest(name, classes)}")
    return classes.index(name)
