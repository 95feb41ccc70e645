"""Trees over a table's columns, as the search handles them."""

from dataclasses import dataclass

import numpy as np

from errscope.arrays import Bools, Floats, Ints
from errscope.execution.jit import at, kernel
from errscope.models.optimal_tree.packing import ERROR
from errscope.models.optimal_tree.table import Table
from errscope.models.tree.structure import (
    LEAF,
)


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
    return leaf_of(counts)


@kernel
def _weigh_classes(rows: Ints, labels: Ints, weights: Ints, counts: Floats) -> None:
    label = weight = 0  # rows mostly ascend, and so come class by class
    for place in range(len(rows)):
        row = at(rows[place])
        if labels[row] != label:
            counts[label] += weight
            label, weight = labels[row], 0
        weight += weights[row]
    counts[label] += weight


def leaf_of(counts: Floats) -> Node:
    weights = counts.tolist()
    return Node(int(sum(weights) - max(weights)) * ERROR, counts)


def joined(column: int, rank: int, left: Node, right: Node) -> Node:
    """A split above two trees, unless a leaf would do as well."""
    whole, cost = leaf_of(left.counts + right.counts), left.cost + right.cost + 1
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
        left[at(size)] = right[at(place - size)] = rows[place]
        size += ranks[at(rows[place])] <= rank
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
