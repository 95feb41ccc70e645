"""Growing one branch on one thread: each node takes the split that lowers Gini impurity most."""

import math
from typing import NamedTuple

import numpy as np

from errscope.arrays import Array, Ints
from errscope.execution.jit import at, inlined, is_raised, kernel, subkernel
from errscope.execution.threads import check_stopped, stop_flag
from errscope.models.tree.categories import NO_ROW, best_levels, tabulate
from errscope.models.tree.columns import row_of
from errscope.models.tree.gini import list_present
from errscope.models.tree.rows import (
    Rows,
    add_rows,
    count_side,
    first_missing,
    flip_rows,
    flip_side,
    is_constant,
    lay_out_cut,
    left_size,
    mark_of,
)
from errscope.models.tree.search import Scratch, best_split, new_scratch
from errscope.models.tree.structure import LEAF, Cells, cell, goes_right
from errscope.models.tree.thresholds import threshold_of

DEFERRED = -2  # in place of a feature: the node is left for another thread

_SPANS = ("start", "stop", "depth", "held_start", "held_stop", "level_start", "level_stop")
NODE = np.dtype(
    [(name, "i8") for name in (*_SPANS, "feature", "left")]
    + [("threshold", "f8"), ("missing_left", "?")],
    align=True,
)

_FIRST_ROOM = 100_000  # class counts, before a branch first has to be enlarged
_NONE_HELD = np.empty(0, np.int64)


class Branch(NamedTuple):
    """A subtree as it grows. A node's right child follows its left one."""

    nodes: Array
    counts: Ints
    levels: Ints


class Root(NamedTuple):
    """Where a branch starts. At the top of a tree the class counts are zeros: growth adds them."""

    start: int
    stop: int
    depth: int
    counts: Ints


class Grower:
    """Room to grow branches of up to `size` rows. Each overwrites the one before."""

    def __init__(self, rows: Rows, cells: Cells, size: int, depth_limit: int) -> None:
        self._rows, self._cells, self._depth_limit = rows, cells, depth_limit
        self._scratch, self._stack = new_scratch(rows, size), np.empty(size + 1, np.int64)
        class_count = len(rows.class_weights)
        room = min(2 * size + 1, _FIRST_ROOM // class_count + 3)
        self._room = Branch(
            np.empty(room, NODE),
            np.empty((room, class_count), np.int64),
            np.empty(room + len(self._scratch.levels.sizes), np.int32),
        )

    def grow(self, root: Root, defer_below: int = 0, held: Ints = _NONE_HELD) -> Branch:
        """Nodes with fewer rows than `defer_below` are left for later, unless they are trifles.

        Any `held` rows are carried down, reordered so that each node's lie together, and the branch
        grows only where some arrive.
        """
        self._room.nodes[0] = (*root[:3], 0, len(held), 0, 0, LEAF, 0, 0.0, False)
        self._room.counts[0], self._stack[0] = root.counts, 0
        arrays = self._rows, self._cells, self._scratch, self._stack, held, stop_flag()
        progress, limits = (1, 1, 0), (self._depth_limit, defer_below)
        while True:
            progress = _grow(self._room, progress, limits, *arrays)
            check_stopped()
            waiting, node_count, level_count = progress
            nodes, counts, levels = self._room
            grown = Branch(nodes[:node_count], counts[:node_count], levels[:level_count])
            if not waiting:
                return grown
            self._room = Branch(*map(_enlarged, self._room, grown))


def _enlarged(room: Array, used: Array) -> Array:
    larger = np.empty((len(room) + len(used), *room.shape[1:]), room.dtype)
    larger[: len(used)] = used
    return larger


@kernel
def _grow(
    branch: Branch,
    progress: tuple[int, int, int],
    limits: tuple[int, int],
    rows: Rows,
    cells: Cells,
    scratch: Scratch,
    stack: Ints,
    held: Ints,
    stop_flag: Ints,
) -> tuple[int, int, int]:
    """Split the nodes on the stack. `progress` counts those, all the nodes, and the levels.

    Returns early when the branch runs out of room, and can be called again with a larger one.
    """
    nodes, counts, listed = branch
    tally, levels, runs = scratch.tally, scratch.levels, scratch.levels.runs
    waiting, node_count, level_count = progress
    depth_limit, defer_below = limits
    while waiting and not is_raised(stop_flag):
        if node_count + 2 > len(nodes) or level_count + len(levels.sizes) > len(listed):
            break
        waiting -= 1
        parent = stack[waiting]
        node = nodes[parent]
        start, stop = node["start"], node["stop"]
        if node["depth"] == 0:
            add_rows(rows, parent, start, stop, counts[parent])  # any feature lists every row
        for label in range(len(tally.totals)):
            tally.totals[label] = counts[parent, label]
        class_count = list_present(tally)
        node["feature"] = LEAF
        is_idle = len(held) > 0 and node["held_start"] == node["held_stop"]
        if class_count < 2 or node["depth"] == depth_limit or is_idle:
            continue
        if defer_below // 200 < stop - start < defer_below:
            node["feature"] = DEFERRED
            continue
        feature, place, missing_left = best_split(rows, start, stop, scratch, class_count, 0.0)
        if feature < 0:
            continue

        node["feature"], node["left"], node["level_start"] = feature, node_count, level_count
        missing_from = first_missing(rows, feature, start, stop)
        if rows.level_counts[feature]:
            run_count = tabulate(rows, feature, start, stop, levels)
            best_levels(rows, feature, levels, run_count, tally, class_count, NO_ROW)
            node["threshold"] = math.nan
            for run in range(run_count):
                row = row_of(rows.entries[feature, runs.starts[run]], rows.packing)
                if runs.goes_left[run]:
                    listed[level_count] = cell(cells, row, feature)
                    level_count += 1
        else:
            run_count = lay_out_cut(runs, start, place, missing_from, stop, missing_left)
            node["threshold"] = threshold_of(rows, cells, feature, place - 1, place)
        lead = _divide(rows, scratch, branch, parent, run_count, depth_limit)
        if missing_from == stop and not rows.level_counts[feature]:
            missing_left = lead >= 0  # no training row says where: follow the larger side
        node["missing_left"], node["level_stop"] = missing_left, level_count
        _carry_down(held, cells, branch, parent)
        stack[waiting], stack[waiting + 1] = node_count + 1, node_count
        waiting, node_count = waiting + 2, node_count + 2
    return waiting, node_count, level_count


@subkernel
def _divide(
    rows: Rows, scratch: Scratch, branch: Branch, parent: int, run_count: int, depth_limit: int
) -> int:
    """Share a node's rows between its children. Returns how much more weight the left one has."""
    nodes, counts, _ = branch
    node, runs, marks = nodes[parent], scratch.levels.runs, scratch.marks
    feature, start, stop = node["feature"], node["start"], node["stop"]
    # Only the smaller child's rows are counted and marked. They move to the end of the span.
    on_left = left_size(runs, run_count)
    is_left = 2 * on_left < stop - start
    small, large = node["left"] + 1 - is_left, node["left"] + is_left
    middle = stop - on_left if is_left else start + on_left
    nodes[large]["start"], nodes[large]["stop"] = start, middle
    nodes[small]["start"], nodes[small]["stop"] = middle, stop
    nodes[small]["depth"] = nodes[large]["depth"] = node["depth"] + 1
    count_side(rows, feature, runs, run_count, is_left, counts[small])
    lead = small_classes = large_classes = 0
    for label in range(counts.shape[1]):
        counts[large, label] = counts[parent, label] - counts[small, label]
        small_classes += counts[small, label] > 0
        large_classes += counts[large, label] > 0
        lead += counts[small, label] - counts[large, label]
    if max(small_classes, large_classes) > 1 and node["depth"] + 1 < depth_limit:
        flip_side(rows, feature, runs, run_count, is_left, marks)
        in_order = feature if runs.goes_left[0] != is_left and runs.starts[1] == middle else -1
        _move_marked_last(rows, start, stop, in_order, marks, scratch.found.places)
        flip_rows(rows, feature, middle, stop, marks)
    return lead if is_left else -lead


@inlined
def _move_marked_last(
    rows: Rows, start: int, stop: int, in_order: int, marks: Ints, spare: Ints
) -> None:
    entries = rows.entries
    for feature in range(len(entries)):
        # Any part of a constant span looks constant, so it need never be put in order again.
        if feature == in_order or is_constant(rows, feature, start, stop):
            continue
        moved = 0
        for place in range(start, stop):
            entry = entries[feature, at(place)]
            entries[feature, at(place - moved)] = spare[at(moved)] = entry
            moved += mark_of(marks, row_of(entry, rows.packing))
        for place in range(moved):
            entries[feature, at(stop - moved + place)] = spare[place]


@inlined
def _carry_down(held: Ints, cells: Cells, branch: Branch, parent: int) -> None:
    node = branch.nodes[parent]
    start, stop = node["held_start"], node["held_stop"]
    split = node["threshold"], node["missing_left"], node["level_start"], node["level_stop"]
    for place in range(start, stop):  # the side rides in the lowest bit, to keep this loop straight
        row = held[at(place)]
        held[at(place)] = 2 * row + goes_right(
            cell(cells, row, node["feature"]), split, branch.levels
        )
    middle = start
    for place in range(start, stop):
        marked = held[at(place)]
        held[at(place)] = held[at(middle)]
        held[at(middle)] = marked >> 1
        middle += 1 - (marked & 1)
    left, right = branch.nodes[node["left"]], branch.nodes[node["left"] + 1]
    left["held_start"], left["held_stop"] = start, middle
    right["held_start"], right["held_stop"] = middle, stop
