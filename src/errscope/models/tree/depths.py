"""A greedy tree of any depth is the top of a deeper one, so one tree answers for every depth."""

import numpy as np

from errscope.arrays import Bools, Floats, Ints
from errscope.execution.jit import at, inlined, kernel
from errscope.losses import Loss
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import LEAF, lineage


def training_errors(model: TreeModel, loss: Loss, max_depth: int) -> Floats:
    """The mean loss on the training rows at depths 0 to `max_depth`."""
    losses, are_leaves = np.zeros(max_depth + 1), model.tree.feature == LEAF
    _charge_all(losses, lineage(model.tree)[1], are_leaves, model.node_losses(loss))
    errors: Floats = losses / model.counts[0].sum()
    return errors


@kernel
def _charge_all(losses: Floats, depths: Ints, are_leaves: Bools, at_nodes: Floats) -> None:
    for node in range(len(depths)):
        charge(losses, depths[node], are_leaves[node], at_nodes[node])


@inlined
def charge(losses: Floats, depth: int, is_leaf: bool, loss: float) -> None:
    """A node's loss counts for the tree cut at its depth, and a leaf's for all deeper ones too."""
    for deeper in range(depth, len(losses) if is_leaf else min(depth + 1, len(losses))):
        losses[at(deeper)] += loss


def nodes_by_depth(model: TreeModel, leaves: Ints, depths: Ints) -> Ints:
    """Depths × rows: where the rows at these leaves stop in the tree cut at ascending depths."""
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
