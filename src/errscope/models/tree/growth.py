"""Greedy growth: each node takes the split that lowers Gini impurity most."""

import math
from typing import NamedTuple

import numpy as np

from errscope.arrays import Array, Bools, Floats, Ints
from errscope.execution.jit import inlined, is_raised, kernel, subkernel
from errscope.execution.threads import check_stopped, map_threads, stop_flag, thread_count
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.models.tree.categories import best_levels, tabulate
from errscope.models.tree.columns import Packing, SortedColumns, row_of, sorted_columns
from errscope.models.tree.gini import (
    Rows,
    add_rows,
    at,
    copy_marked,
    count_side,
    is_constant,
    list_present,
    mark_rows,
    mark_side,
    rows_of,
    side_size,
)
from errscope.models.tree.model import TreeModel
from errscope.models.tree.search import Scratch, best_split, new_scratch
from errscope.models.tree.structure import LEAF, Cells, Tree, cell
from errscope.models.tree.thresholds import first_missing, lay_out_cut, threshold_of

_DEFERRED = -2  # in place of a feature: the node is left for another thread
_STEPS_WORTH_THREADS = 1_000_000  # entries times levels: about two milliseconds
_FIRST_ROOM = 100_000  # class counts, before a branch first has to be enlarged

_NODE = np.dtype(
    [("threshold", "f8"), ("first_level", "i8")]
    + [(name, "i4") for name in ("start", "stop", "depth", "feature", "left", "level_count")]
    + [("missing_left", "?")],
    align=True,
)


class _Branch(NamedTuple):
    """A subtree as it grows. A node's right child follows its left one."""

    nodes: Array
    counts: Ints
    levels: Ints


def grow(
    problem: Problem,
    rows: Ints | None = None,
    max_depth: int | None = None,
    weights: Floats | None = None,
) -> TreeModel:
    """The greedy tree of some distinct rows (default: all), whose `weights` must be positive."""
    columns = problem.derived(sorted_columns)
    if rows is None:
        entries = columns.entries.copy()
    else:
        marks = np.zeros(len(problem.data), np.bool_)
        marks[rows] = True
        entries = np.empty((len(columns.entries), np.count_nonzero(marks)), np.int64)
        _select(columns.entries, entries, marks, columns.packing)
    return grow_in_place(columns._replace(entries=entries), problem.loss, max_depth, weights)


def grow_in_place(
    columns: SortedColumns,
    loss: Loss,
    max_depth: int | None,
    weights: Floats | None,
    least_weight: float = 0.0,
) -> TreeModel:
    """`grow` on all the entries, which lose their order. Leaves weigh `least_weight` or more."""
    unit, units = _in_units(weights)
    rows = rows_of(columns, columns.entries, loss, units)
    if least_weight:
        rows = rows._replace(too_light=least_weight / unit * (1 - 1e-12))
    size = rows.entries.shape[1]
    depth_limit = size if max_depth is None else min(int(max_depth), size)
    counts = np.zeros(len(loss.costs), np.int64)
    if rows.entries.size * min(depth_limit, 10) < _STEPS_WORTH_THREADS:
        grown = _grow_branch(rows, columns.cells, (0, size, 0), counts, depth_limit, 0)
    else:
        grown = _grow_on_threads(rows, columns.cells, counts, depth_limit)
    node_count = 2 * np.count_nonzero(grown.nodes["feature"] >= 0) + 1
    tree = Tree(
        np.empty(node_count, np.int32),
        np.empty(node_count),
        np.empty(node_count, np.bool_),
        np.zeros((node_count, 2), np.int32),
        np.zeros(node_count + 1, np.int32),
        np.empty(len(grown.levels), np.int32),
    )
    order = np.zeros(node_count, np.int64)
    _number_by_depth(grown, tree, order)
    return TreeModel.from_counts(tree, grown.counts.take(order, axis=0) * unit, loss)


def _in_units(weights: Floats | None) -> tuple[float, Ints | None]:
    """Whole numbers add up exactly. The unit is a power of two, so whole weights equal repeats."""
    if weights is None:
        return 1.0, None
    exponent = math.frexp(weights.sum())[1] - 60
    return math.ldexp(1.0, exponent), np.ceil(np.ldexp(weights, -exponent)).astype(np.int64)


def _grow_on_threads(rows: Rows, cells: Cells, counts: Ints, depth_limit: int) -> _Branch:
    """Subtrees share no rows. Each round breaks up the large ones and finishes the others."""
    feature_count, row_count = rows.entries.shape
    largest = max(1.25 * row_count / thread_count(), _STEPS_WORTH_THREADS / 20 / feature_count)

    def grow_one(root: tuple[tuple[int, int, int], Ints]) -> _Branch:
        size = root[0][1] - root[0][0]
        return _grow_branch(rows, cells, *root, depth_limit, size * 3 // 5 if size > largest else 0)

    (tree,) = map_threads(grow_one, [((0, row_count, 0), counts)])
    while len(waiting := np.flatnonzero(tree.nodes["feature"] == _DEFERRED)):
        waiting = waiting[np.argsort(tree.nodes["start"][waiting] - tree.nodes["stop"][waiting])]
        spans = tree.nodes[["start", "stop", "depth"]][waiting].tolist()
        roots = list(zip(spans, tree.counts[waiting], strict=True))
        tree = _graft(tree, waiting, map_threads(grow_one, roots))
    return tree


def _graft(tree: _Branch, places: Ints, branches: list[_Branch]) -> _Branch:
    node_count, level_count = len(tree.nodes), len(tree.levels)
    for place, (nodes, counts, levels) in zip(places, branches, strict=True):
        nodes["left"] += node_count - 1
        nodes["first_level"] += level_count
        tree.nodes[place], tree.counts[place] = nodes[0], counts[0]
        node_count, level_count = node_count + len(nodes) - 1, level_count + len(levels)
    return _Branch(
        np.concatenate([tree.nodes, *(branch.nodes[1:] for branch in branches)], dtype=_NODE),
        np.concatenate([tree.counts, *(branch.counts[1:] for branch in branches)]),
        np.concatenate([tree.levels, *(branch.levels for branch in branches)]),
    )


def _grow_branch(
    rows: Rows,
    cells: Cells,
    span: tuple[int, int, int],
    counts: Ints,
    depth_limit: int,
    defer_below: int,
) -> _Branch:
    """`span` is the start, stop and depth of the branch's root, and `counts` its class counts."""
    size = span[1] - span[0]
    scratch, stack = new_scratch(rows, size), np.zeros(size + 1, np.int64)
    room = min(2 * size + 1, _FIRST_ROOM // len(counts) + 3)
    branch = _Branch(
        np.empty(room, _NODE),
        np.empty((room, len(counts)), np.int64),
        np.empty(room + len(scratch.levels.sizes), np.int32),
    )
    branch.nodes[0], branch.counts[0] = (0, 0, *span, LEAF, 0, 0, False), counts
    progress, limits = (1, 1, 0), (depth_limit, defer_below)
    while True:
        progress = _grow(rows, cells, scratch, branch, stack, progress, limits, stop_flag())
        check_stopped()
        waiting, nodes, levels = progress
        if not waiting:
            return _Branch(branch.nodes[:nodes], branch.counts[:nodes], branch.levels[:levels])
        branch = _Branch(
            _doubled(branch.nodes, nodes),
            _doubled(branch.counts, nodes),
            _doubled(branch.levels, levels),
        )


def _doubled(array: Array, used: int) -> Array:
    larger = np.empty((len(array) + used, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


@kernel
def _select(source: Ints, target: Ints, marks: Bools, packing: Packing) -> None:
    for feature in range(len(source)):
        copy_marked(source[feature], target[feature], marks, packing)


@kernel
def _grow(
    rows: Rows,
    cells: Cells,
    scratch: Scratch,
    branch: _Branch,
    stack: Ints,
    progress: tuple[int, int, int],
    limits: tuple[int, int],
    stop_flag: Ints,
) -> tuple[int, int, int]:
    """Split the nodes on the stack. `progress` counts those, all the nodes, and the levels.

    Returns early when the branch runs out of room, and can be called again with a larger one.
    """
    nodes, counts, listed = branch
    tally, levels = scratch.tally, scratch.levels
    runs = levels.runs
    waiting, node_count, level_count = progress
    depth_limit, defer_below = limits
    if nodes[0]["depth"] == 0 and node_count == 1:
        add_rows(rows, np.int64(0), np.int64(0), rows.entries.shape[1], counts[0])
    while waiting and not is_raised(stop_flag):
        if node_count + 2 > len(nodes) or level_count + len(levels.sizes) > len(listed):
            break
        waiting -= 1
        parent = stack[waiting]
        node = nodes[parent]
        start, stop = np.int64(node["start"]), np.int64(node["stop"])
        for label in range(len(tally.totals)):
            tally.totals[label] = counts[parent, label]
        class_count = list_present(tally)
        node["feature"] = LEAF
        if class_count < 2 or node["depth"] == depth_limit:
            continue
        if defer_below // 200 < stop - start < defer_below:
            node["feature"] = _DEFERRED
            continue
        feature, place, missing_left = best_split(rows, start, stop, scratch, class_count, 0.0)
        if feature < 0:
            continue

        node["feature"], node["left"], node["first_level"] = feature, node_count, level_count
        missing_from = first_missing(rows, feature, start, stop)
        if rows.level_counts[feature]:
            run_count = tabulate(rows, feature, start, stop, levels)
            best_levels(rows, feature, levels, run_count, tally, class_count, np.int64(-1))
            node["threshold"] = math.nan
            for run in range(run_count):
                row = row_of(rows.entries[feature, runs.starts[run]], rows.packing)
                if runs.goes_left[run]:
                    listed[level_count] = cell(cells, row, feature)
                    level_count += 1
        else:
            run_count = lay_out_cut(runs, start, place, missing_from, stop, missing_left)
            node["threshold"] = threshold_of(rows, cells, feature, place - 1, place)
        node["level_count"] = level_count - node["first_level"]
        lead = _divide(rows, scratch, branch, parent, run_count, depth_limit)
        if missing_from == stop and not rows.level_counts[feature]:
            missing_left = lead >= 0  # no training row says where: follow the larger side
        node["missing_left"] = missing_left
        stack[waiting], stack[waiting + 1] = node_count + 1, node_count
        waiting, node_count = waiting + 2, node_count + 2
    return waiting, node_count, level_count


@subkernel
def _divide(
    rows: Rows, scratch: Scratch, branch: _Branch, parent: int, run_count: int, depth_limit: int
) -> int:
    """Share a node's rows between its children. Returns how much more weight the left one has."""
    nodes, counts, _ = branch
    node, runs, marks = nodes[parent], scratch.levels.runs, scratch.marks
    feature, start, stop = (
        np.int64(node["feature"]),
        np.int64(node["start"]),
        np.int64(node["stop"]),
    )
    left_size = side_size(runs, run_count, np.bool_(True))
    # Only the smaller child's rows are counted and marked. They move to the end of the span.
    is_left = 2 * left_size < stop - start
    small, large = node["left"] + 1 - is_left, node["left"] + is_left
    middle = stop - left_size if is_left else start + left_size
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
        mark_side(rows, feature, runs, run_count, is_left, marks)
        for other in range(len(rows.entries)):
            # Any part of a constant span looks constant, so it need never be put in order again.
            if not is_constant(rows, other, start, stop):
                column = rows.entries[other, start:stop]
                _move_marked_last(column, marks, scratch.found.places, rows.packing)
        mark_rows(rows, feature, middle, stop, marks, False)
    return lead if is_left else -lead


@inlined
def _move_marked_last(column: Ints, marks: Bools, spare: Ints, packing: Packing) -> None:
    moved = 0
    for place in range(len(column)):
        entry = column[place]
        column[at(place - moved)] = spare[at(moved)] = entry
        moved += marks[at(row_of(entry, packing))]
    for place in range(moved):
        column[at(len(column) - moved + place)] = spare[place]


@kernel
def _number_by_depth(grown: _Branch, tree: Tree, order: Ints) -> None:
    """Copy the nodes breadth first, which is the same order however the threads shared them."""
    count, level_count = 1, 0
    for position in range(len(order)):
        node = grown.nodes[order[position]]
        is_split = node["feature"] != LEAF
        tree.feature[position] = node["feature"]
        tree.threshold[position] = node["threshold"] if is_split else math.nan
        tree.missing_left[position] = is_split and node["missing_left"]
        if is_split:
            for side in range(2):
                order[count], tree.children[position, side] = node["left"] + side, count
                count += 1
            for place in range(node["level_count"]):
                tree.levels[level_count] = grown.levels[node["first_level"] + place]
                level_count += 1
        tree.level_starts[position + 1] = level_count
