"""From a tree's arrays to its description."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from errscope.arrays import Array
from errscope.models.tree.model import TreeModel
from errscope.models.tree.nodes import Label, Node, Test
from errscope.models.tree.structure import LEAF, Tree, count_classes
from errscope.tables.dataset import Feature

Classes: TypeAlias = Sequence[Any] | Array


def describe(
    model: TreeModel,
    features: Sequence[Feature],
    classes: Classes,
    max_depth: int | None = None,
) -> tuple[Node, ...]:
    """The nodes down to `max_depth` (default: all), breadth first."""
    tree, labels = model.tree, [_plain(label) for label in classes]
    leaves = np.flatnonzero(tree.feature == LEAF)
    leaf_counts = count_classes(tree, leaves, np.zeros_like(leaves), 1)[:, 0]
    waiting, nodes = [(0, 0)], []
    for position, depth in waiting:
        counts = tuple(model.counts[position].tolist())
        node = Node(depth, labels[model.decisions[position]], counts, int(leaf_counts[position]))
        if tree.feature[position] != LEAF and depth != max_depth:
            test = _test(tree, position, features[tree.feature[position]])
            node = replace(node, test=test, left=len(waiting), right=len(waiting) + 1)
            waiting += [(child, depth + 1) for child in tree.children[position].tolist()]
        nodes.append(node)
    return tuple(nodes)


def _test(tree: Tree, node: int, feature: Feature) -> Test:
    threshold, missing_left = float(tree.threshold[node]), bool(tree.missing_left[node])
    if feature.levels:
        levels = sorted(feature.levels[level] for level in tree.levels_of(node))
        return Test(feature.name, "one of", levels=tuple(levels))
    if math.isinf(threshold):
        return Test(feature.name, "present" if threshold > 0 else "lowest", None, (), missing_left)
    return Test(feature.name, "at most", threshold, missing_left=missing_left)


def _plain(label: Any) -> Label:
    value = label.item() if isinstance(label, np.generic) else label
    return value if isinstance(value, str | bool | int | float) else str(value)
