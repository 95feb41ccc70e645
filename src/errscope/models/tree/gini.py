"""What the split searches share: their arrays, and the one formula that ranks splits.

A side's purity is the sum of its squared class weights over its weight, which is its weight less
its Gini impurity. A split's score is the sum of its two purities. Counts are integers, so a score
depends on which rows are on each side and never on the order in which they were added up. That is
why a sweep, leave-one-out and separate fits break ties alike.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from errscope.arrays import Bools, Floats, Ints
from errscope.execution.jit import inlined
from errscope.losses import Loss
from errscope.models.tree.columns import Packing, SortedColumns, row_of

# Kernels cast an index to this, which spares numba's check for a negative one.
at = np.uint64
# A bare constant has a type of its own, for which numba would compile a callee once more.
variable = cast(Callable[[int], int], np.int64)


class Rows(NamedTuple):
    """Training rows. Those of one node fill the same span of every feature of `entries`."""

    entries: Ints
    packing: Packing
    level_counts: Ints
    class_weights: Floats
    weights: Ints  # of each row, in whole units; empty where all weigh one
    too_light: float  # each side of a split must weigh more


class Tally(NamedTuple):
    """One thread's class counts for the node at hand."""

    totals: Ints
    left: Ints
    present: Ints  # the classes whose total is not zero come first
    fields: Ints  # by class: the lowest bit of its field, while a block is counted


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
def list_present(tally: Tally) -> int:
    """Bring `tally.present` up to date with the totals, and return the number of classes."""
    count = 0
    for label in range(len(tally.totals)):
        tally.present[at(count)] = label
        count += tally.totals[label] > 0
    return count


@inlined
def clear_left(tally: Tally, class_count: int) -> None:
    for place in range(class_count):
        tally.left[at(tally.present[place])] = 0


@inlined
def score_of(rows: Rows, tally: Tally, class_count: int) -> float:
    """The score of the split with `tally.left` on its left: −∞ if a side is empty or too light."""
    left = right = left_squares = right_squares = 0.0
    for place in range(class_count):
        label = at(tally.present[place])
        on_left = rows.class_weights[label] * tally.left[label]
        on_right = rows.class_weights[label] * (tally.totals[label] - tally.left[label])
        left += on_left
        right += on_right
        left_squares += on_left * on_left
        right_squares += on_right * on_right
    if min(left, right) <= rows.too_light:
        return -math.inf
    return left_squares / left + right_squares / right


@inlined
def is_constant(rows: Rows, feature: int, start: int, stop: int) -> bool:
    first, last = rows.entries[at(feature), at(start)], rows.entries[at(feature), at(stop - 1)]
    return bool((first ^ last) >> rows.packing.rank_shift == 0)


@inlined
def mark_rows(rows: Rows, feature: int, start: int, stop: int, marks: Bools, mark: bool) -> None:
    for place in range(start, stop):
        marks[at(row_of(rows.entries[at(feature), at(place)], rows.packing))] = mark


@inlined
def side_size(runs: Runs, run_count: int, is_left: bool) -> int:
    size = 0
    for run in range(run_count):
        size += (runs.starts[run + 1] - runs.starts[run]) * (runs.goes_left[run] == is_left)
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


@inlined
def mark_side(
    rows: Rows, feature: int, runs: Runs, run_count: int, is_left: bool, marks: Bools
) -> None:
    for run in range(run_count):
        if runs.goes_left[run] == is_left:
            mark_rows(rows, feature, runs.starts[run], runs.starts[run + 1], marks, True)


@inlined
def copy_marked(source: Ints, target: Ints, marks: Bools, packing: Packing) -> None:
    """Fill `target` with the first marked entries of `source`. They may start at one address."""
    read = written = 0
    while written < len(target):
        entry = source[at(read)]
        target[at(written)] = entry
        written += marks[at(row_of(entry, packing))]
        read += 1
