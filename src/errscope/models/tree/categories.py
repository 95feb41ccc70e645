"""The search for the best set of a category's levels.

Levels are put in order of their share of one class, and that order is cut in two. For two classes
this finds the best of all sets. For more, each of the commonest classes takes a turn. Levels with
equal shares are never parted, so neither their names nor their codes can affect the tree.
"""

import math
from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import at, inlined, subkernel, variable
from errscope.models.sorting import shell_sort
from errscope.models.tree.columns import row_of
from errscope.models.tree.gini import Tally, clear_left, score_of
from errscope.models.tree.rows import Rows, Runs, add_rows

NO_ROW = variable(-1)
_CLASSES_TRIED = 8


class Levels(NamedTuple):
    """A table of the levels that a node has. Missing cells, if any, are its last line."""

    runs: Runs
    counts: Ints  # levels × classes
    sizes: Ints
    shares: Floats
    order: Ints


def new_levels(level_counts: Ints, class_count: int) -> Levels:
    size = max(int(level_counts.max()) + 2, 4)  # the runs also serve for the cuts of numbers
    starts, sizes, order = (np.empty(size, np.int64) for _ in range(3))
    runs = Runs(starts, np.empty(size, np.bool_))
    return Levels(runs, np.empty((size, class_count), np.int64), sizes, np.empty(size), order)


@subkernel
def tabulate(rows: Rows, feature: int, start: int, stop: int, levels: Levels) -> int:
    """Fill the table, and return its number of lines."""
    column, line = rows.entries[feature], 0
    while start < stop:
        end = start + 1
        while end < stop and (column[at(start)] ^ column[at(end)]) >> rows.packing.rank_shift == 0:
            end += 1
        counts, size = levels.counts[line], 0
        for label in range(len(counts)):
            counts[label] = 0
        add_rows(rows, feature, start, end, counts)
        for label in range(len(counts)):
            size += counts[label]
        levels.runs.starts[line], levels.sizes[line] = start, size
        start, line = end, line + 1
    levels.runs.starts[line] = stop
    return line


@subkernel
def best_levels(
    rows: Rows,
    feature: int,
    levels: Levels,
    lines: int,
    tally: Tally,
    class_count: int,
    absent: int,
) -> tuple[float, bool]:
    """Set `levels.runs.goes_left` to the best split. Returns its score, and if shares chose it.

    `absent` is a row that the caller has taken out of the counts, or `NO_ROW`.
    """
    best = -math.inf
    for place in range(1 if class_count == 2 else class_count):
        label = tally.present[place]
        if class_count <= _CLASSES_TRIED or _commoner(tally, class_count, label) < _CLASSES_TRIED:
            for line in range(lines):
                levels.shares[line] = levels.counts[line, label] / max(levels.sizes[line], 1)
            best = _cut_by_shares(rows, levels, lines, tally, class_count, best)
    by_shares = best > -math.inf
    if not by_shares:  # no split gains anything, yet one may open the way, as in XOR
        earliest = _line_of_earliest_row(rows, feature, levels, lines, absent)
        for line in range(lines):
            levels.shares[line] = line != earliest
        best = _cut_by_shares(rows, levels, lines, tally, class_count, best)
    _send_unknowns_right(rows, feature, levels, lines)
    return best, by_shares


@inlined
def _commoner(tally: Tally, class_count: int, label: int) -> int:
    count = 0
    for place in range(class_count):
        other = tally.present[place]
        count += tally.totals[other] + (other < label) > tally.totals[label]
    return count


@subkernel
def _cut_by_shares(
    rows: Rows, levels: Levels, lines: int, tally: Tally, class_count: int, best: float
) -> float:
    order, shares = levels.order, levels.shares
    for position in range(lines):
        order[position] = position
    shell_sort(order, shares, lines)
    clear_left(tally, class_count)
    limit = math.nan
    for position in range(lines - 1):
        line = at(order[position])
        for place in range(class_count):
            label = at(tally.present[place])
            tally.left[label] += levels.counts[line, label]
        if shares[line] < shares[at(order[position + 1])]:
            score = score_of(rows, tally, class_count)
            if score > best:
                best, limit = score, shares[line]
    if not math.isnan(limit):
        for position in range(lines):
            levels.runs.goes_left[position] = shares[position] <= limit
    return best


@inlined
def _line_of_earliest_row(rows: Rows, feature: int, levels: Levels, lines: int, absent: int) -> int:
    earliest_row, earliest_line = rows.packing.row_mask, 0
    for line in range(lines):
        start = levels.runs.starts[line]
        for place in range(start, min(start + 2, levels.runs.starts[line + 1])):
            row = row_of(rows.entries[feature, place], rows.packing)
            if row != absent and row < earliest_row:
                earliest_row, earliest_line = row, line
    return earliest_line


@inlined
def _send_unknowns_right(rows: Rows, feature: int, levels: Levels, lines: int) -> None:
    """Levels that the node lacks go right: with its missing cells, or else its larger side."""
    goes_left, lead = levels.runs.goes_left, 0
    for line in range(lines):
        lead += levels.sizes[line] if goes_left[line] else -levels.sizes[line]
    last_rank = rows.entries[feature, levels.runs.starts[lines - 1]] >> rows.packing.rank_shift
    has_missing = last_rank == rows.packing.missing_rank and levels.sizes[lines - 1] > 0
    swap = goes_left[lines - 1] if has_missing else lead > 0
    for line in range(lines):
        goes_left[line] = goes_left[line] != swap and levels.sizes[line] > 0
