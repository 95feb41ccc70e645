"""A node's training rows, as a span of the sorted columns: counting them and parting them."""

import math
from typing import NamedTuple

import numpy as np

from errscope.arrays import Bools, Floats, Ints
from errscope.execution.jit import at, inlined
from errscope.losses import Loss
from errscope.models.tree.columns import Packing, SortedColumns, row_of


class Rows(NamedTuple):
    """Training rows. Those of one node fill the same span of every feature of `entries`."""

    entries: Ints
    packing: Packing
    level_counts: Ints
    class_weights: Floats
    weights: Ints  # of each row, in whole units; empty where all weigh one
    too_light: float  # each side of a split must weigh more


class Runs(NamedTuple):
    """A node's rows, in one feature's order, cut into runs that each go one way."""

    starts: Ints
    goes_left: Bools


def in_units(weights: Floats | None) -> tuple[float, Ints | None]:
    """Whole numbers add up exactly. The unit is a power of two, so whole weights equal repeats."""
    if weights is None:
        return 1.0, None
    exponent = math.frexp(weights.sum())[1] - 60
    return math.ldexp(1.0, exponent), np.ceil(np.ldexp(weights, -exponent)).astype(np.int64)


def rows_of(
    columns: SortedColumns,
    entries: Ints,
    loss: Loss,
    weights: Ints | None = None,
    too_light: float = 0.0,
) -> Rows:
    # A class that costs nothing to miss keeps a sliver of weight: only an empty side has none.
    class_weights = loss.class_weights
    class_weights = np.maximum(class_weights, 1e-9 * (class_weights.max() or 1.0))
    units = np.empty(0, np.int64) if weights is None else weights
    return Rows(entries, columns.packing, columns.level_counts, class_weights, units, too_light)


@inlined
def weight_of(rows: Rows, entry: int) -> int:
    weight: int = rows.weights[at(row_of(entry, rows.packing))] if len(rows.weights) else 1
    return weight


@inlined
def add_rows(rows: Rows, feature: int, start: int, stop: int, counts: Ints) -> None:
    for place in range(start, stop):
        entry = rows.entries[at(feature), at(place)]
        counts[at(entry & rows.packing.label_mask)] += weight_of(rows, entry)


@inlined
def is_constant(rows: Rows, feature: int, start: int, stop: int) -> bool:
    first, last = rows.entries[at(feature), at(start)], rows.entries[at(feature), at(stop - 1)]
    return bool((first ^ last) >> rows.packing.rank_shift == 0)


@inlined
def first_missing(rows: Rows, feature: int, start: int, stop: int) -> int:
    lowest_missing = rows.packing.missing_rank << rows.packing.rank_shift
    if rows.entries[at(feature), at(stop - 1)] < lowest_missing:
        return stop
    while start < stop:
        middle = (start + stop) >> 1
        if rows.entries[at(feature), at(middle)] < lowest_missing:
            start = middle + 1
        else:
            stop = middle
    return stop


@inlined
def lay_out_cut(
    runs: Runs, start: int, place: int, missing_from: int, stop: int, side: bool
) -> int:
    """Describe a cut as runs, with the missing cells on the left if `side`, and count them."""
    starts = runs.starts
    starts[0], starts[1], starts[2], starts[3] = start, place, missing_from, stop
    runs.goes_left[0], runs.goes_left[1], runs.goes_left[2] = True, False, side
    return 3


@inlined
def left_size(runs: Runs, run_count: int) -> int:
    size = 0
    for run in range(run_count):
        size += (runs.starts[run + 1] - runs.starts[run]) * runs.goes_left[run]
    return size


@inlined
def count_side(
    rows: Rows, feature: int, runs: Runs, run_count: int, is_left: bool, counts: Ints
) -> None:
    for label in range(len(counts)):
        counts[label] = 0
    for run in range(run_count):
        if runs.goes_left[run] == is_left:
            add_rows(rows, feature, runs.starts[run], runs.starts[run + 1], counts)


def new_marks(packing: Packing) -> Ints:
    """A bit for each row. They are read at random, and as bytes would not stay in the cache."""
    return np.zeros(packing.row_mask // 64 + 1, np.int64)


@inlined
def mark_of(marks: Ints, row: int) -> int:
    return (marks[at(row >> 6)] >> (row & 63)) & 1  # type: ignore[no-any-return]


@inlined
def flip_mark(marks: Ints, row: int) -> None:
    marks[at(row >> 6)] ^= 1 << (row & 63)


@inlined
def flip_rows(rows: Rows, feature: int, start: int, stop: int, marks: Ints) -> None:
    for place in range(start, stop):
        flip_mark(marks, row_of(rows.entries[at(feature), at(place)], rows.packing))


@inlined
def flip_side(
    rows: Rows, feature: int, runs: Runs, run_count: int, is_left: bool, marks: Ints
) -> None:
    for run in range(run_count):
        if runs.goes_left[run] == is_left:
            flip_rows(rows, feature, runs.starts[run], runs.starts[run + 1], marks)


@inlined
def copy_marked(source: Ints, target: Ints, marks: Ints, packing: Packing) -> None:
    """Fill `target` with the first marked entries of `source`. They may start at one address."""
    read = written = 0
    while written < len(target):
        entry = source[at(read)]
        target[at(written)] = entry
        written += mark_of(marks, row_of(entry, packing))
        read += 1
