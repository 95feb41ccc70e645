"""The last level: the best stump on a column, for both children of sixteen cuts in one pass.

A stump that calls its right side `c` is right on all of class `c`, plus its *gain*: the weight of
the commonest class left of the threshold, less that of `c` there. So one running maximum of gain
for each class is enough, and only where a run of one label ends.
"""

from typing import NamedTuple

import numpy as np

from errscope.arrays import Array, Ints
from errscope.execution.jit import kernel, subkernel
from errscope.models.optimal_tree.packing import (
    LABEL_SHIFT,
    MIXED_SHIFT,
    MOST_CLASSES,
    MOST_ROWS,
    RANK_SHIFT,
)
from errscope.models.optimal_tree.vectors import (
    LANES,
    PAIR,
    add,
    join,
    larger,
    load,
    load_pair,
    masked,
    smaller,
    splat,
    store,
    subtract,
    widen,
)

NARROW_WEIGHT = np.iinfo(np.int16).max  # the heaviest node that 16-bit lanes can count

# Lane memory holds a mask for each bucket, the running sums of a block of rows, then class states.
_BLOCK = 256
_SUMS = (LANES + 2) * LANES
_STATES = _SUMS + _BLOCK * LANES
_END, _TAG, _TOTAL = range(3)  # of a run: its last row; 2 × label + may be cut here; weight so far
_STRANDS = 4


class Runs(NamedTuple):
    """The rows of one node in the order of each column, and where the runs of one label end."""

    rows: Ints  # columns × rows
    weights: Ints  # with two classes, negative for the first
    ends: Ints  # columns × runs × 3
    counts: Ints
    buckets: Ints  # by row: where the mask lies of the cuts that send it left
    totals: Ints  # classes × PAIR: the weight of each class in each child
    correct: Ints  # PAIR: the weight that the best stump of each child gets right
    tallies: Ints


def new_runs(column_count: int, row_count: int, class_count: int) -> Runs:
    return Runs(
        np.empty((column_count, row_count), np.uint32),
        np.empty((column_count, row_count), np.int32),
        np.empty((column_count, row_count + 1, 3), np.int32),
        np.empty(column_count, np.int64),
        np.empty(row_count, np.uint16),
        np.empty((class_count, PAIR), np.int32),
        np.empty(PAIR, np.int32),
        np.empty((class_count, _STRANDS), np.int32),
    )


def new_lanes(class_count: int, dtype: type[np.signedinteger]) -> Array:
    size = _STATES + 2 * PAIR * class_count
    spare = np.empty(size + PAIR, dtype)
    lanes = spare[-spare.ctypes.data % 64 // spare.itemsize :][:size]  # no load straddles two lines
    lanes[:_SUMS] = _MASKS
    return lanes


_MASKS = -(np.arange(LANES) >= np.arange(LANES + 2)[:, None]).astype(np.int16).ravel()


@subkernel
def find_runs(runs: Runs, entries: Ints, size: int, row_weights: Ints) -> None:
    """Inside a run of one label no threshold beats both its ends, so passes look only at those."""
    rows, weights, ends = runs.rows, runs.weights, runs.ends
    two_classes = len(runs.totals) == 2
    for column in range(len(entries)):
        count = closed = np.uint64(0)
        total, following = 0, entries[column, 0]
        for place in range(size - 1):
            entry, following = following, entries[column, place + 1]
            row, label = np.uint64(entry & MOST_ROWS), (entry >> LABEL_SHIFT) & MOST_CLASSES
            weight = row_weights[row] * (2 * label - 1 if two_classes else 1)
            total += weight
            rows[column, place], weights[column, place] = row, weight
            change = entry ^ following
            new_rank = change >> RANK_SHIFT != 0
            new_label = (change >> LABEL_SHIFT) & MOST_CLASSES != 0
            closes = new_rank & (new_label | ((entry | following) >> MIXED_SHIFT & 1 != 0))
            ends[column, count, _END] = place
            ends[column, count, _TAG] = 2 * label + closes
            ends[column, count, _TOTAL] = total
            count += np.uint64(closes | (new_label & (not two_classes)))
            closed = count if closes else closed
        runs.counts[column] = closed  # the rows beyond the last threshold are never read
        ends[column, closed, _END] = 2 * MOST_ROWS


@subkernel
def assign_lanes(runs: Runs, column: Ints, size: int, cuts: Ints, row_weights: Ints) -> None:
    """Give a lane to each of up to sixteen ascending cuts of a column."""
    tallies, totals, buckets = runs.tallies, runs.totals, runs.buckets
    for label in range(len(totals)):
        for strand in range(_STRANDS):
            tallies[label, strand] = 0
    start = 0
    for lane in range(LANES + 1):
        stop = cuts[lane] if lane < len(cuts) else size
        for place in range(start, stop):
            entry = column[np.uint64(place)]
            row, kind = np.uint64(entry & MOST_ROWS), (entry >> LABEL_SHIFT) & MOST_CLASSES
            buckets[row] = lane * LANES
            # Several tallies for each class, so that a row need not wait for the one before it.
            tallies[kind, place & (_STRANDS - 1)] += row_weights[row]
        start = stop
        for label in range(len(totals)):
            totals[label, lane] = (
                tallies[label, 0] + tallies[label, 1] + tallies[label, 2] + tallies[label, 3]
            )
    for label in range(len(totals)):
        whole = load(totals, label * PAIR)
        store(totals, label * PAIR + LANES, subtract(splat(whole, totals[label, LANES]), whole))


@subkernel
def score_column(runs: Runs, column: int, lanes: Array) -> int:
    """Fill `runs.correct` for stumps on one column. Returns the work that it took."""
    rows, weights, ends, counts, buckets, totals, correct, _ = runs
    class_count, column_at, run = len(totals), np.uint64(column), np.uint64(0)
    length = ends[column_at, counts[column_at] - 1, _END] + 1 if counts[column_at] else 0
    left = splat(load(lanes, 0), 0)
    high = low = before = join(left, left)
    for label in range(2 * class_count):
        store(lanes, _STATES + label * PAIR, high)

    for start in range(0, length, _BLOCK):
        stop = min(start + _BLOCK, length)
        sums = _SUMS - start * LANES
        for place in range(start, stop):
            at = np.uint64(place)
            mask = load(lanes, buckets[rows[column_at, at]])
            left = add(left, masked(mask, splat(left, weights[column_at, at])))
            store(lanes, sums + place * LANES, left)
        if class_count == 2:  # the gains are the extremes of one signed sum
            while ends[column_at, run, _END] < stop:
                upto = load(lanes, sums + ends[column_at, run, _END] * LANES)
                both = join(upto, subtract(splat(upto, ends[column_at, run, _TOTAL]), upto))
                high, low = larger(high, both), smaller(low, both)
                run += np.uint64(1)
        else:  # `high` is the commonest class so far, and `low` was that at the last threshold
            while ends[column_at, run, _END] < stop:
                upto = load(lanes, sums + ends[column_at, run, _END] * LANES)
                tag = ends[column_at, run, _TAG]
                both = join(upto, subtract(splat(upto, ends[column_at, run, _TOTAL]), upto))
                state = _STATES + (tag & -2) * PAIR
                seen, gain = load_pair(lanes, state), load_pair(lanes, state + PAIR)
                store(lanes, state + PAIR, larger(gain, subtract(low, seen)))
                seen = add(seen, subtract(both, before))
                store(lanes, state, seen)
                high, before = larger(high, seen), both
                low = larger(low, masked(high, splat(high, -(tag & 1))))
                run += np.uint64(1)

    best = add(load_pair(totals, 0), widen(high))
    if class_count == 2:
        store(correct, 0, larger(best, subtract(load_pair(totals, PAIR), widen(low))))
        return int(length + 3 * counts[column_at] // 2)
    best = splat(best, 0)
    for label in range(class_count):
        state = _STATES + 2 * label * PAIR
        gain = larger(load_pair(lanes, state + PAIR), subtract(low, load_pair(lanes, state)))
        best = larger(best, add(load_pair(totals, label * PAIR), widen(gain)))
    store(correct, 0, best)
    return int(length + 3 * counts[column_at] + 4 * class_count)


@kernel
def best_stump(entries: Ints, labels: Ints, weights: Ints, states: Ints) -> tuple[int, int]:
    """The best column and rank for one node, whose rows alone have weight; −1 if no cut gains."""
    best, best_column, best_rank = -1, -1, -1
    seen, gains, ranks = states[0], states[1], states[2]
    for column in range(len(entries)):
        for label in range(len(seen)):
            seen[label], gains[label], ranks[label] = 0, 0, -1
        high = closed = 0
        rank = closed_rank = -1
        for place in range(entries.shape[1]):
            entry = entries[column, place]
            row = np.uint64(entry & MOST_ROWS)
            if entry >> RANK_SHIFT != rank:
                closed, closed_rank = high, rank
            rank, kind = entry >> RANK_SHIFT, np.uint64(labels[row])
            if closed - seen[kind] > gains[kind]:
                gains[kind], ranks[kind] = closed - seen[kind], closed_rank
            seen[kind] += weights[row]
            high = max(high, seen[kind])
        for label in range(len(seen)):
            if gains[label] + seen[label] > max(best, high):
                best, best_column, best_rank = gains[label] + seen[label], column, ranks[label]
    return best_column, best_rank
