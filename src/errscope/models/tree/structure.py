"""A tree as flat arrays, apart from whatever grew it, and the way rows travel down it."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from errscope.arrays import Bools, Floats, Ints
from errscope.errors import InputError
from errscope.execution.jit import at, inlined, kernel, read_only, variable
from errscope.execution.threads import map_threads, thread_count

LEAF = -1

_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # the exact ones
_ROWS_IN_STEP = 128
_ROWS_PER_THREAD = 5_000


class Tree(NamedTuple):
    """One entry for each node. The root is node 0, and children come after their parent.

    A number goes left if it is at most `threshold`, or missing with `missing_left`. A category goes
    left if its level is listed; other levels, unseen ones and missing cells go right.
    """

    feature: Ints  # int32; LEAF at a leaf
    threshold: Floats  # NaN unless the node splits a number
    missing_left: Bools
    children: Ints  # int32, nodes × 2: left and right; zeros at a leaf
    level_starts: Ints  # int32, nodes + 1: where each node's ascending run of `levels` starts
    levels: Ints  # int32

    def levels_of(self, node: int) -> Ints:
        return self.levels[self.level_starts[node] : self.level_starts[node + 1]]


class Split(NamedTuple):
    """A tree written out by nesting, where None is a leaf. A category gives `levels`."""

    feature: int
    threshold: float = math.nan
    missing_left: bool = False
    levels: Sequence[int] = ()
    left: "Split | None" = None
    right: "Split | None" = None


def flatten(root: Split | None) -> Tree:
    nodes, children = [root], []
    for node in nodes:
        children.append((0, 0) if node is None else (len(nodes), len(nodes) + 1))
        if node is not None:
            nodes += [node.left, node.right]
    splits = [node or Split(LEAF) for node in nodes]
    return Tree(
        np.array([split.feature for split in splits], np.int32),
        np.array([split.threshold for split in splits], np.float64),
        np.array([split.missing_left for split in splits], np.bool_),
        np.array(children, np.int32),
        np.cumsum([0, *(len(split.levels) for split in splits)], dtype=np.int32),
        np.array([level for split in splits for level in sorted(split.levels)], np.int32),
    )


def check_depth(max_depth: object, least: int = 0) -> None:
    if not isinstance(max_depth, Integral) or int(max_depth) < least:
        raise InputError(f"max_depth is {max_depth!r}; give a whole number from {least} up.")


class Cells(NamedTuple):
    """A matrix in either memory order as one type, so that kernels compile once."""

    flat: Floats
    row_step: int
    feature_step: int


def cells_of(values: Floats) -> Cells:
    by_column = values.flags.f_contiguous
    flat = read_only(values.ravel("F" if by_column else "C"), np.float64)
    return Cells(flat, 1, len(values)) if by_column else Cells(flat, values.shape[1], 1)


@inlined
def cell(cells: Cells, row: int, feature: int) -> float:
    return cells.flat[at(row * cells.row_step + feature * cells.feature_step)]  # type: ignore[no-any-return]


@kernel
def threshold_between(low: float, high: float) -> float:
    """A number t with low ≤ t < high: the midpoint, less its rounding noise (0.15 for 0.1, 0.2)."""
    middle = low / 2 + high / 2  # their sum may overflow
    size = max(abs(low), abs(high))
    if 1e-9 < size < 1e13:
        scale = _POWERS_OF_TEN[13 - math.floor(math.log10(size))]
        rounded: float = np.rint(middle * scale) / scale + 0.0
        if low <= rounded < high and abs(rounded - middle) < (high - low) / 64:
            return rounded
    return middle if low <= middle < high else low


@inlined
def goes_right(value: float, split: tuple[float, bool, int, int], levels: Ints) -> bool:
    """`split` is a node's threshold, its side for missing cells, and its span of `levels`."""
    threshold, missing_left, low, stop = split
    if math.isnan(value):
        return not missing_left
    if low == stop:
        return value > threshold
    high = stop - 1
    while low < high:
        middle = (low + high) >> 1
        if levels[middle] < value:
            low = middle + 1
        else:
            high = middle
    return bool(levels[low] != value)


def find_leaves(tree: Tree, values: Floats, rows: Ints | None = None) -> Ints:
    """The leaf that each of `rows` (default: all) arrives at."""
    cells = cells_of(values)
    chosen = read_only(np.arange(len(values)) if rows is None else rows, np.int64)
    leaves = np.zeros(len(chosen), np.int32)

    def descend(part: slice) -> None:
        _descend(tree, cells, chosen[part], leaves[part], np.empty(_ROWS_IN_STEP, np.uint32))

    if len(chosen) < 2 * _ROWS_PER_THREAD:
        descend(slice(None))
    else:
        size = max(-(-len(chosen) // thread_count()), _ROWS_PER_THREAD)
        map_threads(descend, [slice(start, start + size) for start in range(0, len(chosen), size)])
    return leaves


@kernel
def _descend(tree: Tree, cells: Cells, rows: Ints, nodes: Ints, moving: Ints) -> None:
    """Rows move in step, a level at a time, so that no branch depends on which way one goes."""
    feature, threshold, missing_left, children, level_starts, levels = tree
    if feature[0] == LEAF:
        return
    for first in range(0, len(rows), len(moving)):
        count = min(len(moving), len(rows) - first)
        for place in range(count):
            moving[place] = first + place
        while count:
            for place in range(count):
                position = moving[place]
                node = np.uint32(nodes[position])
                low, stop = variable(level_starts[node]), variable(level_starts[node + 1])
                value = cell(cells, rows[position], variable(feature[node]))
                right = goes_right(value, (threshold[node], missing_left[node], low, stop), levels)
                nodes[position] = children[node, np.uint8(right)]
            kept = 0  # in a loop of its own, or each row would wait to see if the last one stays
            for place in range(count):
                position = moving[np.uint32(kept)] = moving[place]
                kept += feature[np.uint32(nodes[position])] != LEAF
            count = kept


def count_classes(
    tree: Tree, leaves: Ints, labels: Ints, class_count: int, weights: Floats | None = None
) -> Floats:
    """Nodes × classes: the weight of the rows that pass through each node to these `leaves`."""
    slots = leaves.astype(np.int64) * class_count + labels
    totals = np.bincount(slots, weights, len(tree.feature) * class_count)
    counts = totals.astype(np.float64, copy=False).reshape(-1, class_count)
    _add_up(tree.children, counts)
    return counts


@kernel
def _add_up(children: Ints, counts: Floats) -> None:
    for node in range(len(children) - 1, -1, -1):
        left, right = children[node, 0], children[node, 1]
        if left:
            for label in range(counts.shape[1]):
                counts[node, label] = counts[left, label] + counts[right, label]


def lineage(tree: Tree) -> tuple[Ints, Ints]:
    """Each node's parent (the root is its own) and depth."""
    parents, depths = np.zeros((2, len(tree.feature)), np.int32)
    _trace(tree.children, parents, depths)
    return parents, depths


@kernel
def _trace(children: Ints, parents: Ints, depths: Ints) -> None:
    for node in range(len(children)):
        for side in range(2):
            child = children[node, side]
            if child:
                parents[child], depths[child] = node, depths[node] + 1
