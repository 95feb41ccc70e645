"""Frames and arrays that the user holds in memory."""

from typing import Any

import numpy as np
import polars as pl

from errscope.errors import InputError
from errscope.tables import limits
from errscope.tables.cells import Cells, unique_names
from errscope.tables.columns import (
    as_table,
    as_text,
    columns_of,
    distinct_of,
    numbers_of,
    stamps_of,
)


def read_frame(table: Any) -> Cells:
    table = as_table(table)
    if len(table.shape) != 2:
        raise InputError("The table must be a path, a data frame or an array of rows by columns.")
    if isinstance(table, pl.DataFrame):
        return native_cells(table, "The table")
    notes: list[str] = []
    header = hasattr(table, "columns")
    written = table.columns if header else range(1, table.shape[1] + 1)
    names = unique_names(map(str, written), notes)
    frame = pl.DataFrame(dict(zip(names, map(as_series, columns_of(table)), strict=True)))
    return Cells("The table", frame, notes, header, native=True)


def native_cells(frame: pl.DataFrame, source: str) -> Cells:
    limits.check_shape(0, frame.width, source)
    notes: list[str] = []
    names = unique_names(frame.columns, notes)
    return Cells(
        source, frame.rename(dict(zip(frame.columns, names, strict=True))), notes, native=True
    )


def as_series(column: Any) -> pl.Series:
    """A polars series from a pandas or NumPy column, with no need for pyarrow."""
    if isinstance(column, pl.Series):
        return column
    if column.dtype.kind == "M":
        return pl.Series(stamps_of(column))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu":
        return pl.Series(np.asarray(column))
    if column.dtype.kind not in "biu" and (numbers := numbers_of(column)) is not None:
        return pl.Series(np.asarray(numbers), nan_to_null=True)
    try:
        values, codes, declared = distinct_of(column)
    except TypeError:  # lists or dictionaries in cells
        values, codes, declared = distinct_of(np.array([str(cell) for cell in column], object))
    if values and not declared and all(isinstance(value, float) for value in values):
        return pl.Series([*values, None]).gather(codes)
    texts = pl.Series([*map(as_text, values), None], dtype=pl.String).gather(codes)
    return texts.cast(pl.Categorical) if declared else texts
