"""The one sort of each column, which all folds and all depths share."""

import math
from typing import NamedTuple

import numpy as np

from errscope.arrays import Ints
from errscope.errors import InputError
from errscope.execution.jit import inlined, kernel
from errscope.execution.threads import map_threads, thread_count
from errscope.models.family import Problem
from errscope.models.tree.structure import Cells, cell, cells_of, read_only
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

    def order(self, feature: int) -> Ints:
        """The rows in the feature's order."""
        rows: Ints = (self.entries[feature] >> self.packing.row_shift) & self.packing.row_mask
        return rows

    def ranks(self, feature: int) -> Ints:
        """Along `order`: 0, 1, 2… for distinct values, and `packing.missing_rank` for missing."""
        ranks: Ints = self.entries[feature] >> self.packing.rank_shift
        return ranks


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

    def sort(first: int) -> None:
        # Sorting plain integers is several times faster than argsort, so each value gives up its
        # last bits to its row number. `_rank` puts right the few that this misplaces.
        block = entries[first : first + step]
        _write_keys(cells, first, block, row_mask)
        block.sort(axis=1)
        done = 0
        while (done := _rank(cells, first, block, done, labels, packing)) < len(block):
            block[done] = np.argsort(values[:, first + done], kind="stable")

    threads = min(thread_count(), values.size // _CELLS_PER_THREAD)
    if threads > 1:
        step = min(-(-feature_count // threads), max(_FEATURES_AT_ONCE, 2**17 // row_count))
        map_threads(sort, range(0, feature_count, step))
    else:
        step = feature_count
        sort(0)
    return SortedColumns(entries, packing, cells, data.inputs.level_counts)


@kernel
def _write_keys(cells: Cells, first: int, block: Ints, row_mask: int) -> None:
    row_count = block.shape[1]
    for start in range(0, row_count, 256):
        for offset in range(len(block)):
            for row in range(start, min(start + 256, row_count)):
                value = cell(cells, row, first + offset)
                bits = np.float64(value + 0.0).view(np.int64)  # adding zero turns −0 into 0
                key = _LARGEST if math.isnan(value) else bits ^ ((bits >> 63) & _LARGEST)
                block[offset, np.uint64(row)] = (key & ~row_mask) | row


@kernel
def _rank(cells: Cells, first: int, block: Ints, done: int, labels: Ints, packing: Packing) -> int:
    """Turn sorted keys into entries. Returns the first column that is too far out of order."""
    row_count, row_mask = block.shape[1], packing.row_mask
    for offset in range(done, len(block)):
        keys, feature = block[offset], first + offset
        moves_left = 4 * row_count
        for place in range(1, row_count):
            key = keys[place]
            while place and (keys[place - 1] ^ key) & ~row_mask == 0:
                earlier = keys[place - 1]
                if not cell(cells, earlier & row_mask, feature) > cell(
                    cells, key & row_mask, feature
                ):
                    break
                keys[place - 1], keys[place] = key, earlier
                place -= 1
                moves_left -= 1
            if moves_left < 0:
                return offset
        rank, previous = -1, ~keys[0]
        for place in range(row_count):
            key = keys[place]
            row = key & row_mask
            if (key ^ previous) & ~row_mask and key | row_mask != _LARGEST:
                rank += 1
            else:
                value = cell(cells, row, feature)
                rank += value != cell(cells, previous & row_mask, feature)
                rank = packing.missing_rank if math.isnan(value) else rank
            keys[place] = (rank << packing.rank_shift) | (row << packing.row_shift) | labels[row]
            previous = key
    return len(block)
