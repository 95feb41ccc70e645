"""From a fitted tree to one over a table's columns, and back."""

import math

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.errors import InputError
from errscope.execution.jit import at, kernel
from errscope.execution.threads import limit_threads
from errscope.models.family import Problem
from errscope.models.optimal_tree.nodes import Node, joined, leaf, leaf_of, part
from errscope.models.optimal_tree.table import Table
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import (
    LEAF,
    Cells,
    Split,
    Tree,
    cell,
    cells_of,
    find_leaves,
    flatten,
    lineage,
    threshold_between,
)

_DEEPEST = 150  # trees are walked by recursion


def from_tree(table: Table, tree: Tree) -> Node:
    """A fitted tree in the table's terms. A split that no column can make becomes a leaf."""
    if len(tree.feature) > 2 * _DEEPEST and lineage(tree)[1].max() > _DEEPEST:
        raise InputError(
            f"These rows grow a tree more than {_DEEPEST} levels deep, which the search cannot "
            f"follow; give a max_depth of at most {_DEEPEST}."
        )
    leaves = find_leaves(tree, table.values, table.originals)
    by_leaf = np.argsort(leaves)
    starts = np.searchsorted(leaves[by_leaf], np.arange(len(tree.feature) + 1))
    done: dict[int, tuple[Node, Ints]] = {}
    for position in reversed(range(len(tree.feature))):
        if tree.feature[position] == LEAF:
            rows = by_leaf[starts[position] : starts[position + 1]]
            done[position] = leaf(table, rows), rows
        else:
            left, right = (done.pop(child) for child in tree.children[position].tolist())
            rows = np.concatenate([left[1], right[1]])
            done[position] = _matching_split(table, tree.feature[position], left, right), rows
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
    return leaf_of(sides[0][0].counts + sides[1][0].counts)


def to_model(
    table: Table, node: Node, problem: Problem, rows: Ints | None, weights: Floats | None
) -> TreeModel:
    """A fitted tree, with its leaves labelled by these rows (default: all) of a problem."""
    data, tree = problem.data, flatten(_to_split(table, cells_of(table.values), node, table.rows))
    with limit_threads(1):  # so few levels are not worth starting threads for
        leaves = find_leaves(tree, data.inputs.values, rows)
    labels = data.labels if rows is None else data.labels[rows]
    return TreeModel.from_leaves(tree, leaves, labels, problem.loss, weights)


def _to_split(table: Table, cells: Cells, node: Node, rows: Ints) -> Split | None:
    """The tree in terms of features and values. What training never saw joins the heavier child."""
    if not node.children:
        return None
    feature = int(table.features[node.column])
    sides = part(table, rows, node.column, node.rank)
    below = [_to_split(table, cells, *pair) for pair in zip(node.children, sides, strict=True)]
    lowest, highest, missing = zip(
        *(_extremes(cells, feature, table.originals, side) for side in sides), strict=True
    )
    weights = [child.counts.sum() for child in node.children]
    takes_missing = int(missing[1] > 0 if any(missing) else weights[1] > weights[0])
    if table.level_counts[feature]:
        listed = 1 - takes_missing
        levels = np.unique(table.values[table.originals[sides[listed]], feature]).astype(int)
        return Split(feature, math.nan, False, levels.tolist(), below[listed], below[1 - listed])
    has_values = [count < len(side) for count, side in zip(missing, sides, strict=True)]
    low = int(lowest[1] < lowest[0] if all(has_values) else has_values[1])
    # An infinite threshold parts the missing cells from all others.
    threshold = threshold_between(highest[low], lowest[1 - low]) if all(has_values) else math.inf
    return Split(feature, threshold, takes_missing == low, (), below[low], below[1 - low])


@kernel
def _extremes(cells: Cells, feature: int, originals: Ints, rows: Ints) -> tuple[float, float, int]:
    """The lowest and highest value among these rows of the table, and how many have none."""
    lowest, highest, missing = math.inf, -math.inf, 0
    for place in range(len(rows)):
        value = cell(cells, originals[at(rows[place])], feature)
        lowest = value if value < lowest else lowest
        highest = value if value > highest else highest
        missing += math.isnan(value)
    return lowest, highest, missing
