"""Trees over a table's columns, and the way to and from fitted ones."""

import math
from dataclasses import dataclass

import numpy as np

from errscope.arrays import Bools, Floats, Ints
from errscope.errors import InputError
from errscope.execution.jit import kernel
from errscope.execution.threads import limit_threads
from errscope.models.family import Problem
from errscope.models.optimal_tree.packing import ERROR
from errscope.models.optimal_tree.table import Table
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import (
    LEAF,
    Split,
    Tree,
    find_leaves,
    flatten,
    lineage,
    threshold_between,
)

DEEPEST = 150  # trees are walked by recursion


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    """A tree for one set of rows. Ranks up to `rank` in `column` go to the first child."""

    cost: int
    counts: Floats  # the weight of each class
    height: int = 0
    column: int = LEAF
    rank: int = 0
    children: tuple["Node", ...] = ()

    @property
    def errors(self) -> int:
        return self.cost // ERROR

    @property
    def splits(self) -> int:
        return self.cost % ERROR


def leaf(table: Table, rows: Ints) -> Node:
    counts = np.zeros(table.class_count)
    _weigh_classes(rows, table.labels, table.weights, counts)
    return _leaf_of(counts)


@kernel
def _weigh_classes(rows: Ints, labels: Ints, weights: Ints, counts: Floats) -> None:
    label = weight = 0  # rows mostly ascend, and so come class by class
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        if labels[row] != label:
            counts[label] += weight
            label, weight = labels[row], 0
        weight += weights[row]
    counts[label] += weight


def _leaf_of(counts: Floats) -> Node:
    weights = counts.tolist()
    return Node(int(sum(weights) - max(weights)) * ERROR, counts)


def joined(column: int, rank: int, left: Node, right: Node) -> Node:
    """A split above two trees, unless a leaf would do as well."""
    whole, cost = _leaf_of(left.counts + right.counts), left.cost + right.cost + 1
    if whole.cost <= cost:
        return whole
    return Node(cost, whole.counts, max(left.height, right.height) + 1, column, rank, (left, right))


def part(table: Table, rows: Ints, column: int, rank: int) -> tuple[Ints, Ints]:
    left, right = np.empty_like(rows), np.empty_like(rows)
    size = _part(rows, table.ranks[column], rank, left, right)
    return left[:size], right[: len(rows) - size]


@kernel
def _part(rows: Ints, ranks: Ints, rank: int, left: Ints, right: Ints) -> int:
    size = 0
    for place in range(len(rows)):
        left[np.uint64(size)] = right[np.uint64(place - size)] = rows[place]
        size += ranks[np.uint64(rows[place])] <= rank
    return size


def refitted(table: Table, node: Node, rows: Ints, depth: int) -> Node:
    """The same splits on other rows, down to `depth`, less those that no longer divide them."""
    if not (node.children and depth):
        return leaf(table, rows)
    return split_over(table, rows, depth, node.column, node.rank, node.children)


def split_over(
    table: Table, rows: Ints, depth: int, column: int, rank: int, shapes: tuple[Node, ...]
) -> Node:
    """A split with trees of these two shapes below it."""
    sides = part(table, rows, column, rank)
    for side, shape in zip(sides, shapes, strict=True):
        if len(side) == len(rows):
            return refitted(table, shape, rows, depth)
    below = (refitted(table, *pair, depth - 1) for pair in zip(shapes, sides, strict=True))
    return joined(column, rank, *below)


def without_light_leaves(table: Table, node: Node, rows: Ints, least: float) -> Node:
    """Where a child weighs less than `least`, its sibling takes the place of their parent."""
    if not node.children:
        return node
    lighter, heavier = sorted(node.children, key=lambda child: child.counts.sum())
    if lighter.counts.sum() < least:
        return without_light_leaves(
            table, refitted(table, heavier, rows, heavier.height), rows, least
        )
    pairs = zip(node.children, part(table, rows, node.column, node.rank), strict=True)
    return joined(
        node.column, node.rank, *[without_light_leaves(table, *pair, least) for pair in pairs]
    )


def mark_correct(table: Table, node: Node, rows: Ints, correct: Bools) -> None:
    """Say in `correct`, by row of the table, whether the tree gets each of `rows` right."""
    if not node.children:
        correct[rows] = table.labels[rows] == node.counts.argmax()
        return
    for child, side in zip(node.children, part(table, rows, node.column, node.rank), strict=True):
        mark_correct(table, child, side, correct)


def from_tree(table: Table, tree: Tree) -> Node:
    """A fitted tree in the table's terms. A split that no column can make becomes a leaf."""
    if len(tree.feature) > 2 * DEEPEST and lineage(tree)[1].max() > DEEPEST:
        raise InputError(
            f"These rows grow a tree more than {DEEPEST} levels deep, which the search cannot "
            f"follow; give a max_depth of at most {DEEPEST}."
        )
    leaves = find_leaves(tree, table.values, table.originals)
    by_leaf = np.argsort(leaves)
    starts = np.searchsorted(leaves[by_leaf], np.arange(len(tree.feature) + 1))
    done: dict[int, tuple[Node, Ints]] = {}
    for at in reversed(range(len(tree.feature))):
        if tree.feature[at] == LEAF:
            rows = by_leaf[starts[at] : starts[at + 1]]
            done[at] = leaf(table, rows), rows
        else:
            left, right = (done.pop(child) for child in tree.children[at].tolist())
            rows = np.concatenate([left[1], right[1]])
            done[at] = _matching_split(table, tree.feature[at], left, right), rows
    return done[0][0]


def _matching_split(table: Table, feature: int, *sides: tuple[Node, Ints]) -> Node:
    for (node, _), (_, other_rows) in (sides, sides[::-1]):
        if not len(other_rows):
            return node
    for column in np.flatnonzero(table.features == feature).tolist():
        for (low, low_rows), (high, high_rows) in (sides, sides[::-1]):
            rank = int(table.ranks[column, low_rows].max())
            if rank < table.ranks[column, high_rows].min():
                return joined(column, rank, low, high)
    return _leaf_of(sides[0][0].counts + sides[1][0].counts)


def to_model(
    table: Table, node: Node, problem: Problem, rows: Ints | None, weights: Floats | None
) -> TreeModel:
    """A fitted tree, with its leaves labelled by these rows (default: all) of a problem."""
    data, tree = problem.data, flatten(_to_split(table, node, table.rows))
    with limit_threads(1):  # so few levels are not worth starting threads for
        leaves = find_leaves(tree, data.inputs.values, rows)
    labels = data.labels if rows is None else data.labels[rows]
    return TreeModel.from_leaves(tree, leaves, labels, problem.loss, weights)


def _to_split(table: Table, node: Node, rows: Ints) -> Split | None:
    """The tree in terms of features and values. What training never saw joins the heavier child."""
    if not node.children:
        return None
    feature = int(table.features[node.column])
    sides = part(table, rows, node.column, node.rank)
    below = [_to_split(table, *pair) for pair in zip(node.children, sides, strict=True)]
    values = table.values[:, feature]
    cells = [values[table.originals.take(side)] for side in sides]
    lowest = [float(side.min()) for side in cells]
    missing = [math.isnan(value) for value in lowest]
    weights = [child.counts.sum() for child in node.children]
    takes_missing = int(missing[1] if any(missing) else weights[1] > weights[0])
    if table.level_counts[feature]:
        levels = np.unique(cells[1 - takes_missing]).astype(int).tolist()
        return Split(
            feature, math.nan, False, levels, below[1 - takes_missing], below[takes_missing]
        )
    if any(missing):
        lowest = [float(np.fmin.reduce(side)) for side in cells]
    low = int(math.isnan(lowest[0]) or lowest[1] < lowest[0])
    threshold = math.inf  # parts the missing cells from all others
    if not math.isnan(lowest[1 - low]):
        threshold = threshold_between(float(np.fmax.reduce(cells[low])), lowest[1 - low])
    return Split(feature, threshold, takes_missing == low, (), below[low], below[1 - low])
