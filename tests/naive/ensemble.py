"""Slow, obvious versions of the kernels behind the stack's members."""

from math import lgamma, log

import numpy as np


def network_loss(weights, inputs, labels, flip_rate):
    """Summed over rows."""
    units = inputs.astype(float)
    for layer in weights[:-1]:
        sums = units @ layer
        units = sums * (1 + sums / np.sqrt(1 + sums**2)) / 2
        units[:, -1] = 1
    odds = np.exp(units @ weights[-1])
    shares = odds[np.arange(len(labels)), labels] / odds.sum(axis=1)
    return -np.log((1 - flip_rate) * shares + flip_rate / odds.shape[1]).sum()


def leaf_evidence(labels, classes):
    """The log probability of the labels when the class shares have a Dirichlet prior of mass 1."""
    by_class = sum(lgamma(list(labels).count(c) + 1 / classes) for c in range(classes))
    return by_class - classes * lgamma(1 / classes) - lgamma(len(labels) + 1)


def leaf_of(tree, ranks, row, node=0):
    while tree.left[node]:
        node = tree.left[node] + (ranks[tree.column[node], row] > tree.cut[node])
    return node


def tree_evidence(tree, ranks, labels, classes, price):
    leaves = np.array([leaf_of(tree, ranks, row) for row in range(len(labels))])
    reached = set(leaves.tolist())
    total = sum(leaf_evidence(labels[leaves == leaf], classes) for leaf in reached)
    return total - price * (len(reached) - 1)


def best_split_evidence(ranks, labels, classes, cuts):
    return max(
        leaf_evidence(labels[column <= cut], classes) + leaf_evidence(labels[column > cut], classes)
        for column in ranks
        for cut in cuts
        if column.min() <= cut < column.max()
    )


def root_likelihood(tree, ranks, labels, classes, cut):
    """Of the rows, if the root's cut moved and its subtrees kept their class shares."""
    total = 0.0
    for row, label in enumerate(labels):
        child = tree.left[0] + (ranks[tree.column[0], row] > cut)
        counts = tree.counts[leaf_of(tree, ranks, row, child)]
        total += log((counts[label] + 1 / classes) / (counts.sum() + 1))
    return total
