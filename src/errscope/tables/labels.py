"""Codes for the three columns that are not features: labels, groups and times."""

from typing import Any

import numpy as np

from errscope.arrays import Array, Ints
from errscope.errors import InputError
from errscope.tables.columns import as_column, distinct_of, numbers_of


def encode_labels(y: Any) -> tuple[Array, Ints]:
    """The sorted classes, as they were given, and each row's position among them."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    column = _one_column(y, "y")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        classes, labels = _unique(np.asarray(column))
    else:
        values, codes, _ = distinct_of(column)
        _refuse_unlabelled(codes < 0)
        classes, labels = _sorted(values, codes)
    if classes.dtype.kind == "f":
        _refuse_unlabelled(~np.isfinite(classes)[labels])
        if (classes % 1).any() and len(classes) > min(20, len(labels) // 2):
            raise InputError(
                f"Unknown label type: y looks continuous ({len(classes):,} distinct numbers in "
                f"{len(labels):,} rows); bin it into classes, or use a regression tool."
            )
    if classes.dtype.kind == "c":
        raise InputError("Complex data not supported; give classes as text or whole numbers.")
    return classes, labels.astype(np.int32, copy=False)


def group_codes(groups: Any) -> Ints:
    """Codes from zero. A row without a group is a group of its own."""
    values, codes, _ = distinct_of(_one_column(groups, "groups"))
    alone = codes < 0
    numbered: Ints = np.where(alone, len(values) + np.cumsum(alone) - 1, codes)
    return numbered


def time_ranks(times: Any) -> Ints:
    """Ranks from zero, equal for equal times. Text is parsed as it is in a file."""
    column = _one_column(times, "times")
    moments = numbers_of(column)
    if moments is None:
        from errscope.tables.column_types import read_moments

        moments = read_moments(column)
    moments = np.asarray(moments)
    if untimed := np.count_nonzero(np.isnan(moments)):
        raise InputError(
            f"{untimed:,} of {len(moments):,} rows have no time, so they cannot be put in order; "
            "fill in or remove those rows."
        )
    return np.unique(moments, return_inverse=True)[1]


def _one_column(values: Any, name: str) -> Any:
    column = as_column(values)
    if len(column.shape) != 1:
        raise InputError(f"{name} should be a 1d array, but has shape {column.shape}; pass one.")
    return column


def _unique(column: Array) -> tuple[Array, Ints]:
    # Small whole numbers, the usual labels, are counted: several times quicker than a sort.
    if column.dtype.kind == "i" and len(column) and 0 <= column.min() <= column.max() < 4096:
        present = np.bincount(column) > 0
        codes = np.cumsum(present, dtype=np.int32) - 1
        return np.flatnonzero(present).astype(column.dtype), codes[column]
    return np.unique(column, return_inverse=True)


def _sorted(values: list[Any], codes: Ints) -> tuple[Array, Ints]:
    try:
        order = sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        order = sorted(range(len(values)), key=lambda position: str(values[position]))
    are_numbers = all(isinstance(value, int | float | np.number | np.bool_) for value in values)
    classes = np.array(values) if are_numbers else np.fromiter(values, object, len(values))
    return classes[order], np.argsort(order)[codes]


def _refuse_unlabelled(missing: Array) -> None:
    if missing.any():
        raise InputError(
            f"y contains NaN, infinity or None in {missing.sum():,} of {len(missing):,} rows "
            f"(first at position {missing.argmax()}); label those rows or leave them out."
        )
