"""One thread's memory for the search, which allocates nothing itself."""

from typing import NamedTuple

import numpy as np

from errscope.arrays import Bools, Ints
from errscope.models.optimal_tree.stumps import MOST_CUTS, Lanes, new_lanes
from errscope.models.optimal_tree.table import Table

# What is known of a node: a bound for the trees that begin with each column, and then these.
PROVED, FOUND = -2, -1  # no tree costs less; the cost of the best one seen

# Of a cut: the rows and the runs before it, the cuts around it, and for each child the column of
# its best stump and its weight.
PLACE, RUN, FROM, TO, STUMP, WEIGHT = 0, 1, 2, 3, 4, 6

# Of a column in hand: the ends of its queue and of the oldest generation there, its next cut, the
# lowest bound of all that it has closed, and which column it is.
HEAD, TAIL, GENERATION, CUT_COUNT, LOWEST, OWNER = range(6)

MOST_ASIDE = 32  # columns that may be in hand at once
ROUND_ROOM = MOST_CUTS + 2  # what the first round of each takes, in cuts and in the queue


class Workspace(NamedTuple):
    """Up to `trees`, the first axis is a node's depth less two. Most room is never touched."""

    entries: Ints  # columns × the node's rows
    ends: Ints  # columns × runs
    run_counts: Ints
    children: Ints  # cuts × 2 × what is known of that child
    cuts: Ints  # fields × cuts
    queue: Ints  # open intervals, as pairs of cuts
    states: Ints
    reached: Ints  # by column: the bound that searching it gave
    trees: Ints  # the best of each child of the cut in hand
    ranks: Ints
    by_runs: Bools
    members: Ints  # by row: 1 if the node that is about to be searched has it
    work_left: Ints
    lanes: Lanes


def new_workspace(table: Table, depth: int) -> Workspace:
    column_count, row_count = table.entries.shape
    levels, cut_count = depth - 1, row_count + 2 + min(column_count, MOST_ASIDE) * ROUND_ROOM
    return Workspace(
        np.empty((levels, column_count, row_count + 1), np.int64),
        np.empty((levels, column_count, row_count), np.uint32),
        np.empty((levels, column_count), np.int64),
        np.empty((levels, cut_count, 2, column_count + 2), np.int64),
        np.empty((levels, WEIGHT + 2, cut_count), np.int64),
        np.empty((levels, 2 * cut_count, 2), np.int64),
        np.empty((levels, MOST_ASIDE, OWNER + 1), np.int64),
        np.empty((levels, column_count), np.int64),
        np.empty((levels, 2, most_nodes(depth, row_count)), np.int64),
        table.ranks,
        table.by_runs,
        np.empty(row_count, np.uint8),
        np.zeros(1, np.int64),
        new_lanes(table.weights, table.labels, table.class_count),
    )


def most_nodes(depth: int, row_count: int) -> int:
    return min(2 << depth, 2 * row_count + 8)
