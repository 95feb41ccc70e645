"""A greedy tree of any depth is the top of a deeper one, so one tree answers for every depth."""

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import kernel
from errscope.losses import Loss
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import lineage, read_only


def losses_by_depth(model: TreeModel, counts: Floats, loss: Loss, max_depth: int) -> Floats:
    """The total loss at depths 0 to `max_depth`, on rows with these class counts at each node."""
    losses, depths = np.zeros(max_depth + 1), np.zeros(len(counts), np.int32)
    costs = read_only(loss.costs, np.float64)
    _charge(model.tree.children, model.decisions, counts, costs, depths, losses)
    return losses


@kernel
def _charge(
    children: Ints, decisions: Ints, counts: Floats, costs: Floats, depths: Ints, losses: Floats
) -> None:
    for node in range(len(children)):
        depth, loss = depths[node], 0.0
        for label in range(len(costs)):
            loss += counts[node, label] * costs[label, decisions[node]]
        left, right = children[node, 0], children[node, 1]
        if left:
            depths[left] = depths[right] = depth + 1
        # A leaf serves all the deeper trees too.
        for deeper in range(depth, min(depth + 1, len(losses)) if left else len(losses)):
            losses[deeper] += loss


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
