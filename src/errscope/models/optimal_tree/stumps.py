"""The last level: the best stump on a column, for both children of sixteen cuts in one pass.

A stump that calls its right side `c` is right on all of class `c`, plus its *gain*: the weight of
the commonest class left of the threshold, less that of `c` there. So one running maximum of gain
for each class is enough, and only where a run of one label ends.
"""

from typing import Any, NamedTuple

import numpy as np

from errscope.arrays import Array, Ints
from errscope.execution.jit import inlined, kernel, subkernel
from errscope.models.optimal_tree.packing import (
    LABEL_SHIFT,
    MOST_CLASSES,
    MOST_ROWS,
    TIE_SHIFT,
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

MOST_CUTS = LANES - 1  # the last lane counts every row
NARROW_WEIGHT = np.iinfo(np.int16).max  # the heaviest node that 16-bit lanes can count

# Lane memory holds the running sums of a block of rows, two states for each class, and a *step* for
# each distinct weight: zeros, then that weight. Loaded from the right offset, a step is what a row
# adds to each lane.
_BLOCK = 256
_STATES = _BLOCK * LANES
_STRANDS = 4


class Lanes(NamedTuple):
    """The cuts of one node that are being scored together."""

    narrow: Array
    wide: Array
    weights: Ints  # by row; with two classes, those of the second are shifted up 32 bits
    steps: Ints  # by row: where its step changes from zero to its weight
    offsets: Ints  # by row: where to load that step from
    tallies: Ints
    totals: Ints  # classes × PAIR: the weight of each class in each child
    correct: Ints  # PAIR: the weight that the best stump of each child gets right


def new_lanes(weights: Ints, labels: Ints, class_count: int) -> Lanes:
    signed = weights * (2 * labels - 1) if class_count == 2 else weights
    lightest, heaviest = int(signed.min()), int(signed.max())
    if heaviest - lightest < _BLOCK:
        distinct, kinds = np.arange(lightest, heaviest + 1), signed - lightest
    else:
        distinct = np.unique(signed)
        kinds = distinct.searchsorted(signed)
    first_step = _STATES + 2 * PAIR * class_count
    narrow, wide = (
        _aligned(first_step + PAIR * len(distinct), kind) for kind in (np.int16, np.int32)
    )
    for memory in (narrow, wide):
        memory[first_step:].reshape(-1, PAIR)[:, LANES:] = distinct[:, None]
    return Lanes(
        narrow,
        wide,
        weights << 32 * labels if class_count == 2 else weights.astype(np.int64),
        (kinds * PAIR + (first_step + LANES)).astype(np.uint32),
        np.empty(len(weights), np.uint32),
        np.empty((class_count, _STRANDS), np.int32),
        np.empty((class_count, PAIR), np.int32),
        np.empty(PAIR, np.int32),
    )


def _aligned(size: int, kind: type) -> Array:
    """Zeros that begin a cache line."""
    spare: Array = np.zeros(size + PAIR, kind)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:size]


@subkernel
def find_runs(ordered: Ints, size: int, class_count: int, ends: Ints) -> int:
    """Note the last place of each run of one label. No threshold inside a run beats both its ends.

    Returns how many runs come before the last threshold. The rows beyond it need never be read.
    """
    count, last = np.uint64(0), ordered[0] >> LABEL_SHIFT
    for place in range(size - 1):
        run = ordered[place + 1] >> LABEL_SHIFT
        ends[count] = place
        count += np.uint64(run != last)
        last = run
    found = kept = np.int64(count)
    if class_count == 2:  # one signed sum holds both labels, so ties need no parting
        kept = np.int64(0)
        for run in range(found):
            ends[np.uint64(kept)] = end = ends[run]
            kept += _may_cut(ordered, end)
    while kept and not _may_cut(ordered, ends[kept - 1]):
        kept -= 1
    ends[kept] = 2 * MOST_ROWS
    return kept  # type: ignore[return-value]


@inlined
def _may_cut(ordered: Ints, end: int) -> bool:
    tie = ordered[end] >> TIE_SHIFT
    return (tie == 0) | (tie != ordered[np.uint64(end + 1)] >> TIE_SHIFT)  # type: ignore[no-any-return]


@subkernel
def assign_lanes(lanes: Lanes, ordered: Ints, size: int, places: Ints, count: int) -> None:
    """Give a lane to each of `count` ascending cuts of a column, and weigh their children."""
    _, _, weights, steps, offsets, tallies, totals, _ = lanes
    for label in range(len(totals)):
        for strand in range(_STRANDS):
            tallies[label, strand] = 0
    start = both = 0
    for lane in range(LANES):
        stop = places[lane] if lane < count else size
        if len(totals) == 2:
            for place in range(start, stop):
                row = np.uint64(ordered[np.uint64(place)] & MOST_ROWS)
                offsets[row] = steps[row] - lane
                both += weights[row]
            totals[0, lane], totals[1, lane] = both & 0xFFFFFFFF, both >> 32
        else:
            for place in range(start, stop):
                entry = ordered[np.uint64(place)]
                row, kind = np.uint64(entry & MOST_ROWS), (entry >> LABEL_SHIFT) & MOST_CLASSES
                offsets[row] = steps[row] - lane
                # Several tallies for each class, so that a row need not wait for the one before.
                tallies[kind, place & (_STRANDS - 1)] += weights[row]
            for label in range(len(totals)):
                totals[label, lane] = (
                    tallies[label, 0] + tallies[label, 1] + tallies[label, 2] + tallies[label, 3]
                )
        start = stop
    for label in range(len(totals)):
        left = load(totals, label * PAIR)
        store(totals, label * PAIR + LANES, subtract(splat(left, totals[label, MOST_CUTS]), left))


@subkernel
def score_column(
    memory: Array,
    offsets: Ints,
    totals: Ints,
    ordered: Ints,
    ends: Ints,
    length: int,
    correct: Ints,
) -> None:
    """Fill `correct` for the stumps on one column, whose last threshold follows `length` rows."""
    class_count, run = len(totals), np.uint64(0)
    left = splat(load(memory, 0), 0)
    high = low = before = join(left, left)
    for label in range(2 * class_count):
        store(memory, _STATES + label * PAIR, high)

    for start in range(0, length, _BLOCK):
        stop = min(start + _BLOCK, length)
        for place in range(start, stop):
            row = np.uint64(ordered[np.uint64(place)] & MOST_ROWS)
            left = add(left, load(memory, offsets[row]))
            store(memory, (place - start) * LANES, left)
        if class_count == 2:  # the gains are the extremes of one signed sum
            while ends[run] < stop:
                both = _both_sides(memory, (ends[run] - start) * LANES)
                high, low = larger(high, both), smaller(low, both)
                run += np.uint64(1)
        else:  # `high` is the commonest class so far, and `low` was that at the last threshold
            while ends[run] < stop:
                end = ends[run]
                both = _both_sides(memory, (end - start) * LANES)
                state = _STATES + 2 * PAIR * ((ordered[end] >> LABEL_SHIFT) & MOST_CLASSES)
                seen, gain = load_pair(memory, state), load_pair(memory, state + PAIR)
                store(memory, state + PAIR, larger(gain, subtract(low, seen)))
                seen = add(seen, subtract(both, before))
                store(memory, state, seen)
                high, before = larger(high, seen), both
                low = larger(low, masked(high, splat(high, 0 - _may_cut(ordered, end))))
                run += np.uint64(1)

    best = add(load_pair(totals, 0), widen(high))
    if class_count == 2:
        best = larger(best, subtract(load_pair(totals, PAIR), widen(low)))
    else:
        best = splat(best, 0)
        for label in range(class_count):
            state = _STATES + 2 * label * PAIR
            gain = larger(load_pair(memory, state + PAIR), subtract(low, load_pair(memory, state)))
            best = larger(best, add(load_pair(totals, label * PAIR), widen(gain)))
    store(correct, 0, best)


@inlined
def _both_sides(memory: Array, at: int) -> Any:
    left = load(memory, at)
    return join(left, subtract(splat(left, memory[np.uint64(at + MOST_CUTS)]), left))


@kernel
def best_stump(
    entries: Ints, ranks: Ints, labels: Ints, weights: Ints, states: Ints
) -> tuple[int, int]:
    """The best column and rank for one node, whose rows alone have weight; −1 if no cut gains."""
    best, best_column, best_rank = -1, -1, -1
    seen, gains, cuts = states[0], states[1], states[2]
    for column in range(len(entries)):
        for label in range(len(seen)):
            seen[label], gains[label], cuts[label] = 0, 0, -1
        high = closed = 0
        rank = closed_rank = -1
        for place in range(entries.shape[1]):
            row = np.uint64(entries[column, place] & MOST_ROWS)
            if ranks[column, row] != rank:
                closed, closed_rank = high, rank
            rank, kind = ranks[column, row], np.uint64(labels[row])
            if closed - seen[kind] > gains[kind]:
                gains[kind], cuts[kind] = closed - seen[kind], closed_rank
            seen[kind] += weights[row]
            high = max(high, seen[kind])
        for label in range(len(seen)):
            if gains[label] + seen[label] > max(best, high):
                best, best_column, best_rank = gains[label] + seen[label], column, cuts[label]
    return best_column, best_rank
