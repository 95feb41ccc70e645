"""A whole greedy tree, from some or all of the rows, on as many threads as it can use."""

import math

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import kernel, read_only
from errscope.execution.threads import map_threads, thread_count
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.models.tree.branch import DEFERRED, NODE, Branch, Grower, Root
from errscope.models.tree.columns import Packing, SortedColumns, sorted_columns
from errscope.models.tree.model import TreeModel
from errscope.models.tree.rows import (
    Rows,
    copy_marked,
    flip_mark,
    in_units,
    mark_of,
    new_marks,
    rows_of,
)
from errscope.models.tree.structure import LEAF, Cells, Tree

_STEPS_WORTH_THREADS = 1_000_000  # entries times levels: about two milliseconds


def grow(
    problem: Problem,
    rows: Ints | None = None,
    max_depth: int | None = None,
    weights: Floats | None = None,
) -> TreeModel:
    """The greedy tree of some rows (default: all), whose `weights` must be positive."""
    columns = problem.derived(sorted_columns)
    if rows is None:
        entries = columns.entries.copy()
    else:
        entries = np.empty((len(columns.entries), len(rows)), np.int64)
        select(columns, rows, entries)
    return grow_in_place(columns._replace(entries=entries), problem.loss, max_depth, weights)


def select(columns: SortedColumns, rows: Ints, entries: Ints) -> None:
    """Write the entries of these distinct rows, still in order, at the start of each feature."""
    source, packing = columns.entries, columns.packing
    if not _select(source, read_only(rows, np.int64), entries, new_marks(packing), packing):
        raise ValueError("a tree needs one or more distinct rows of the table")


@kernel
def _select(source: Ints, rows: Ints, target: Ints, marks: Ints, packing: Packing) -> bool:
    for row in rows:
        if not 0 <= row < source.shape[1] or mark_of(marks, row):
            return False
        flip_mark(marks, row)
    for feature in range(len(source)):
        copy_marked(source[feature], target[feature, : len(rows)], marks, packing)
    return len(rows) > 0


def grow_in_place(
    columns: SortedColumns,
    loss: Loss,
    max_depth: int | None,
    weights: Floats | None,
    least_weight: float = 0.0,
) -> TreeModel:
    """`grow` on all the entries, which lose their order. Leaves weigh `least_weight` or more."""
    unit, units = in_units(weights)
    rows = rows_of(columns, columns.entries, loss, units, least_weight / unit * (1 - 1e-12))
    size = rows.entries.shape[1]
    depth_limit = size if max_depth is None else min(int(max_depth), size)
    root = Root(0, size, 0, np.zeros(len(loss.costs), np.int64))
    if rows.entries.size * min(depth_limit, 10) < _STEPS_WORTH_THREADS:
        grown = Grower(rows, columns.cells, size, depth_limit).grow(root)
    else:
        grown = _grow_on_threads(rows, columns.cells, root, depth_limit)
    node_count = len(grown.nodes)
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


def _grow_on_threads(rows: Rows, cells: Cells, top: Root, depth_limit: int) -> Branch:
    """Subtrees share no rows. Each round breaks up the large ones and finishes the others."""
    largest = max(1.25 * top.stop / thread_count(), _STEPS_WORTH_THREADS / 20 / len(rows.entries))

    def grow_one(root: Root) -> Branch:
        size = root.stop - root.start
        defer_below = size * 3 // 5 if size > largest else 0
        return Grower(rows, cells, size, depth_limit).grow(root, defer_below)

    (tree,) = map_threads(grow_one, [top])
    while len(waiting := np.flatnonzero(tree.nodes["feature"] == DEFERRED)):
        waiting = waiting[np.argsort(tree.nodes["start"][waiting] - tree.nodes["stop"][waiting])]
        roots = [Root._make((*tree.nodes[node].item()[:3], tree.counts[node])) for node in waiting]
        tree = _graft(tree, waiting, map_threads(grow_one, roots))
    return tree


def _graft(tree: Branch, places: Ints, branches: list[Branch]) -> Branch:
    node_count, level_count = len(tree.nodes), len(tree.levels)
    for place, (nodes, _, levels) in zip(places, branches, strict=True):
        nodes["left"] += node_count - 1
        nodes["level_start"] += level_count
        nodes["level_stop"] += level_count
        tree.nodes[place] = nodes[0]
        node_count, level_count = node_count + len(nodes) - 1, level_count + len(levels)
    return Branch(
        np.concatenate([tree.nodes, *(branch.nodes[1:] for branch in branches)], dtype=NODE),
        np.concatenate([tree.counts, *(branch.counts[1:] for branch in branches)]),
        np.concatenate([tree.levels, *(branch.levels for branch in branches)]),
    )


@kernel
def _number_by_depth(grown: Branch, tree: Tree, order: Ints) -> None:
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
            for place in range(node["level_start"], node["level_stop"]):
                tree.levels[level_count] = grown.levels[place]
                level_count += 1
        tree.level_starts[position + 1] = level_count
