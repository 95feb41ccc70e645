"""A greedy tree of any depth is the top of a deeper one, so one tree answers for every depth."""

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import kernel
from errscope.losses import Loss
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import LEAF, lineage


def losses_by_depth(model: TreeModel, counts: Floats, loss: Loss, max_depth: int) -> Floats:
    """The total loss at depths 0 to `max_depth`, on rows with these class counts at each node."""
    at_nodes = np.einsum("nk,nk->n", counts, loss.costs.T[model.decisions])
    depths = lineage(model.tree)[1]
    is_leaf = model.tree.feature == LEAF
    of_leaves = np.bincount(depths, at_nodes * is_leaf, max_depth + 1)
    of_splits = np.bincount(depths, at_nodes * ~is_leaf, max_depth + 1)
    return (of_splits + of_leaves.cumsum())[: max_depth + 1]  # a leaf serves all deeper trees too


def nodes_by_depth(model: TreeModel, leaves: Ints, depths: Ints) -> Ints:
    """Depths × rows: where the rows at these leaves stop when the tree is cut at ascending depths."""
    nodes = np.empty((len(depths), len(leaves)), np.int32)
    _climb(*lineage(model.tree), leaves, np.array(depths, np.int64), nodes)
    return nodes


@kernel
def _climb(parents: Ints, node_depths: Ints, leaves: Ints, depths: Ints, nodes: Ints) -> None:
    for row in range(len(leaves)):
        node = leaves[row]
        for place in range(len(depths) - 1, -1, -1):
            while node_depths[node] > depths[place]:
                node = parents[node]
            nodes[place, row] = node
