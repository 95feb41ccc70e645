"""The one sort of each column, which all folds and all depths share."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.errors import InputError
from errscope.execution.jit import at, inlined, kernel, read_only
from errscope.execution.threads import map_threads, thread_count
from errscope.models.family import Problem
from errscope.models.tree.structure import Cells, cell, cells_of
from errscope.tables.dataset import Dataset

_CELLS_PER_THREAD = 10_000
_FEATURES_AT_ONCE = 8  # one cache line of a row-major table
_LARGEST = np.iinfo(np.int64).max


class Packing(NamedTuple):
    """An entry is one int64: from the top, the rank of a cell's value, its row and its label."""

    rank_shift: int
    row_shift: int
    row_mask: int
    label_mask: int
    missing_rank: int  # above that of every value


class SortedColumns(NamedTuple):
    """`entries` is features × rows, each feature ascending: by value, missing last, then by row."""

    entries: Ints
    packing: Packing
    cells: Cells
    level_counts: Ints


@inlined
def row_of(entry: int, packing: Packing) -> int:
    return (entry >> packing.row_shift) & packing.row_mask


def sorted_columns(problem: Problem) -> SortedColumns:
    """For `problem.derived`."""
    return sort_columns(problem.data)


def sort_columns(data: Dataset) -> SortedColumns:
    values = data.inputs.values
    row_count, feature_count = values.shape
    row_bits, label_bits = row_count.bit_length(), (len(data.classes) - 1).bit_length()
    if 2 * row_bits + label_bits > 63:
        raise InputError(
            f"{row_count:,} rows of {len(data.classes):,} classes are more than a tree can hold; "
            "fit a sample of the rows."
        )
    row_mask = (1 << row_bits) - 1
    packing = Packing(row_bits + label_bits, label_bits, row_mask, (1 << label_bits) - 1, row_mask)
    cells, labels = cells_of(values), read_only(data.labels, np.int32)
    entries = np.empty((feature_count, row_count), np.int64)

    def sort(share: slice) -> None:
        # Sorting plain integers is several times faster than argsort, so each value gives up its
        # last bits to its row and label. `_rank` puts right the few that this misplaces.
        first, block, spare = share.start, entries[share], np.empty(row_count)
        _write_keys(cells, first, block, labels, packing)
        block.sort(axis=1)
        done = 0
        while (done := _rank(cells, first, block, done, spare, packing)) < len(block):
            _write_keys(cells, first + done, block[done : done + 1], labels, packing)
            block[done] = block[done, np.argsort(values[:, first + done], kind="stable")]

    share_columns(sort, entries, _CELLS_PER_THREAD)
    return SortedColumns(entries, packing, cells, data.inputs.level_counts)


def share_columns(function: Callable[[slice], None], columns: Ints, cells_per_thread: int) -> None:
    """Call `function` on slices of the columns, few enough at once to hear Ctrl-C in between."""
    count, length = columns.shape
    threads = max(min(thread_count(), columns.size // cells_per_thread), 1)
    step = min(-(-count // threads), max(_FEATURES_AT_ONCE, 2**17 // length))
    if step < count:
        map_threads(function, [slice(first, first + step) for first in range(0, count, step)])
    else:
        function(slice(0, count))


@kernel
def _write_keys(cells: Cells, first: int, block: Ints, labels: Ints, packing: Packing) -> None:
    row_count, high = block.shape[1], -1 << packing.rank_shift
    for start in range(0, row_count, 256):
        for offset in range(len(block)):
            for row in range(start, min(start + 256, row_count)):
                value = cell(cells, row, first + offset)
                bits = np.float64(value + 0.0).view(np.int64)  # adding zero turns −0 into 0
                key = _LARGEST if math.isnan(value) else bits ^ ((bits >> 63) & _LARGEST)
                block[offset, at(row)] = (key & high) | (row << packing.row_shift) | labels[at(row)]


@kernel
def _rank(
    cells: Cells, first: int, block: Ints, done: int, values: Floats, packing: Packing
) -> int:
    """Turn sorted keys into entries. Returns the first column that is too far out of order."""
    high = -1 << packing.rank_shift
    for offset in range(done, len(block)):
        keys = block[offset]
        is_misplaced = _look_up_ties(cells, first + offset, keys, values, packing)
        if is_misplaced and not _repair(keys, values, high):
            return offset
        rank, earlier, earlier_value = 0, keys[0], values[0]
        for place in range(len(keys)):
            key, value = keys[place], values[place]
            rank += ((key ^ earlier) & high != 0) | (value > earlier_value)
            own = packing.missing_rank if key | ~high == _LARGEST else rank
            keys[place] = (own << packing.rank_shift) | (key & ~high)
            earlier, earlier_value = key, value
    return len(block)


@inlined
def _look_up_ties(cells: Cells, feature: int, keys: Ints, values: Floats, packing: Packing) -> bool:
    """Fetch the values of keys whose high bits equal a neighbor's. True if any are out of order.

    The others fetch row 0, since a branch would keep the cache misses from overlapping.
    """
    last, ties_earlier, earlier, misplaced = len(keys) - 1, 0, 0.0, 0
    for place in range(last):
        key = keys[place]
        ties_later = int((key ^ keys[at(place + 1)]) >> packing.rank_shift == 0)
        row = row_of(key, packing) & -(ties_earlier | ties_later)
        value = values[place] = cell(cells, row, feature)
        misplaced += ties_earlier & (earlier > value)
        ties_earlier, earlier = ties_later, value
    values[last] = cell(cells, row_of(keys[last], packing), feature)
    return bool(misplaced + (ties_earlier & (earlier > values[last])))


@inlined
def _repair(keys: Ints, values: Floats, high: int) -> bool:
    """Insertion sort within ties. False if it gave up."""
    moves_left = 4 * len(keys)
    for start in range(1, len(keys)):
        key, value, place = keys[at(start)], values[at(start)], start
        while place and ((keys[at(place - 1)] ^ key) & high == 0) & (values[at(place - 1)] > value):
            keys[place], values[place] = keys[place - 1], values[place - 1]
            place, moves_left = place - 1, moves_left - 1
            keys[place], values[place] = key, value
        if moves_left < 0:
            return False
    return True
